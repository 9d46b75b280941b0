// What a profile's access adds to Pi, which has no sandbox, permission prompts or web tool of its own.

import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Permissions } from "./permissions.ts";

const LONGEST_PAGE = 100_000;
const LEAVE = "# outside the sandbox";
const SANDBOXED =
  "Your bash commands run in a sandbox, with no network, and can write only in your folder. " +
  `If one needs more, begin it with the line \`${LEAVE}\`, and the user is asked.`;
const COMMITTING = ["status", "diff", "log", "show", "add", "commit", "merge"].map((verb) => `git ${verb}`);

/** Keeps Pi's writing inside `folder`. Whatever would leave it is asked about, unless `allow` lists it. */
export function confine(
  pi: ExtensionAPI,
  permissions: Permissions,
  folder: string,
  writable: string[] = [],
  allow: string[] = [],
) {
  const sandbox = sandboxFor([folder, ...writable]);
  const unasked = sandbox ? allow : [...COMMITTING, ...allow];
  if (sandbox) pi.on("before_agent_start", (event) => ({ systemPrompt: `${event.systemPrompt}\n\n${SANDBOXED}` }));

  pi.on("tool_call", async ({ toolName, input }: any, ctx) => {
    let question;
    if ((toolName === "write" || toolName === "edit") && !isInside(folder, input.path)) {
      question = `Write to ${input.path}, outside its folder?`;
    } else if (toolName === "bash" && !isAllowed(input.command, unasked)) {
      if (sandbox && !input.command.startsWith(LEAVE)) {
        input.command = [...sandbox, "bash", "-c", input.command].map(quoted).join(" ");
      } else {
        question = `Run \`${input.command.replace(LEAVE, "").trim()}\`?`;
      }
    }
    const { allowed, reason } = question ? await permissions.ask(ctx, question, toolName, input) : { allowed: true };
    if (!allowed) return { block: true, reason: reason ?? "The user did not allow this." };
  });
}

/** The words that go before a command, on a machine where bubblewrap works. */
function sandboxFor(folders: string[]): string[] | undefined {
  const scratch = mkdtempSync(join(tmpdir(), "pi-sandbox-"));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  const words = ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net", "--cap-drop", "ALL"];
  words.push(...[scratch, ...folders].flatMap((each) => ["--bind-try", each, each]));
  words.push("--setenv", "TMPDIR", scratch, "--");
  return spawnSync("bwrap", [...words, "true"]).status === 0 ? ["bwrap", ...words] : undefined;
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function isInside(folder: string, path: string): boolean {
  // As Pi's own tools read a path.
  const expanded = path.replace(/^@/, "").replace(/^~(?=\/|$)/, homedir());
  return !expanded.startsWith("file:") && real(resolve(folder, expanded)).startsWith(real(folder) + sep);
}

function real(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path));
}

function isAllowed(script: string, allow: string[]): boolean {
  const asked = script.startsWith(`${LEAVE}\n`) ? script.slice(LEAVE.length) : script;
  const bare = asked.replace(/\\.|'[^']*'|"[^"$`\\]*"|2>&1/gs, "_");
  if (/[$`<>()"']/.test(bare)) return false;
  const commands = bare.split(/[;&|\n]/).map((command) => command.trim());
  return commands.every((command) => !command || allow.some((words) => `${command} `.startsWith(`${words} `)));
}

/** Call it once every extension has loaded, since the user's may have a tool of this name. */
export function offerWeb(pi: ExtensionAPI) {
  if (pi.getAllTools().some((tool) => tool.name === "web_fetch")) return;
  pi.registerTool({
    name: "web_fetch",
    label: "Fetch",
    description: "Fetch an http or https address, and return the text of its body.",
    parameters: { type: "object", properties: { url: { type: "string" } }, required: ["url"] },
    async execute(_id, { url }: any, signal) {
      const response = await fetch(url, { signal });
      const text = `HTTP ${response.status}\n\n${(await response.text()).slice(0, LONGEST_PAGE)}`;
      return { content: [{ type: "text", text }], details: undefined };
    },
  });
}
