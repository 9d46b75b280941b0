// A profile's access, as OpenCode's own permission rules. Of those, the last that matches counts.

import { relative, resolve } from "node:path";
import { Confinement, isInside } from "../in_process/confinement.mjs";
import type { Settings } from "./plugin.ts";

const WRITING = ["bash", "edit", "write", "apply_patch", "task"];
// As OpenCode has it by default.
const READS = { "*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" };
// A command that does nothing. Only a rule can raise OpenCode's dialog, and rules do not see comments.
const ASK = ": Heeler asks first";
const PATCHED = /^\s*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/gm;

/** An agent's own rules come after the common ones, so each must be changed too. */
function eachRuleset(config: any, change: (own: any) => object) {
  for (const each of [config, ...Object.values<any>(config.agent ?? {})]) each.permission = change(each.permission);
}

/** A rule is an action, or an action for each pattern. */
function after(first: string | object, own?: string | object) {
  return typeof own === "object" ? { ...(typeof first === "string" ? { "*": first } : first), ...own } : (own ?? first);
}

export class Reader {
  constructor(private tools: string[]) {}

  /** The user's own rules for the tools that it keeps still apply. */
  configure(config: any) {
    const common = config.permission;
    eachRuleset(config, (given) => {
      const own = { ...common, ...given };
      const rules: any = { "*": "deny" };
      for (const tool of [...this.tools, "external_directory"]) rules[tool] = after("allow", own[tool]);
      rules.read = after(READS, own.read);
      for (const tool of WRITING) delete rules[tool];
      return { ...rules, ...Object.fromEntries(WRITING.map((tool) => [tool, "deny"])) };
    });
  }

  /** A conversation can bring rules of its own, which come last of all. */
  check(tool: string) {
    if (WRITING.includes(tool)) throw new Error("This run may only read.");
  }
}

export class Worker {
  private folder: string;
  private confinement: Confinement;
  private commands = new Map<string, { command: string; asks?: boolean; restore: () => void }>();
  private asksNoMore = false;

  constructor(private settings: Settings) {
    this.folder = settings.confined!;
    const folders = [this.folder, ...(settings.writable ?? [])];
    this.confinement = new Confinement(folders, settings.allow, settings.scratch);
  }

  get instruction() {
    return this.confinement.instruction;
  }

  configure(config: any, worktree: string) {
    config.shell = this.settings.shell;
    const below = relative(worktree, this.folder);
    const edits = below ? { "*": "ask", [`${below}/*`]: "allow" } : { "../*": "ask" };
    // Under names that the user's rules do not have, so that these come after them.
    const asking = { "bash*": { [`${ASK}*`]: "ask" }, "edit*": edits };
    // It may read anywhere, unless the user's own rules say otherwise.
    config.permission = { "external_directory*": "allow", ...config.permission };
    eachRuleset(config, (own) => ({ ...own, ...asking }));
  }

  check(tool: string, call: string, args: any) {
    if (tool === "edit" || tool === "write") this.checkPath(args.filePath);
    if (tool === "apply_patch") {
      for (const [, verb, path] of args.patchText.matchAll(PATCHED)) this.checkPath(path.trim(), verb === "Move to");
    }
    if (tool !== "bash") return;
    const given = args.command.replace(`${ASK}\n`, "");
    const { command, asks } = this.confinement.judge(given);
    args.command = asks ? `${ASK}\n${given}` : given;
    this.commands.set(call, { command, asks, restore: () => (args.command = given) });
  }

  /** The rules see a path only as it is spelled, and not where a file is moved to. */
  private checkPath(path: string, moves = false) {
    const spelled = resolve(this.folder, path);
    if (isInside(this.folder, spelled) || !(moves || spelled.startsWith(`${this.folder}/`))) return;
    throw new Error(`${path} leads outside your folder. Write to its real path, and the user is asked.`);
  }

  hear({ type, properties }: any) {
    const asked = type === "permission.asked" && properties.permission === "bash";
    const judged = asked && this.commands.get(properties.tool?.callID);
    if (judged) judged.asks = false;
    if (type === "permission.replied" && properties.reply === "always") this.asksNoMore = true;
  }

  /** What the run's `shell` runs in a command's place. One that the user has typed runs as it is. */
  variables(call: string) {
    const judged = this.commands.get(call);
    this.commands.delete(call);
    judged?.restore();
    if (judged?.asks && !this.asksNoMore) throw new Error("The user could not be asked about this command.");
    return { HEELER_COMMAND: judged?.command ?? "" };
  }
}
