// Asks about a tool call in Pi's own dialog and outside the pane at once. The first answer wins.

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

  answer(answer: Answer) {
    this.outside = answer;
    this.over.abort();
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
