// Tells Heeler what OpenCode's conversation is doing, and gives it its messages and the answers to its dialogs.

import { appendFileSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Letterbox } from "../in_process/letterbox.mjs";
import { Reporter } from "../in_process/reporter.mjs";
import type { Settings } from "./plugin.ts";
import { Spending, Turn, wordsOf } from "./turn.ts";

export class Conversation {
  id = "";
  catalog?: Promise<string>;
  /** This turn's tool calls, since a request for permission names its call and no more. */
  calls = new Map<string, { tool: string; input: object }>();
  private client: any;
  private inbox = new Letterbox("OpenCode");
  private reporter = new Reporter();
  private spending = new Spending();
  private socket?: string;
  private log = "";
  private busy = false;
  private turn?: Turn;
  /** What was typed, until the model is given it. */
  private prompt?: string;
  /** The agent and model of the last prompt, which a message keeps. */
  private choice: object;
  private dialogs = new Map<string, any>();
  private shown?: { id: string; over: AbortController };

  constructor(private settings: Settings) {
    const [providerID, ...model] = settings.model?.split("/") ?? [];
    this.choice = { agent: settings.agent, model: providerID && { providerID, modelID: model.join("/") } };
  }

  /** The server does not know what is on the screen, so the conversation is the one that was last spoken to. */
  async prompted(client: any, { sessionID, agent, model }: any, parts: any[]) {
    if (sessionID !== this.id) {
      // A run begins on its screen, which an OpenCode that it has started does not have.
      if (this.settings.run && !this.id) return;
      if ((await client.session.get({ path: { id: sessionID } })).data?.parentID) return;
      await this.arrive(client, sessionID);
    }
    this.choice = { agent, model, variant: model.variant };
    this.prompt = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n");
  }

  hear(client: any, { type, properties: event }: any) {
    if (type === "tui.session.select" && this.settings.run && !this.id) void this.begin(client, event.sessionID);
    if (!this.id) return;
    const own = event?.sessionID === this.id;
    switch (type) {
      case "session.status":
        if (event.status.type === "retry" && this.settings.run && this.turn?.noteRetry(event.status)) this.abort();
        return own && (event.status.type === "idle" ? this.rest() : this.work());
      case "session.error":
        return own && this.fail(event.error);
      case "session.compacted":
        return own && this.remind();
      case "message.updated":
        return event.info.role === "assistant" && this.noteReply(event.info, own);
      case "message.part.updated":
        return own && this.notePart(event.part);
      case "permission.asked":
      case "question.asked":
        this.dialogs.set(event.id, { ...event, client });
        return this.showDialog();
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        if (this.turn && (event.reply === "reject" || type === "question.rejected")) this.turn.refused = true;
        this.dialogs.delete(event.requestID);
        return this.showDialog();
    }
  }

  private tell(what: string, fields: object = {}): Promise<unknown> {
    return this.reporter.ask(this.hook, { do: what, conversation: this.id, ...fields }).catch(() => {});
  }

  private get hook(): string[] {
    return [...this.settings.events, this.settings.run ?? ""];
  }

  private async begin(client: any, id: string) {
    await this.arrive(client, id);
    const task = readFileSync(this.settings.prompt!, "utf8");
    if (task) this.inbox.add(task, (text?: string) => text && this.tell("result", { text, outcome: "failed" }));
  }

  private async arrive(client: any, id: string) {
    const isNew = !this.id && this.settings.run && !this.settings.session;
    if (this.turn) this.settle({ outcome: "aborted" });
    if (this.id) this.tell("leave");
    [this.id, this.client, this.busy] = [id, client, false];
    this.socket ??= this.settings.socket ?? (await this.reporter.ask(this.settings.hook, { do: "socket" }));
    this.log = join(this.settings.logs ?? dirname(this.socket!), `${id}.jsonl`);
    if (this.settings.run) this.record({});
    this.inbox.close();
    await this.inbox.open(this.socket, {
      isIdle: () => !this.busy,
      offer: (text: string) => this.offer(text),
      abort: () => this.abort(),
    });
    if (!isNew) this.remind();
    await this.tell("arrive", { transcript: this.log, channel: { socket: this.socket } });
  }

