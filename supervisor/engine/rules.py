"""What a template or a pack adds to the plan that it is compiled to. A plain plan adds nothing."""

from collections.abc import Callable
from typing import Literal

from ..model.plans import Plan
from ..model.steps import Step

Change = Literal[
    "edited",
    "set by hand",
    "done by hand",
    "approved",
    "reopened",
    "refreshed",
    "landed",
    "blocked without a note",
]


class Rules:
    """A subclass for each `Plan.kind` is given to the engine in `daemon/reconcilers.py`."""

    commits_flow = True
    """Its steps end with clean worktrees, whose commits are pinned and passed on."""

    def task(self, step: Step) -> str:
        """What its agent's prompt begins with."""
        return step.spec.text

    async def prepare(self, step: Step, overtaken: Callable[[], bool]) -> None:
        """Before its workspace is. Safe to repeat."""

    def read(self, step: Step) -> None:
        """Its own agent has asked to be shown it."""

    async def checked(self, step: Step) -> Step:
        """A step that says done, with its handoff: as it is to be pinned, or `Refused`."""
        return step

    def moved(self, was: Step, step: Step) -> None:
        """Within the transaction that changes a step's status, before its dependents are told."""

    def check(self, plan: Plan, step: Step | None, change: Change) -> None:
        """Raises `Refused` for a change that is open to a plain plan, but not to this one."""
