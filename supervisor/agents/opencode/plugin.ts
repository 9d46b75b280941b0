// Heeler's plugin for OpenCode's server. It adds the tools and a profile's access, and follows the conversation.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { Reader, Worker } from "./access.ts";
import { Conversation } from "./conversation.ts";

export interface Settings {
  hook: string[];
  events: string[];
  server: string;
  timeout: number;
  marker: string;
  tools?: string[];
  skills?: string;
  // The rest is for a run.
  run?: string;
  title?: string;
  session?: string;
  prompt?: string;
  socket?: string;
  logs?: string;
  agent?: string;
  model?: string;
  /** The user's own values of the variables that Heeler has set. */
  outer?: Record<string, string>;
  instructs?: boolean;
  reads?: string[];
  confined?: string;
  writable?: string[];
  allow?: string[];
  shell?: string;
  scratch?: string;
}

// OpenCode starts a plugin again for each folder that it opens, and when its settings change.
let conversation: Conversation;
let access: Reader | Worker | undefined;

export default async function heeler({ client, directory, worktree }: any, settings: Settings) {
  // Inside a run, the integrated copy would speak beside the run's own, or for a nested agent.
  if (!settings.run && process.env.HEELER_RUN) return {};
  conversation ??= new Conversation(settings);
  access ??= settings.reads ? new Reader(settings.reads) : settings.confined ? new Worker(settings) : undefined;
  const worker = access instanceof Worker ? access : undefined;

  return {
    async config(config: any) {
      if (settings.tools) {
        const { tools: command, outer: environment, timeout } = settings;
        (config.mcp ??= {})[settings.server] = { type: "local", command, environment, timeout: timeout * 1000 };
      }
      if (settings.skills) ((config.skills ??= {}).paths ??= []).push(settings.skills);
      if (settings.instructs) (config.instructions ??= []).push(...instructions(directory, worktree));
      // Its own `--model` would become the user's default.
      if (settings.model) config.model = settings.model;
      access?.configure(config, worktree);
    },

    async event({ event }: any) {
      worker?.hear(event);
      conversation.hear(client, event);
    },

    "chat.message": (_input: any, { message, parts }: any) => conversation.prompted(client, message, parts),

    async "tool.execute.before"({ tool, callID }: any, { args }: any) {
      conversation.calls.set(callID, { tool, input: { ...args } });
      access?.check(tool, callID, args);
    },

    async "shell.env"({ callID }: any, { env }: any) {
      Object.assign(env, settings.outer, worker?.variables(callID));
    },

    async "experimental.chat.system.transform"(_input: any, { system }: any) {
      if (worker?.instruction) system.push(worker.instruction);
    },

    // For one turn, and never stored.
    async "experimental.chat.messages.transform"(_input: any, { messages: [first] }: any) {
      const text = first?.info.sessionID === conversation.id && (await conversation.catalog);
      if (text) first.parts.unshift({ type: "text", text, synthetic: true });
    },
  };
}

/** A repository's instructions, which OpenCode leaves out along with its settings. */
function instructions(directory: string, worktree: string): string[] {
  const folders = [directory];
  while (folders[0] !== worktree && folders[0] !== "/") folders.unshift(dirname(folders[0]));
  const named = (name: string) => folders.map((folder) => join(folder, name)).filter(existsSync);
  return ["AGENTS.md", "CLAUDE.md"].map(named).find((files) => files.length) ?? [];
}
