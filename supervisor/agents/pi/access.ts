// What a profile's access adds to Pi, which has no permission prompts or web tool of its own.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const LONGEST_PAGE = 100_000;

/** Asks before a file tool leaves `folder`, and before a command that `allow` does not list. */
export function confine(pi: ExtensionAPI, folder: string, allow?: string[]) {
  pi.on("tool_call", async ({ toolName, input }: any, ctx) => {
    let question;
    if ((toolName === "write" || toolName === "edit") && !isInside(folder, input.path)) {
      question = `Write to ${input.path}, outside its folder?`;
    } else if (toolName === "bash" && allow && !isAllowed(input.command, allow)) {
      question = `Run \`${input.command}\`?`;
    }
    if (question && !(await ctx.ui.confirm(question, "Its profile does not allow this unasked."))) {
      return { block: true, reason: "The user did not allow this." };
    }
  });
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
  const bare = script.replace(/\\.|'[^']*'|"[^"$`\\]*"|2>&1/gs, "_");
  if (/[$`<>()"']/.test(bare)) return false;
  const commands = bare.split(/[;&|\n]/).map((command) => command.trim());
  return commands.every((command) => !command || allow.some((words) => `${command} `.startsWith(`${words} `)));
}

export function offerWeb(pi: ExtensionAPI) {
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
