"""Turns the events of Claude Code's hooks and status line into signals."""

import time
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ....recovery import contacts
from ...model.runs import Outcome, Run, Usage
from ...model.signals import Left, Ready, Result, Signal, Spent, Working
from .. import waiting_hooks
from ..events import Event, NotYet
from . import allowances, permissions, status, turn_end, usage

PARENT_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "SessionEnd")
RUN_EVENTS = (*PARENT_EVENTS, "PermissionRequest")

_SECONDS_TO_WRITE_AN_ERROR = 3


def hear(event: Event) -> Signal | None:
    data, run = event.data, event.run
    conversation = data["session_id"]
    match data.get("hook_event_name"):
        case "PermissionRequest":
            return permissions.hear(event, _status_file(event)) if run else None
        # Claude Code's own subagents fire hooks in their parent's name. Their dialogs hold it up.
        case _ if data.get("agent_id"):
            return None
        case "SessionStart":
            return _session_start(event)
        case "UserPromptSubmit":
            _renew(event, prompted=str(event.at))
            own = (prompt := data.get("prompt", "")).startswith(allowances.OWN_PROMPT)
            # A turn with a prompt that is not Heeler's is taken for the operator's.
            return Working(conversation=conversation, prompt="" if own else prompt)
        case "Stop":
            waiting_hooks.release(event)
            return None if run and _goes_on(event) else _result(event, Outcome.OK)
        case "StopFailure":
            return _failure(event)
        case "SessionEnd":
            event.leave(conversation)
            return Left(conversation=conversation)
        case _:
            return _status_line(event, run) if run else None


def _transcript(event: Event) -> Path:
    return Path(event.data["transcript_path"])


def _status_file(event: Event) -> Path:
    return status.file_in(Path(event.folder), event.inner_pid or event.pid)


def _renew(event: Event, **more: str) -> None:
    channel = {"socket": event.socket, "token": event.token, "status": str(_status_file(event))}
    event.renew(event.data["session_id"], str(_transcript(event)), channel | more)


def _session_start(event: Event) -> Ready | None:
    source = event.data["source"]
    # Compaction may come in the middle of a turn, and changes nothing about the contact.
    if source == "compact":
        return None
    if event.run and source in ("resume", "fork"):
        with usage.ledger(event.home.run_folder(event.run.id), needed=not event.final) as ledger:
            ledger.pass_over(_transcript(event), event.at)
    # /clear may follow Esc before Heeler has noticed that.
    _renew(event, **({"prompted": str(event.at)} if source == "clear" else {}))
    return Ready(conversation=event.data["session_id"], transcript=str(_transcript(event)))


def _goes_on(event: Event) -> bool:
    # What runs in the background wakes the model again when it ends.
    if event.data.get("background_tasks"):
        return True
    return turn_end.goes_on(event, _transcript(event), _status_file(event))


def _result(event: Event, outcome: Outcome) -> Result:
    data = event.data
    return Result(
        conversation=data["session_id"],
        text=data.get("last_assistant_message") or data.get("error", ""),
        outcome=outcome,
        usage=event.run and _spent(event, event.run),
    )


def _failure(event: Event) -> Result:
    refusal = None
    if event.run and event.data.get("error") == "rate_limit":
        # The transcript's line may be written after the hook has run.
        contact = contacts.read(contacts.path(event.home, event.data["session_id"]))
        prompted = float(contact.channel.get("prompted", 0)) if contact else 0
        since = datetime.fromtimestamp(min(prompted, event.at), UTC)
        refusal = allowances.refusal(_transcript(event), since)
        waits = event.at <= time.time() < event.at + _SECONDS_TO_WRITE_AN_ERROR
        if not refusal and waits and not event.final:
            raise NotYet
    result = _result(event, Outcome.FAILED)
    return replace(result, limited=refusal.limited, resets=refusal.resets) if refusal else result


def _status_line(event: Event, run: Run) -> Spent | None:
    spent = _spent(event, run, event.data["cost"]["total_cost_usd"])
    spent = None if spent in (run.usage, Usage()) else spent
    told = allowances.of_status_line(event.data)
    # An idle one repeats what it was last told, which must not pass for the latest word.
    told = () if told == run.allowances else told
    return Spent(usage=spent, allowances=told) if spent or told else None


def _spent(event: Event, run: Run, cost: float | None = None) -> Usage:
    with usage.ledger(event.home.run_folder(run.id), needed=False) as ledger:
        ledger.count_tokens(_transcript(event))
        if cost is not None:
            ledger.count_cost(_transcript(event), cost)
        return msgspec.convert(ledger.usage, Usage)
