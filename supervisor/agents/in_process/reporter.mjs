// Leaves an agent's events through the hook, and takes the operator's answer to a permission dialog.

import { execFile } from "node:child_process";

export class Reporter {
  #last = Promise.resolve();

  /** Resolves to what the hook printed, as JSON. */
  ask([program, ...words], event) {
    return this.#inTurn(
      (resolve, reject) =>
        void execFile(program, words, (error, answer) => (error ? reject(error) : resolve(answer)))
          .stdin?.on("error", () => {})
          .end(encoded(event)),
    ).then((answer) => JSON.parse(answer || "null"));
  }

  /** Starts a hook that waits until `over` aborts. It calls `answered` with `{allowed, reason}`, if at all. */
  offer([program, ...words], event, over, answered) {
    return this.#inTurn((left) => {
      const env = { ...process.env, HEELER_HOOK_WAITS: "1" };
      const hook = execFile(program, words, { env }, (_error, printed) => {
        left();
        if (printed.trim() && !over.aborted) answered(JSON.parse(printed));
      });
      hook.stdin?.on("error", () => {}).end(encoded(event));
      hook.stdout?.once("data", () => {
        left();
        if (over.aborted) hook.kill();
        else over.addEventListener("abort", () => hook.kill());
      });
    });
  }

  // One at a time, so that signals keep their order.
  #inTurn(work) {
    const next = () => new Promise(work);
    return (this.#last = this.#last.then(next, next));
  }
}

// Half of a surrogate pair is not JSON that Heeler can read.
function encoded(event) {
  return JSON.stringify(event, (_key, value) => (typeof value === "string" ? value.toWellFormed() : value));
}
