// Takes messages from a socket, and gives each to the agent as a turn of its own. It also ends a turn on request.

import { existsSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { dirname } from "node:path";
import { createInterface } from "node:readline";

// An agent may report a missing model or key on its screen alone.
const PATIENCE_MS = 30_000;
const LOOK_MS = 1_000;

export class Letterbox {
  paused = false;
  #letters = [];
  #name;
  #agent;
  #server;
  #timer;
  #keeper;

  constructor(name) {
    this.#name = name;
  }

  /** `agent` has `isIdle()`, `offer(text)` and `abort()`. The last may return a word for whoever asked. */
  async open(socket, agent) {
    this.#agent = agent;
    rmSync(socket, { force: true });
    await this.#listen(socket);
    // If the sockets' folder is deleted, the supervisor makes it again, and this its socket.
    clearInterval(this.#keeper);
    this.#keeper = setInterval(() => {
      if (existsSync(socket) || !existsSync(dirname(socket))) return;
      this.#server?.close();
      this.#listen(socket).catch(() => {});
    }, LOOK_MS).unref();
  }

  async #listen(socket) {
    const server = (this.#server = createServer((connection) => {
      connection.on("error", () => {});
      createInterface({ input: connection })
        .on("error", () => {})
        .once("line", (line) => {
          const given = JSON.parse(line);
          if (given.abort) return connection.end(`${this.#agent?.abort() ?? "taken"}\n`);
          const letter = this.add(given, (refusal) => connection.end(`${refusal ?? "taken"}\n`));
          // Its sender has died. The next one looks at the transcript, and sends it again.
          connection.on("close", () => {
            this.#letters = this.#letters.filter((other) => other !== letter || other.offered);
          });
        });
    }));
    await new Promise((listening, failed) => server.on("error", failed).listen(socket, listening).unref());
  }

  close() {
    this.#agent = undefined;
    this.#server?.close();
    clearInterval(this.#keeper);
    clearTimeout(this.#timer);
    for (const letter of this.#letters.splice(0)) letter.answer(`${this.#name} closed the conversation`);
  }

  /** `answer` is called once, with a refusal or with nothing. */
  add(text, answer) {
    const letter = { text, answer };
    this.#letters.push(letter);
    this.#later(0);
    return letter;
  }

  /** The text that the agent has been offered, and has not yet taken. */
  get offered() {
    return this.#letters[0]?.offered ? this.#letters[0].text : undefined;
  }

  taken() {
    this.#letters.shift()?.answer();
  }

  refused(why) {
    this.#letters.shift()?.answer(why.replaceAll("\n", " "));
  }

  /** After a turn. A letter that it did not take was dropped by Esc, and is offered again. */
  resume() {
    this.paused = false;
    if (this.#letters[0]) this.#letters[0].offered = undefined;
    this.#later(0);
  }

  #later(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#offer(), milliseconds).unref();
  }

  // Only while it is idle, because Esc may move whatever it has queued into the user's draft.
  #offer() {
    const letter = this.#letters[0];
    if (!letter || !this.#agent) return;
    this.#later(100);
    if (this.paused || !this.#agent.isIdle()) return;
    if (!letter.offered) {
      letter.offered = performance.now();
      this.#agent.offer(letter.text);
    } else if (performance.now() - letter.offered > PATIENCE_MS) {
      this.refused(`${this.#name} did not take the prompt. Its pane may say why.`);
    }
  }
}
