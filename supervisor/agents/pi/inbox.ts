// Takes messages from a socket, and gives each to Pi as a turn of its own. It also ends a turn on request.

import { existsSync, rmSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

// Pi reports a missing model or key on its screen alone.
const PATIENCE_MS = 30_000;
const LOOK_MS = 1_000;

interface Letter {
  text: string;
  answer: (refusal?: string) => void;
  offered?: number;
}

export function textOf(message: any): string {
  if (typeof message?.content === "string") return message.content;
  return (message?.content ?? []).flatMap((part: any) => (part.type === "text" ? [part.text] : [])).join("\n");
}

export class Inbox {
  paused = false;
  private letters: Letter[] = [];
  private server?: Server;
  private ctx?: ExtensionContext;
  private timer?: NodeJS.Timeout;
  private keeper?: NodeJS.Timeout;
  private pi: ExtensionAPI;

  constructor(pi: ExtensionAPI) {
    this.pi = pi;
    pi.on("message_end", ({ message }) => {
      const letter = this.letters[0];
      if (letter?.offered && message.role === "user" && textOf(message).includes(letter.text.trim().slice(0, 80))) {
        this.letters.shift()?.answer();
      }
    });
  }

  async open(socket: string, ctx: ExtensionContext) {
    this.ctx = ctx;
    rmSync(socket, { force: true });
    await this.listen(socket);
    // If the sockets' folder is deleted, the supervisor makes it again, and this its socket.
    clearInterval(this.keeper);
    this.keeper = setInterval(() => {
      if (existsSync(socket) || !existsSync(dirname(socket))) return;
      this.server?.close();
      this.listen(socket).catch(() => {});
    }, LOOK_MS).unref();
  }

  private async listen(socket: string) {
    const server = (this.server = createServer((connection) => {
      connection.on("error", () => {});
      createInterface({ input: connection })
        .on("error", () => {})
        .once("line", (line) => {
          const given = JSON.parse(line);
          if (given.abort) {
            this.ctx?.abort();
            return connection.end("taken\n");
          }
          const letter = this.add(given, (refusal) => connection.end(`${refusal ?? "taken"}\n`));
          // Its sender has died. The next one looks at the transcript, and sends it again.
          connection.on("close", () => {
            this.letters = this.letters.filter((other) => other !== letter || other.offered);
          });
        });
    }));
    await new Promise<void>((listening, failed) => server.on("error", failed).listen(socket, listening).unref());
  }

  close() {
    this.ctx = undefined;
    this.server?.close();
    clearInterval(this.keeper);
    clearTimeout(this.timer);
    for (const letter of this.letters.splice(0)) letter.answer("Pi closed the conversation");
  }

  add(text: string, answer: Letter["answer"]): Letter {
    const letter = { text, answer };
    this.letters.push(letter);
    this.later(0);
    return letter;
  }

  /** After a turn. A letter that it did not take was dropped by Esc, and is offered again. */
  resume() {
    this.paused = false;
    if (this.letters[0]) this.letters[0].offered = undefined;
    this.later(0);
  }

  private later(milliseconds: number) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.offer(), milliseconds).unref();
  }

  // Only while Pi is idle, because Esc moves whatever it has queued into the user's draft.
  private offer() {
    const letter = this.letters[0];
    if (!letter || !this.ctx) return;
    this.later(100);
    if (this.paused || !this.ctx.isIdle()) return;
    if (!letter.offered) {
      letter.offered = performance.now();
      this.pi.sendUserMessage(letter.text, { deliverAs: "followUp" });
    } else if (performance.now() - letter.offered > PATIENCE_MS) {
      this.letters.shift()?.answer("Pi did not take the prompt. Its pane may say why.");
    }
  }
}
