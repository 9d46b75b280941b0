"""Operations on what needs the operator."""

from typing import Annotated

from .. import views
from ..declaration import Callers, Operation, flag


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
