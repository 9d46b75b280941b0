"""Works out what no hook reports: Esc, an answered dialog, and a queued prompt's turn."""

from datetime import UTC, datetime
from pathlib import Path

from ....recovery.contacts import Contact
from ...model.runs import Outcome, RunState
from ...model.signals import Blocked, Result, Signal, Unblocked, Working
from . import transcript
from .status import Status

# Seconds for which a status must stand before it counts.
_TO_FLUSH = 0.5
_TO_ASK = 3
"""The hook that knows a dialog's question has had its chance."""
_TO_REPORT = 10
"""So has the hook that ends a turn."""
_TO_GIVE_UP = 300
"""A command in the background may be a server, which never ends."""


def unsignalled(contact: Contact, state: RunState, status: Status, now: float) -> Signal | None:
    if status.conversation != contact.conversation or not contact.transcript:
        return None
    file = Path(contact.transcript)
    prompted = float(contact.channel.get("prompted", 0))
    age = now - max(status.since, prompted)
    match state:
        case RunState.BLOCKED if status.doing != "waiting":
            return Unblocked()
        case RunState.WORKING if status.doing == "waiting" and age > _TO_ASK and contact.run:
            return Blocked(reason=status.waiting_for)
        # A message that is held for approval, say. A menu that the operator opened is no news.
        case RunState.IDLE if status.waiting_for == "permission prompt" and age > _TO_ASK:
            return Blocked(reason=status.waiting_for) if contact.run else None
        case RunState.WORKING if status.resting and prompted and age > _TO_FLUSH:
            return _ended(
                file, prompted, age, _TO_GIVE_UP if status.doing == "shell" else _TO_REPORT
            )
        case RunState.IDLE if status.doing == "busy" and age > _TO_FLUSH and contact.run:
            prompt = transcript.queued_prompt(file)
            return None if prompt is None else Working(prompt=prompt)
        case _:
            return None


def _ended(file: Path, prompted: float, age: float, patience: float) -> Result | None:
    # A reply is stamped when it begins, which is after the prompt's hook has returned.
    last = transcript.ending(file, datetime.fromtimestamp(prompted, UTC))
    if not (last and last.outcome):
        return Result(outcome=Outcome.ABORTED)
    return Result(text=last.text, outcome=last.outcome) if age > patience else None
