"""What a template or a pack adds to the plan that it is compiled to. A plain plan adds nothing."""

from typing import Literal

from ..engine import Engine
from .records import Plan, Step

Change = Literal[
    "edited",
    "set by hand",
    "done by hand",
    "approved",
    "reopened",
    "landed",
    "blocked without a note",
]


class Rules:
    commits_flow = True
    """Its steps end with clean worktrees, whose commits are pinned and passed on."""

    def task(self, engine: Engine, step: Step) -> str:
        """What its agent's prompt begins with."""
        return step.spec.text

    async def prepare(self, engine: Engine, step: Step) -> None:
        """Before its workspace is. Safe to repeat."""

    def read(self, engine: Engine, step: Step) -> None:
        """Its own agent has asked to be shown it."""

    async def checked(self, engine: Engine, step: Step) -> Step:
        """A step that says done, with its handoff: as it is to be pinned, or `Refused`."""
        return step

    def moved(self, engine: Engine, was: Step, step: Step) -> None:
        """Within the transaction that changes a step's status, before its dependents are told."""

    def check(self, engine: Engine, plan: Plan, step: Step | None, change: Change) -> None:
        """Raises `Refused` for a change that is open to a plain plan, but not to this one."""


RULES: dict[str | None, Rules] = {None: Rules()}
"""By `Plan.kind`. Each compiler registers its own."""


def of(engine: Engine, step: Step) -> Rules:
    return RULES[engine.store.plans[step.plan].kind]


def check(engine: Engine, about: Plan | Step, change: Change) -> None:
    plan, step = (
        (about, None) if isinstance(about, Plan) else (engine.store.plans[about.plan], about)
    )
    RULES[plan.kind].check(engine, plan, step, change)
