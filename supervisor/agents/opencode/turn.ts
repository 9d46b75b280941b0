// What OpenCode's events say of one turn, and of what the process has spent.

// Its own pauses between tries are shorter. A longer one is the provider's word on a reset.
const LONGEST_RETRY_MS = 120_000;

export class Turn {
  /** The model's latest message. */
  reply: any;
  error: any;
  /** Saying no in a dialog ends the turn, with no error. */
  refused = false;
  limit?: { text: string; resets: number | null };
  private texts = new Map<string, string>();

  noteReply(info: any) {
    if (info.summary || info.time.created < (this.reply?.time.created ?? 0)) return;
    if (info.id !== this.reply?.id) {
      this.texts.clear();
      this.error = undefined;
      this.refused = false;
    }
    this.reply = info;
  }

  noteText(part: any) {
    if (part.messageID === this.reply?.id) this.texts.set(part.id, part.text);
  }

  /** Whether it would sit out a usage limit, for hours if need be. */
  noteRetry({ message, next, action }: any): boolean {
    const distant = next - Date.now() > LONGEST_RETRY_MS;
    if (distant || action?.reason?.endsWith("_limit")) {
      this.limit = { text: message, resets: distant ? next / 1000 : null };
    }
    return Boolean(this.limit);
  }

  get text(): string {
    return [...this.texts.values()].join("\n");
  }

  get result(): object {
    if (this.limit) return { outcome: "failed", limited: true, ...this.limit };
    const error = this.reply?.error ?? this.error;
    if (error && error.name !== "MessageAbortedError") return failure(error);
    const cut = error || !this.reply || (this.refused && this.reply.finish === "tool-calls");
    return { outcome: cut ? "aborted" : "ok", text: this.text };
  }
}

/** Less the stack that some come with, as when it has no login. */
export function wordsOf({ name, data }: any): string {
  return [data?.statusCode, data?.message ?? name].filter(Boolean).join(" ").split(/\n {4}at /)[0];
}

function failure(error: any): object {
  const { statusCode: status, responseHeaders = {}, responseBody: body } = error.data ?? {};
  const limits = Object.entries(responseHeaders).filter(([name]) => name.startsWith("anthropic-ratelimit-unified-"));
  return { outcome: "failed", text: wordsOf(error), response: { status, headers: Object.fromEntries(limits), body } };
}

/** Its own subagents count, and earlier history does not. */
export class Spending {
  private replies = new Map<string, any>();
  private since = Date.now();

  /** Whether that is news. */
  note(info: any): boolean {
    if (!info.finish || info.time.created < this.since || this.replies.has(info.id)) return false;
    this.replies.set(info.id, info);
    return true;
  }

  get usage(): object {
    const replies = [...this.replies.values()];
    const total = (part: (reply: any) => number) => replies.reduce((sum, reply) => sum + part(reply), 0);
    return {
      input_tokens: total(({ tokens }) => tokens.input),
      output_tokens: total(({ tokens }) => tokens.output + tokens.reasoning),
      cache_read_tokens: total(({ tokens }) => tokens.cache.read),
      cache_write_tokens: total(({ tokens }) => tokens.cache.write),
      // It says 0 for a model that it has no price for.
      cost: total(({ cost }) => cost) || null,
      model: replies[0]?.modelID,
    };
  }
}
