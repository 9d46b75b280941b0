"""Operations on what needs the operator."""

from typing import Annotated

from ...model.permissions import Decision
from .. import views
from ..declaration import Callers, Operation, argument, flag, option
from .arguments import RunRef


class Alerts(Operation[views.AlertList], frozen=True):
    """List what needs you in all your repositories, the most urgent first."""

    command = "alerts"
    callers = Callers.OPERATOR
    repeatable = True
    count: Annotated[
        bool, flag("Print only their number. This never starts the supervisor or waits for it.")
    ] = False
    clear: Annotated[
        bool, flag("First mark the news as seen, such as results and finished plans.")
    ] = False


class AnswerRequest(Operation[views.Answered], frozen=True):
    """Allow or deny an agent's request to use a tool. Refused if that has gone or changed."""

    command = "answer"
    callers = Callers.APPROVER
    run: RunRef
    decision: Annotated[Decision, argument("DECISION", "allow or deny.")]
    note: Annotated[str, option("TEXT", "For the journal. With deny, the agent is told it.")] = ""
    request: Annotated[str | None, option("ID", "Answer only this one, as its alert names it.")] = (
        None
    )


class Dismiss(Operation[views.Acknowledged], frozen=True):
    """Note that the operator has seen these alerts."""

    command = "dismiss"
    callers = Callers.OPERATOR
    internal = True
    repeatable = True
    ids: tuple[str, ...]


class Attend(Operation[views.Absence], frozen=True):
    """Say what has happened since a cockpit was last open. One is open until this call ends."""

    command = "attend"
    callers = Callers.OPERATOR
    internal = True
    repeatable = True
    everywhere: bool = False
