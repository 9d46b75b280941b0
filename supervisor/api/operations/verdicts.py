"""Operations that judge work."""

from typing import Annotated, Literal

from .. import views
from ..declaration import Callers, Operation, argument, option
from .arguments import OwnStep, StepRef


class StepVerdict(Operation[views.StepView], frozen=True):
    """Accept or reject the work of a step that is under review. Its author cannot.

    The operator may speak for the reviewer, and may accept a step that its review has blocked.
    """

    command = "step verdict"
    tool_for = (Callers.REVIEWER,)
    verdict: Annotated[Literal["accept", "reject"], argument("VERDICT", "accept or reject.")]
    step: OwnStep = None
    note: Annotated[str, option("TEXT", "Why. For a rejection, what its author must change.")] = ""


class Pick(Operation[views.StepView], frozen=True):
    """Keep one of a step's candidates, and drop the others. Their branches stay.

    Only the operator may, or the judge that the step names.
    """

    command = "pick"
    tool_for = (Callers.JUDGE,)
    repeatable = True
    candidate: Annotated[str, argument("CANDIDATE", "Such as PLAN/STEP-2.")]
    note: Annotated[str, option("TEXT", "Why.")] = ""


class Compare(Operation[views.Comparison], frozen=True):
    """Compare a step's candidates: their checks, size of change, time and cost.

    Given two of them, it adds the diff from the one to the other. Given one, its own changes.
    """

    command = "compare"
    repeatable = True
    step: StepRef
    first: Annotated[str | None, argument("ONE", "A candidate, by its name or its number.")] = None
    second: Annotated[str | None, argument("OTHER", "Another.")] = None
