// Node loads this before Gemini CLI. It tells Heeler what that is doing, and gives it its messages and tools.
//
// Hooks would not do. Gemini CLI takes them only from the user's, the project's or root's settings, and none
// tells of Esc or an API error, wakes an idle pane or answers a dialog. So this uses its core library.

import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync, writeSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { isMainThread } from "node:worker_threads";
import { Letterbox } from "../in_process/letterbox.mjs";
import { Reporter } from "../in_process/reporter.mjs";
import { enforce, ignoreWhatAWorkerWrites } from "./access.mjs";
import { watchDialogs } from "./dialogs.mjs";
import { Turns } from "./turns.mjs";
import { wrap } from "./wrap.mjs";

const RESTART = 199;
const LOOK_MS = 100;

export default async function heeler(settings) {
  const core = isMainThread && (await coreLibrary());
  if (!core) return; // This is a version manager's shim, perhaps, which has yet to start it.
  const environment = { ...process.env };
  if (settings.nodeOptions) process.env.NODE_OPTIONS = settings.nodeOptions;
  else delete process.env.NODE_OPTIONS;
  delete process.env.HEELER_PROMPTED;

  ignoreWhatAWorkerWrites(core, settings);
  // Trust goes by folder, and a worktree is a new one.
  const folder = process.cwd();
  wrap(core.loadTrustedFolders(), "isPathTrusted", (isTrusted, path) => {
    const inherited = () => settings.trusted || settings.trustedLike.some((each) => isTrusted(each)) || undefined;
    return isTrusted() ?? (path === folder ? inherited() : undefined);
  });

  let companion;
  wrap(core.Config.prototype, "initialize", async function (initialize) {
    if (companion) return initialize();
    try {
      companion = new Companion(core, this, settings);
    } catch (error) {
      giveUp(error);
    }
    await initialize();
    companion.begin(environment.HEELER_PROMPTED ? "" : readFileSync(settings.prompt, "utf8")).catch(giveUp);
  });

  // It restarts after a login or a change of trust. The process that does that would double its memory.
  process.on("exit", (code) => {
    if (code !== RESTART) return;
    const env = { ...environment, ...(companion?.prompted && { HEELER_PROMPTED: "1" }) };
    process.exitCode = spawnSync(process.execPath, process.argv.slice(1), { env, stdio: "inherit" }).status ?? 1;
  });
}

/** The very copy of `@google/gemini-cli-core` that the program is about to load from its bundle. */
async function coreLibrary() {
  if (!process.argv[1]) return;
  const program = realpathSync(process.argv[1]);
  const source = readFileSync(program, "utf8");
  const named = source.includes("GEMINI_CLI_NO_RELAUNCH") && /import\("(\.\/dist-\w+\.js)"\)/.exec(source);
  return named && import(new URL(named[1], pathToFileURL(program)));
}

/** It keeps keys from its servers, and the agents that it starts through Heeler's would lack theirs. */
function allVariables() {
  return Object.fromEntries(Object.entries(process.env).map(([name, value]) => [name, value.replaceAll("$", "\\$")]));
}

function giveUp(error) {
  // It has taken over `process.stderr`.
  writeSync(2, `Heeler cannot follow this Gemini CLI: ${error.stack}\n`);
  process.exit(1);
}

class Companion {
  prompted = false;
  #reporter = new Reporter();
  #letterbox = new Letterbox("Gemini CLI");
  #conversation = "";
  #recording;
  #core;
  #config;
  #settings;
  #turns;

  constructor(core, config, settings) {
    [this.#core, this.#config, this.#settings] = [core, config, settings];
    if (settings.tools) {
      const [command, ...args] = settings.tools;
      const server = { command, args, env: allVariables(), timeout: settings.timeout * 1000 };
      config.setMcpServers({ ...config.getMcpServers(), [settings.server]: server });
    }
    enforce(core, config, settings);
    this.#turns = new Turns(core, config, this.#letterbox, (what, fields) => this.#tell(what, fields));
    watchDialogs(core, config, {
      tell: (what, fields) => this.#tell(what, fields),
      offer: (fields, ...rest) => this.#reporter.offer(settings.events, this.#event("permission", fields), ...rest),
    });

    // It begins an empty conversation even when it is about to load another.
    let awaited = settings.resumes;
    wrap(config.getGeminiClient(), "startChat", async (startChat, _history, resumed) => {
      const chat = await startChat();
      if (resumed || !awaited) this.#recording = chat.getChatRecordingService();
      awaited &&= !resumed;
      if (this.#conversation && this.#recording) await this.#arrive();
      return chat;
    });
  }

  async begin(task) {
    const config = this.#config;
    if (this.#settings.skills) await this.#addSkills();
    await this.#until(() => config.isTrustedFolder(), "Gemini CLI does not trust this folder. Do you?");
    await this.#until(() => config.getContentGenerator(), "Gemini CLI waits for you to log in.");
    await this.#until(() => this.#recording);
    await config.mcpInitializationPromise;
    await this.#letterbox.open(this.#settings.socket, {
      isIdle: () => !this.#turns.open,
      offer: () => this.#turns.knock(),
      // Only its screen can end a turn, so Heeler presses the key.
      abort: () => (this.#turns.open ? "busy" : "idle"),
    });
    await this.#arrive();
    this.prompted = true;
    if (!task.trim()) return;
    this.#letterbox.add(task, (refusal) => refusal && this.#tell("result", { text: refusal, outcome: "failed" }));
  }

  async #until(ready, reason) {
    if (reason && !ready()) this.#tell("blocked", { reason });
    while (!ready()) await new Promise((later) => setTimeout(later, LOOK_MS));
  }

  async #addSkills() {
    const [core, config] = [this.#core, this.#config];
    const known = new Set(config.getSkillManager().getSkills().map((skill) => skill.name));
    const skills = await core.loadSkillsFromDir(this.#settings.skills);
    config.getSkillManager().addSkills(skills.filter((skill) => !known.has(skill.name)));
    const tools = config.getToolRegistry();
    tools.unregisterTool(core.ActivateSkillTool.Name);
    tools.registerTool(new core.ActivateSkillTool(config, config.getMessageBus()));
    config.getGeminiClient().updateSystemInstruction();
  }

  /** At the start, and after /clear, /resume and compression. */
  async #arrive() {
    const [conversation, transcript] = [this.#recording.sessionId, this.#recording.getConversationFilePath()];
    const isNew = conversation !== this.#conversation;
    if (isNew && this.#conversation) await this.#tell("leave");
    this.#conversation = conversation;
    // By this name, the hook knows to print what reminds a parent of its subagents.
    const more = this.#settings.access === "lead" && { hook_event_name: "SessionStart" };
    const printed = await this.#tell("arrive", { transcript, channel: { socket: this.#settings.socket }, ...more });
    this.#turns.reminder = printed?.hookSpecificOutput.additionalContext;
  }

  #event(what, fields) {
    return { do: what, conversation: this.#conversation, ...fields };
  }

  #tell(what, fields) {
    return this.#reporter.ask(this.#settings.events, this.#event(what, fields)).catch(() => {});
  }
}
