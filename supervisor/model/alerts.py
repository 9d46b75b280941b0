"""What is stored about an alert, and which of a subject's alerts is shown."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from .permissions import Permission

AlertKind = Literal["question", "approval", "failure", "residue", "budget", "limit", "unread"]
"""The most urgent first."""
KINDS: tuple[AlertKind, ...] = get_args(AlertKind)

MOST_UNREAD = 20
"""Of the results of closed runs in one repository. Older ones raise no alert."""


class Alert(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    """Names its cause. For as long as that lasts, it is sent only once."""
    kind: AlertKind
    title: str
    message: str
    next: str | None
    raised: datetime
    repo: str | None = None
    plan: str | None = None
    step: str | None = None
    run: str | None = None
    permission: Permission | None = None
    news: bool = False
    """It is over once it has been seen. Any other lasts as long as its cause."""
    announced: bool = False
    """It tells of an event. Any other follows from how its subject stands."""
    apart: bool = False
    """It is neither a cause nor a consequence of its subject's other alerts."""
    lapsed: bool = False
    """Its cause has gone but may return. It is kept for its marks, and is not shown."""
    budget: str | None = None
    """Names the spent budget that it comes from, and is the id of that budget's announcement."""
    seen: bool = False
    told: bool = False
    """It has been handed to the receivers, or passed over. This is stored before it is sent."""
    printed: str | None = None
    """The id of its request for permission, once a command has shown that to the operator."""

    @property
    def cause(self) -> str:
        """Of the alerts that have the same, only one is sent."""
        return self.budget or self.id

    @property
    def subject(self) -> tuple[str | None, ...]:
        """A step stands for its run too."""
        return (self.plan, self.step) if self.plan else (self.run,)


def shown(alerts: Iterable[Alert]) -> list[Alert]:
    """The most urgent first. It speaks for those of its subject that tell of the same matter."""
    found: dict[object, Alert] = {}
    for alert in sorted(alerts, key=lambda each: (KINDS.index(each.kind), each.raised)):
        if not (alert.seen or alert.lapsed):
            stands_alone = alert.announced or alert.apart or not any(alert.subject)
            found.setdefault(alert.id if stands_alone else alert.subject, alert)
    return list(found.values())