  private remind() {
    if (!this.settings.skills) return;
    const asked = this.reporter.ask(this.settings.hook, { do: "catalog", conversation: this.id });
    this.catalog = asked.then(([text]: string[]) => text).catch(() => "");
  }

  private async offer(text: string) {
    const body = { ...this.choice, parts: [{ type: "text", text }] };
    const { error } = await this.client.session.promptAsync({ path: { id: this.id }, body });
    if (error) this.inbox.refused(wordsOf(error));
  }

  private abort() {
    if (this.busy) void this.client.session.abort({ path: { id: this.id } });
  }

  // It is also busy with `/compact` and with the user's own commands, which are no turns.
  private work() {
    this.busy = true;
    if (this.turn || this.prompt === undefined) return;
    this.turn = new Turn();
    this.tell("working", { prompt: this.prompt });
  }

  private rest() {
    // After an error it says so twice, and a prompt that came between the two would never be answered.
    if (this.turn?.reply && !this.turn.reply.time.completed) return;
    this.busy = false;
    if (this.turn) this.settle(this.turn.result);
  }

  private settle(result: object) {
    this.turn = this.catalog = this.prompt = undefined;
    this.calls.clear();
    this.dialogs.clear();
    this.shown?.over.abort();
    this.shown = undefined;
    this.tell("result", { ...result, usage: this.spending.usage });
  }

  private fail(error: any) {
    if (this.turn) this.turn.error ??= error;
    else if (this.inbox.offered) this.inbox.refused(wordsOf(error));
  }

  private noteReply(info: any, own: boolean) {
    if (this.settings.run && this.spending.note(info)) this.tell("spent", { usage: this.spending.usage });
    if (!own || !this.turn) return;
    this.turn.noteReply(info);
    if (this.settings.run && info === this.turn.reply && info.time.completed && this.turn.text) {
      this.record({ said: this.turn.text, final: info.finish === "stop" && !info.error });
    }
  }

  private notePart(part: any) {
    const isReply = part.messageID === this.turn?.reply?.id;
    if (part.type === "text" && isReply) return this.turn?.noteText(part);
    const given: string = (part.type === "text" ? part.text : part.state?.output) ?? "";
    const receipts = given.match(new RegExp(`${this.settings.marker}\\w+`, "g"));
    if (receipts) this.record({ receipts });
    const offered = this.inbox.offered?.trim().slice(0, 80);
    if (part.type !== "text" || offered === undefined || !given.includes(offered)) return;
    this.busy = true;
    this.inbox.taken();
  }

  /** OpenCode keeps its conversations in a database, so this stands in for a transcript. */
  private record(entry: object) {
    try {
      appendFileSync(this.log, `${JSON.stringify({ timestamp: new Date(), ...entry })}\n`, { mode: 0o600 });
    } catch {} // A full disk must not end the turn.
  }

  /** Several may wait, and its screen shows the oldest. */
  private showDialog() {
    const [dialog] = this.dialogs.values();
    if (dialog?.id === this.shown?.id) return;
    this.shown?.over.abort();
    this.shown = dialog && { id: dialog.id, over: new AbortController() };
    if (!dialog) return this.tell("unblocked");
    if (dialog.questions) return this.tell("blocked", { reason: dialog.questions[0]?.question });
    const call = this.calls.get(dialog.tool?.callID) ?? { tool: dialog.permission, input: dialog.metadata };
    const subject = (call.input as any).command ?? dialog.metadata.filepath ?? dialog.patterns.join(", ");
    const reason = `Allow ${dialog.permission}: ${subject}?`;
    if (!this.settings.run) return this.tell("blocked", { reason });
    const told = { do: "permission", conversation: this.id, reason, ...call };
    this.reporter.offer(this.hook, told, this.shown!.over.signal, ({ allowed, reason: message }: any) =>
      // The plugins' client has no method that passes a denial's words on.
      dialog.client._client.post({
        url: `/permission/${dialog.id}/reply`,
        body: allowed ? { reply: "once" } : { reply: "reject", message },
      }),
    );
  }
}
