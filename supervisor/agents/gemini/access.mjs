// What a profile's access adds to Gemini CLI's own policies. What those deny stays denied.

import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { sep } from "node:path";
import { Confinement } from "../in_process/confinement.mjs";
import { wrap } from "./wrap.mjs";

const SHELL = "run_shell_command";
const READING = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"];
const READERS = { read: READING, research: [...READING, "web_fetch", "google_web_search"] };
const LOWEST_PRIORITY_OF_THE_USERS = 2;

/** A project's settings can name hooks and servers, and its `.env` can set `BASH_ENV`. None is confined. */
export function ignoreWhatAWorkerWrites(core, { access, wary }) {
  if (access === "lead" && !wary) return;
  wrap(core.Storage.prototype, "getWorkspaceSettingsPath", () => "/dev/null/settings.json");
  // A reader works in the user's checkout, where their key may be.
  if (access !== "write" && !wary) return;
  const folder = process.cwd() + sep;
  const isOwnEnvFile = (path) => typeof path === "string" && path.startsWith(folder) && path.endsWith(`${sep}.env`);
  wrap(fs, "existsSync", (exists, path) => !(isOwnEnvFile(path) && new Error().stack.includes("findEnvFile")) && exists());
  syncBuiltinESMExports();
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
  const confinement = new Confinement(settings.writable, settings.allow);

  wrap(core.ShellTool.prototype, "createInvocation", (create) => {
    const invocation = create();
    const { command, confined } = confinement.judge(invocation.params.command);
    if (!confined && !settings.sandboxed) return invocation;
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
    if (name === SHELL) return confinement.judge(args.command).asks ? "ask_user" : "allow";
    return name === "web_fetch" ? "ask_user" : undefined;
  };
}
