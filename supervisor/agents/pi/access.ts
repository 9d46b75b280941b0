// What a profile's access adds to Pi, which has no sandbox, permission prompts or web tool of its own.

import { homedir } from "node:os";
import { resolve } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Confinement, isInside, questionAbout } from "../in_process/confinement.mjs";
import type { Permissions } from "./permissions.ts";

const LONGEST_PAGE = 100_000;

/** Keeps Pi's writing inside `folder`. Whatever would leave it is asked about, unless `allow` lists it. */
export function confine(
  pi: ExtensionAPI,
  permissions: Permissions,
  folder: string,
  writable: string[] = [],
  allow: string[] = [],
) {
  const confinement = new Confinement([folder, ...writable], allow);
  const { instruction } = confinement;
  if (instruction) pi.on("before_agent_start", (event) => ({ systemPrompt: `${event.systemPrompt}\n\n${instruction}` }));

  pi.on("tool_call", async ({ toolName, input }: any, ctx) => {
    let question;
    if ((toolName === "write" || toolName === "edit") && !writesInside(folder, input.path)) {
      question = `Write to ${input.path}, outside its folder?`;
    } else if (toolName === "bash") {
      const { command, asks } = confinement.judge(input.command);
      input.command = command;
      if (asks) question = questionAbout(command);
    }
    const { allowed, reason } = question ? await permissions.ask(ctx, question, toolName, input) : { allowed: true };
    if (!allowed) return { block: true, reason: reason ?? "The user did not allow this." };
  });
}

function writesInside(folder: string, path: string): boolean {
  // As Pi's own tools read a path.
  const expanded = path.replace(/^@/, "").replace(/^~(?=\/|$)/, homedir());
  return !expanded.startsWith("file:") && isInside(folder, resolve(folder, expanded));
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
