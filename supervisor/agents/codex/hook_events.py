"""Turns the hooks' events of a Codex that the user started into signals. A run needs no hooks."""

from ...model.runs import Outcome
from ...model.signals import Left, Ready, Result, Signal, Working
from ..events import Event


def hear(event: Event) -> Signal | None:
    data = event.data
    # Codex's own subagents fire hooks in their parent's name, and a passing thread has no file.
    if data.get("agent_id") or not data.get("transcript_path"):
        return None
    conversation = data["session_id"]
    match data["hook_event_name"]:
        case "SessionStart":
            event.renew(conversation, data["transcript_path"], {"home": event.folder})
            return Ready(conversation=conversation)
        case "UserPromptSubmit":
            return Working(conversation=conversation)
        case "Stop":
            return Result(conversation=conversation)
        case "Interrupt":
            return Result(conversation=conversation, outcome=Outcome.ABORTED)
        case "SessionEnd":
            event.leave(conversation)
            return Left(conversation=conversation)
        case _:
            return None
