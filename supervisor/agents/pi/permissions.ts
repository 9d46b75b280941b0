// Asks about a tool call in Pi's own dialog and outside the pane at once. The first answer wins.

import { execFile } from "node:child_process";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

interface Answer {
  allowed: boolean;
  reason?: string;
}

class Request {
  readonly over = new AbortController();
  outside?: Answer;
  readonly question: string;
  readonly tool: string;
  readonly input: object;

  constructor(question: string, tool: string, input: object) {
    this.question = question;
    this.tool = tool;
    this.input = input;
  }

  /** Starts the hook that waits for the operator. It resolves once that has left its event. */
  offer([program, ...words]: string[], event: string): Promise<void> {
    return new Promise((left) => {
      const env = { ...process.env, HEELER_HOOK_WAITS: "1" };
      const hook = execFile(program, words, { env }, (_error, printed) => {
        left();
        if (!printed.trim() || this.over.signal.aborted) return;
        this.outside = JSON.parse(printed);
        this.over.abort();
      });
      hook.stdin?.on("error", () => {}).end(event);
      hook.stdout?.once("data", () => {
        left();
        if (this.over.signal.aborted) hook.kill();
        else this.over.signal.addEventListener("abort", () => hook.kill());
      });
    });
  }
}

export class Permissions {
  open?: Request;

  async ask(ctx: ExtensionContext, question: string, tool: string, input: object): Promise<Answer> {
    const request = (this.open = new Request(question, tool, input));
    try {
      const why = "Its profile does not allow this unasked.";
      const allowed = await ctx.ui.confirm(question, why, { signal: request.over.signal });
      return request.outside ?? { allowed };
    } finally {
      request.over.abort();
    }
  }
}
