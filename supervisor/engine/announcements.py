"""Raises an alert for an event. One for a lasting state belongs in `alerts/causes.py` instead."""

from ...recovery.journal import now
from ..model.alerts import Alert, AlertKind
from ..model.plans import Plan
from ..model.runs import Run
from ..model.steps import Step
from .store import Store


def announce(
    store: Store,
    cause: str,
    kind: AlertKind,
    about: Run | Step | Plan | None,
    message: str,
    next: str | None = None,
) -> None:
    """Once for each `cause`. It is shown until the operator has seen it, or it is withdrawn.

    Call this in the transaction that stores the event, so that a crash cannot part the two.
    """
    if cause in store.alerts:
        return
    match about:
        case Run(plan=str(plan), step=str(step)) | Step(plan=plan, name=step):
            title, run = f"{plan}/{step}", None
        case Run():
            title, plan, step, run = about.name, None, None, about.id
        case Plan():
            title, plan, step, run = about.name, about.name, None, None
        case None:
            title, plan, step, run = kind, None, None, None
    alert = Alert(
        id=cause,
        kind=kind,
        title=title,
        message=message,
        next=next,
        raised=now(),
        repo=about and about.repo,
        plan=plan,
        step=step,
        run=run,
        news=True,
        announced=True,
    )
    store.put_alert(alert)


def withdraw(store: Store, cause: str) -> None:
    """It is no longer true. The same cause may then be announced again."""
    if cause in store.alerts:
        store.remove_alert(cause)
