// Tells when a turn of Gemini CLI's begins and ends and what it has spent, and begins one for a message.
//
// A turn is a series of streams from the model, with a batch of tool calls after each but the last.

import { randomUUID } from "node:crypto";
import { wrap } from "./wrap.mjs";

const LONGEST_SHOWN = 600;
// After an empty reply to a tool's result, it may ask the model again at once.
const SECOND_TRY_MS = 1_000;
const NO_RESET = /^MODEL_CAPACITY|limit: *0\b/;
const HALTS = {
  loop_detected: "Gemini CLI halted the turn, because the model went in circles.",
  max_session_turns: "Gemini CLI has reached its model.maxSessionTurns.",
  context_window_will_overflow: "The message does not fit in the model's context window.",
};

export class Turns {
  open;
  /** Goes to the model with the next prompt. */
  reminder;
  #usage = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0 };
  #knock = randomUUID();
  #knocking = false;
  #core;
  #config;
  #letterbox;
  #tell;

  constructor(core, config, letterbox, tell) {
    [this.#core, this.#config, this.#letterbox, this.#tell] = [core, config, letterbox, tell];
    const turns = this;
    // Only a stream that another has started is given a number of turns.
    wrap(config.getGeminiClient(), "sendMessageStream", (send, request, signal, id, left, shown) =>
      left === undefined ? this.#stream(send, request, signal, id, shown) : send(),
    );
    wrap(core.Scheduler.prototype, "schedule", async function (schedule) {
      const [turn, calls] = [turns.open, await schedule()];
      if (this.schedulerId === core.ROOT_SCHEDULER_ID && endsTurn(calls)) turns.#settle(turn, "aborted");
      return calls;
    });
    wrap(config, "isModelSteeringEnabled", (enabled) => this.#knocking || enabled());
    wrap(core.uiTelemetryService, "addEvent", (add, event) => {
      if (event["event.name"].endsWith("api_response")) this.#count(event);
      return add();
    });
    // Its own handler opens a dialog that waits for ever, or tries again without end.
    wrap(config, "getFallbackModelHandler", () => async (_failed, _other, error) => {
      if (this.open) this.open.refusal = error;
      return "stop";
    });
  }

  /**
   * An idle screen submits what is injected, and leaves the draft alone. It would also reword it and
   * join its lines, so only a token goes that way, and the message takes its place in the request.
   */
  knock() {
    if (this.#knocking) return;
    this.#knocking = true;
    this.#config.injectionService.addInjection(this.#knock, "user_steering");
  }

  async *#stream(send, request, signal, id, shown) {
    const parts = [request].flat().map((part) => (typeof part === "string" ? { text: part } : part));
    const knocked = parts.findIndex((part) => part.text?.includes(this.#knock));
    const letter = knocked < 0 ? undefined : this.#letterbox.offered;
    if (knocked >= 0) {
      this.#knocking = false;
      parts.splice(knocked, 1, ...(letter ? [{ text: letter }] : []));
      if (!parts.length) return;
    }
    const continues = this.open?.id === id;
    if (!continues) {
      this.#settle(this.open, "aborted");
      this.open = { id, isHeelers: Boolean(letter) };
      this.#tell("working", { prompt: letter ?? (typeof shown === "string" ? shown : "") });
      if (this.reminder) parts.push({ text: this.reminder });
      this.reminder = undefined;
    }
    if (letter) {
      const cut = letter.length > LONGEST_SHOWN ? `${letter.slice(0, LONGEST_SHOWN)}…` : letter;
      this.#core.coreEvents.emitFeedback("info", cut);
      this.#letterbox.taken();
    }
    const turn = this.open;
    clearTimeout(turn.timer);
    signal.addEventListener("abort", () => this.#settle(turn, "aborted"));
    const remembers = turn.isHeelers && this.#remember();
    try {
      yield* this.#follow(turn, send(parts, signal, id, undefined, letter ? parts : shown), continues);
    } catch (error) {
      this.#fail(turn, error.message);
      throw error;
    } finally {
      if (remembers) remembers.end();
    }
  }

  async *#follow(turn, events, continues) {
    let [text, failure, callsTools] = ["", undefined, false];
    for await (const event of events) {
      const { type, value } = event;
      if (type === "content") text += value;
      else if (type === "retry") text = "";
      else if (type === "tool_call_request") callsTools = true;
      else if (type === "error") failure = this.#core.parseAndFormatApiError(value.error);
      else if (type === "invalid_stream") failure = value?.message || "The model's reply was not valid.";
      else if (type === "user_cancelled") this.#settle(turn, "aborted");
      // A hook of the user's has refused the prompt, or has sent the model back to work.
      else if (type === "agent_execution_blocked") [text, failure] = ["", value.reason];
      else if (type === "agent_execution_stopped" && !text) failure = value.reason;
      else if (type in HALTS) failure = HALTS[type];
      if (type === "content" || type === "tool_call_request") failure = undefined;
      yield event;
    }
    if (callsTools) return;
    if (failure) this.#fail(turn, failure);
    else if (text.trim() || !continues) this.#settle(turn, "ok", { text });
    else turn.timer = setTimeout(() => this.#settle(turn, "ok"), SECOND_TRY_MS);
  }

  /** It forgets a prompt that met an error, and all of a turn that Esc ended. Heeler sends neither twice. */
  #remember() {
    const history = this.#config.getGeminiClient().getChat().agentHistory;
    const nothing = (history.rollback = () => {});
    return { end: () => history.rollback === nothing && delete history.rollback };
  }

  #fail(turn, text) {
    const error = turn.refusal;
    const status = error?.cause?.code ? `${error.cause.code}: ` : "";
    // A model that is overloaded, or that the plan does not include, has no reset to wait for.
    const lasting = error instanceof this.#core.TerminalQuotaError && !NO_RESET.test(`${error.reason} ${error}`);
    const limited = lasting || Boolean(error?.cause?.details?.some((each) => each.reason === "QUOTA_EXHAUSTED"));
    const resets = limited && error.retryDelayMs ? (Date.now() + error.retryDelayMs) / 1000 : null;
    this.#settle(turn, "failed", { text: status + text, limited, resets });
  }

  #settle(turn, outcome, fields) {
    if (!turn || turn !== this.open) return;
    this.open = undefined;
    this.#letterbox.paused = true;
    this.#tell("result", { outcome, usage: { ...this.#usage }, ...fields }).then(() => this.#letterbox.resume());
  }

  #count({ usage, model, role }) {
    // It also asks smaller models, as when it chooses one.
    if (role === "main") this.#usage.model ??= model;
    const cached = usage.cached_content_token_count;
    this.#usage.input_tokens += usage.input_token_count + usage.tool_token_count - cached;
    this.#usage.output_tokens += usage.output_token_count + usage.thoughts_token_count;
    this.#usage.cache_read_tokens += cached;
    this.#tell("spent", { usage: { ...this.#usage } });
  }
}

/** The user has declined them all, or a hook has said to stop. The model is not asked again. */
function endsTurn(calls) {
  const asked = calls.filter(({ request }) => !request.isClientInitiated && request.name !== "update_topic");
  const declined = asked.length && asked.every((call) => call.status === "cancelled");
  return declined || calls.some((call) => call.response?.errorType === "stop_execution");
}
