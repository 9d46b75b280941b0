// Tells of the dialog that Gemini CLI shows about a tool call, and gives it an answer from outside its pane.

import { questionAbout } from "../in_process/confinement.mjs";

const NEED_MORE_THAN_A_YES = ["ask_user", "exit_plan_mode"];

export function watchDialogs(core, config, { tell, offer }) {
  const bus = config.getMessageBus();
  // Each of its own subagents has a scheduler.
  const waiting = new Map();
  let shown;

  bus.subscribe(core.MessageBusType.TOOL_CALLS_UPDATE, ({ schedulerId, toolCalls }) => {
    const asking = toolCalls.find((call) => call.status === "awaiting_approval");
    if (asking) waiting.set(schedulerId, asking);
    else waiting.delete(schedulerId);
    const [call] = waiting.values();
    if (call?.correlationId === shown?.id) return;
    shown?.over.abort();
    if (shown) tell("unblocked");
    shown = call && { id: call.correlationId, over: new AbortController() };
    if (!call) return;
    const { name: tool, args: input } = call.request;
    const reason = question(tool, input);
    if (NEED_MORE_THAN_A_YES.includes(tool)) tell("blocked", { reason });
    else offer({ reason, tool, input }, shown.over.signal, (given) => answer(call, given));
  });

  function answer({ correlationId, confirmationDetails }, { allowed, reason }) {
    // A plain no would end the turn. An error goes to the model, with its words.
    if (!allowed) confirmationDetails.onConfirm = () => Promise.reject(new Error(reason));
    const { ProceedOnce, Cancel } = core.ToolConfirmationOutcome;
    const type = core.MessageBusType.TOOL_CONFIRMATION_RESPONSE;
    bus.publish({ type, correlationId, confirmed: allowed, outcome: allowed ? ProceedOnce : Cancel });
  }
}

function question(tool, input) {
  if (tool === "ask_user") return input.questions.map((each) => each.question).join(" ");
  if (tool === "run_shell_command") return questionAbout(input.command);
  return input.file_path ? `Allow ${tool}: ${input.file_path}?` : `Allow ${tool}?`;
}
