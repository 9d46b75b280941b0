"""The actions that refresh a plan's stale steps, with or without its moved base."""

from ...supervisor.api import operations
from ...supervisor.api.views import PlanView
from ..dialogs.dialog import Question
from ..keymap import Action
from ..screen import MainScreen
from .plans import needs_open_plan


def _is_stale(screen: MainScreen) -> bool:
    plan = screen.subject.plan
    steps = plan.view.steps if plan and not plan.view.refreshing else ()
    return any(step.stale and step.status.satisfied for step in steps)


def _ask(screen: MainScreen, name: str, *, base: bool) -> None:
    def answered(plan: PlanView) -> None:
        screen.say(" ".join(plan.warnings) or f"Refreshing {plan.name}.")

    screen.connection.call(operations.PlanRefresh(name, base), answered, screen.refused)


def refresh(screen: MainScreen) -> None:
    if plan := screen.subject.plan:
        _ask(screen, plan.view.name, base=False)


def refresh_base(screen: MainScreen) -> None:
    if plan := screen.subject.plan:
        name, base = plan.view.name, plan.view.base or "its base"
        lines = [
            f"This merges the new commits of {base} into each step that lacks them.",
            "Their checks and scripts run again, and later gates need a new approval.",
        ]
        screen.ask(Question("Refresh", name, lines), lambda _: _ask(screen, name, base=True))


REFRESH = Action(
    "refresh_plan",
    ("U",),
    "Refresh the steps that are built on older work.",
    refresh,
    needs_open_plan,
    "refresh",
    _is_stale,
    yields=True,
)
REFRESH_BASE = Action(
    "refresh_base",
    ("B",),
    "Refresh the plan with its base's new commits.",
    refresh_base,
    needs_open_plan,
    yields=True,
)
