"""Finds what the supervisor's alerts are about, among what the cockpit shows."""

from collections.abc import Set
from enum import IntEnum

from ...supervisor.api.views import AlertView, PullRequestView, RunView
from ...supervisor.model.plans import Together
from ...supervisor.model.runs import Outcome, RunState
from .overview import Key, Overview, Subject


class Urgency(IntEnum):
    QUESTION = 0
    APPROVAL = 1
    FAILURE = 2
    RESIDUE = 3
    BUDGET = 4
    LIMIT = 5
    UNREAD = 6

    @property
    def kind(self) -> str:
        """As the configuration names it."""
        return self.name.lower()


def fails_together(test: Together | None) -> bool:
    return bool(test and test.state == "failed")


def has_error(run: RunView) -> bool:
    """Its turn failed, and it waits to be told what to do."""
    return run.state is RunState.IDLE and run.outcome is Outcome.FAILED and not run.waits_for_reset


def pull_request(subject: Subject) -> PullRequestView | None:
    """That of a plan's own row, or of a lone worker's latest run."""
    plan, step, run = subject
    if plan:
        return None if step else plan.view.pull_request
    return run.pull_request if run and not run.successor else None


def key_of(alert: AlertView) -> Key | None:
    if alert.plan:
        return Key("step", alert.step, alert.plan) if alert.step else Key("plan", alert.plan)
    return Key("run", alert.run) if alert.run else None


def by_subject(overview: Overview, seen: Set[str]) -> dict[Key, Urgency]:
    """`seen` are those that the supervisor may not yet know to be over."""
    found: dict[Key, Urgency] = {}
    for alert in overview.alerts:
        if alert.id not in seen and (key := key_of(alert)) and overview.subject(key).name:
            found.setdefault(key, Urgency[alert.kind.upper()])
    return found
