// What a profile's access adds to Gemini CLI's own policies. What those deny stays denied.

import { Confinement } from "../in_process/confinement.mjs";
import { wrap } from "./wrap.mjs";

const SHELL = "run_shell_command";
const READING = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"];
const READERS = { read: READING, research: [...READING, "web_fetch", "google_web_search"] };
const LOWEST_PRIORITY_OF_THE_USERS = 2;

/** They can name hooks and servers, which run unconfined, and a worker can write them. */
export function ignoreProjectSettings(core) {
  wrap(core.Storage.prototype, "getWorkspaceSettingsPath", () => "/dev/null/settings.json");
}

export function enforce(core, config, settings) {
  config.getWorkspaceContext().addReadOnlyPath(settings.artifacts);
  const tools = READERS[settings.access];
  const decide = tools ? forReader(config, settings, tools) : forWriter(core, config, settings);
  wrap(config.getPolicyEngine(), "check", async (check, call, server) => {
    const own = await check();
    if (own.decision === "deny") return own;
    const decision = server === settings.server ? "allow" : decide(call, server);
    const usersQuestion = own.decision === "ask_user" && own.rule?.priority >= LOWEST_PRIORITY_OF_THE_USERS;
    return !decision || (decision === "allow" && usersQuestion) ? own : { decision };
  });
}

function forReader(config, settings, tools) {
  const offered = (name) => tools.includes(name) || name.startsWith(`mcp_${settings.server}_`);
  wrap(config, "getExcludeTools", (excluded, _metadata, names = []) => {
    return new Set([...(excluded() ?? []), ...[...names].filter((name) => !offered(name))]);
  });
  return (call, server) => (!server && tools.includes(call.name) ? "allow" : "deny");
}

function forWriter(core, config, settings) {
  if (settings.access === "lead") return () => undefined;
  // Its own sandbox for tools keeps git from committing, and leaves files in the workspace.
  const confinement = !settings.sandboxed && new Confinement(settings.writable, settings.allow);
  const judge = (command) => (confinement ? confinement.judge(command) : { command, confined: true });

  wrap(core.ShellTool.prototype, "createInvocation", (create) => {
    const invocation = create();
    const { command, confined } = judge(invocation.params.command);
    if (!confined) return invocation;
    // Or it would ask before a test, once a Makefile or the like has been edited.
    wrap(invocation, "hasTaintedOrBuildFileRisk", () => false);
    wrap(invocation, "execute", (execute) => {
      invocation.params = { ...invocation.params, command };
      return execute();
    });
    return invocation;
  });
  wrap(config, "getSystemInstructionMemory", (recall) => {
    const memory = recall() ?? "";
    const more = (text) => [text, confinement.instruction].filter(Boolean).join("\n\n");
    return typeof memory === "string" ? more(memory) : { ...memory, global: more(memory.global) };
  });

  return ({ name, args }) => {
    if (name === SHELL) return judge(args.command).asks ? "ask_user" : "allow";
    return name === "web_fetch" ? "ask_user" : undefined;
  };
}
