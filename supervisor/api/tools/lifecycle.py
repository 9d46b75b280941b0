"""The lifecycle's tools that take as text what their commands take as a file."""

from typing import Annotated, Any

from msgspec import Meta

from ...model.lifecycle import STAGES
from .. import operations, views
from ..declaration import Callers, Operation


class LifecycleBegin(operations.LifecycleChoices, frozen=True):
    """Start a governed lifecycle from the clean HEAD. Only the user can approve its plan."""

    command = "tool lifecycle start"
    internal = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    constraints: Annotated[str | None, Meta(description="YAML that the user has chosen.")] = None


class LifecycleDecisions(Operation[views.Recorded], frozen=True):
    """Record a decision for each skill that step_show lists, in that order, before any evidence."""

    command = "tool lifecycle activate"
    internal = True
    repeatable = True
    tool_for = (Callers.WORKER,)
    stages = STAGES
    decisions: Annotated[
        list[dict[str, Any]],
        Meta(
            description="Each has name, category (applicable, deferred, not_applicable or "
            "blocked), matched_criteria and evidence (lists of texts), and rationale. An "
            "applicable one has a rank, from 1, and a deferred one a condition."
        ),
    ]


class LifecycleText(Operation[views.Recorded], frozen=True):
    """Hand in the stage's definition, plan or review. It is written once."""

    command = "tool lifecycle submit"
    internal = True
    repeatable = True
    tool_for = (Callers.WORKER,)
    stages = ("define", "plan", "review")
    content: Annotated[str, Meta(description="The whole text.")]
    verify: operations.Commands = None
    decision: operations.Decision = None
