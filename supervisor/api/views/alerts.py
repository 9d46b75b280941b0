"""The answers about alerts."""

from datetime import datetime
from typing import Self

from ...model.alerts import Alert, AlertKind
from ...model.permissions import Decision, Permission
from ...model.spending import Spend
from .general import View


class AlertView(View, frozen=True, kw_only=True):
    id: str
    kind: AlertKind
    title: str
    """The step, run or plan that it is about."""
    message: str
    next: str | None
    """The command that deals with it."""
    raised: datetime
    repo: str | None = None
    plan: str | None = None
    step: str | None = None
    run: str | None = None
    permission: Permission | None = None
    news: bool = False
    """It is over once it has been seen. Any other lasts as long as its cause."""
    announced: bool = False
    """It tells of an event, and not of how its subject stands."""

    @classmethod
    def of(cls, alert: Alert) -> Self:
        return cls(**{name: getattr(alert, name) for name in cls.__struct_fields__})


class AlertList(View, frozen=True, kw_only=True):
    alerts: list[AlertView]
    """The most urgent first."""


class Answered(View, frozen=True, kw_only=True):
    run: str
    decision: Decision
    permission: Permission


class Absence(View, frozen=True, kw_only=True):
    """Each list names steps and lone runs, the latest or the most urgent first."""

    since: datetime | None
    """When a cockpit was last open, if one ever was."""
    eventful: bool
    """Something has happened since then."""
    finished: list[str]
    failed: list[str]
    waiting: list[str]
    spent: Spend
