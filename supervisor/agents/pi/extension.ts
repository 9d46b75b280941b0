// Tells Heeler what Pi is doing, and gives Pi its messages, tools and catalog.

import { readFileSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Letterbox } from "../in_process/letterbox.mjs";
import { Reporter } from "../in_process/reporter.mjs";
import { confine, offerWeb } from "./access.ts";
import { spent } from "./usage.ts";
import { Permissions } from "./permissions.ts";

interface Settings {
  hook: string[];
  events?: string[];
  server: string;
  timeout: number;
  run?: string;
  prompt?: string;
  tools?: string[];
  skill?: string;
  web?: boolean;
  confined?: string;
  writable?: string[];
  allow?: string[];
}

const QUESTIONS = ["socket", "catalog"];
const OUTCOMES: Record<string, string> = { error: "failed", aborted: "aborted" };

export default function heeler(pi: ExtensionAPI, settings: Settings) {
  // Inside a run, the integrated copy would speak beside the run's own, or for a nested agent.
  if (!settings.run && process.env.HEELER_RUN) return;

  const inbox = new Letterbox("Pi");
  const permissions = new Permissions();
  const reporter = new Reporter();
  let conversation = "";
  let prompt = "";
  let working = false;
  let last: any;
  let response: object | undefined;
  let catalog = "";

  function ask(what: string, fields: object = {}): Promise<any> {
    // Only a question needs Python. An older loader has nothing else.
    const script = !QUESTIONS.includes(what) && settings.events;
    const hook = script ? [...script, settings.run ?? ""] : settings.hook;
    return reporter.ask(hook, { do: what, run: settings.run, conversation, ...fields });
  }

  if (settings.tools) {
    const [command, ...args] = settings.tools;
    pi.registerMcpServer(settings.server, { command, args, exposure: "direct", timeout: settings.timeout });
  }
  if (settings.skill) pi.on("resources_discover", () => ({ skillPaths: [settings.skill] }));
  if (settings.web) pi.on("session_start", () => offerWeb(pi));
  if (settings.confined) confine(pi, permissions, settings.confined, settings.writable, settings.allow);

  pi.on("session_start", async (event, ctx) => {
    conversation = ctx.sessionManager.getSessionId();
    const socket = await ask("socket");
    await inbox.open(socket, {
      isIdle: () => ctx.isIdle(),
      offer: (text: string) => pi.sendUserMessage(text, { deliverAs: "followUp" }),
      abort: () => void ctx.abort(),
    });
    if (settings.skill) [catalog] = await ask("catalog");
    const task = event.reason === "startup" && settings.prompt && readFileSync(settings.prompt, "utf8");
    await ask("arrive", { transcript: ctx.sessionManager.getSessionFile(), channel: { socket, aborts: "yes" } });
    if (task) inbox.add(task, (refusal) => refusal && ask("result", { text: refusal, outcome: "failed" }));
  });

  pi.on("session_shutdown", async (event) => {
    inbox.close();
    if (event.reason !== "reload") await ask("leave");
  });

  pi.on("before_agent_start", (event) => {
    prompt = event.prompt;
  });

  // A retry after an API error starts the agent again within the same turn.
  pi.on("agent_start", () => {
    if (!working) ask("working", { prompt }).catch(() => {});
    working = true;
    last = response = undefined;
  });

  pi.on("after_provider_response", ({ status, headers }) => {
    const limits = Object.entries(headers).filter(([name]) => name.startsWith("anthropic-ratelimit-unified-"));
    response = { status, headers: Object.fromEntries(limits) };
  });

  pi.on("message_end", ({ message }, ctx) => {
    const offered = inbox.offered?.trim().slice(0, 80);
    if (offered !== undefined && message.role === "user" && textOf(message).includes(offered)) inbox.taken();
    if (!settings.run || message.role !== "assistant") return;
    ask("spent", { response, usage: spent(ctx, message) }).catch(() => {});
  });

  pi.on("agent_end", (event) => {
    last = event.messages.findLast((message) => message.role === "assistant");
  });

  pi.on("agent_settled", async (event, ctx) => {
    const outcome = event.aborted ? "aborted" : (OUTCOMES[last?.stopReason] ?? "ok");
    const text = outcome === "failed" ? (last.errorMessage ?? "") : textOf(last);
    working = false;
    prompt = catalog = "";
    inbox.paused = true;
    await ask("result", { text, outcome, response, usage: spent(ctx) }).finally(() => inbox.resume());
  });

  pi.on("ui_prompt_start", (event) => {
    const [reason, request] = [event.title ?? "", permissions.open];
    if (!settings.events || request?.question !== reason) return void ask("blocked", { reason }).catch(() => {});
    const told = { do: "permission", conversation, reason, tool: request.tool, input: request.input };
    reporter.offer([...settings.events, settings.run], told, request.over.signal, (answer) => request.answer(answer));
  });
  pi.on("ui_prompt_end", () => void ask("unblocked").catch(() => {}));

  if (!settings.skill) return;

  pi.on("session_compact", async () => {
    [catalog] = await ask("catalog");
  });

  // For one turn, and never stored.
  pi.on("context", (event) => {
    if (!catalog) return;
    return { messages: [{ role: "user", content: catalog, timestamp: Date.now() }, ...event.messages] };
  });

  async function mayLeave(_event: unknown, ctx: ExtensionContext) {
    const [, open] = await ask("catalog");
    if (!open) return;
    const consequence = "They finish their turns. Their results wait until you resume this conversation.";
    const agreed = ctx.hasUI && (await ctx.ui.confirm(`Leave ${open} open subagent(s)?`, consequence));
    return { cancel: !agreed };
  }
  pi.on("session_before_switch", mayLeave);
  pi.on("session_before_fork", mayLeave);

  pi.on("session_before_tree", async (_event, ctx) => {
    const [, open] = await ask("catalog");
    if (!open) return;
    ctx.ui.notify(`${open} subagent(s) would report to a branch that you have left. Stop them first.`, "warning");
    return { cancel: true };
  });
}

function textOf(message: any): string {
  if (typeof message?.content === "string") return message.content;
  return (message?.content ?? []).flatMap((part: any) => (part.type === "text" ? [part.text] : [])).join("\n");
}
