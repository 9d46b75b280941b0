"""Operations on the governed lifecycle."""

from typing import Annotated, Any, Literal

from .. import views
from ..declaration import Callers, Operation, Upload, argument, option
from .arguments import PlanRef, SandboxFlag

Commands = Annotated[list[str] | None, option("CMD", "A command that verifies the plan.")]
Decision = Annotated[
    Literal["accepted", "rejected"] | None, option("WORD", "For a review: accepted or rejected.")
]


class LifecycleChoices(Operation[views.LifecycleView], frozen=True):
    goal: Annotated[str | None, option("TEXT", "What is to be achieved.")] = None
    id: Annotated[str | None, option("ID", "Its plan's name. The same id again resumes it.")] = None
    pack: Annotated[str, option("NAME|FILE", "The skills of its stages.")] = "heeler"
    profile: Annotated[str | None, option("P", "The profile of every stage.")] = None
    profiles: Annotated[dict[str, Any] | None, option("JSON", "A profile for each stage.")] = None
    constraints_skill: Annotated[str | None, option("NAME", "A skill with the constraints.")] = None
    constraints_skill_digest: Annotated[str | None, option("D", "That skill's digest.")] = None


class LifecycleStart(LifecycleChoices, frozen=True):
    """Start a governed lifecycle from the clean HEAD, or create nothing."""

    command = "lifecycle start"
    callers = Callers.OWNER
    constraints: Annotated[Upload | None, option("F", "A file of constraints.")] = None
    sandbox: SandboxFlag = False


class LifecycleStatus(Operation[views.LifecycleView], frozen=True):
    """Show a lifecycle, with the plan to approve and its digest, or its delivery."""

    command = "lifecycle status"
    tool_for = (Callers.PARENT,)
    repeatable = True
    plan: PlanRef


class LifecycleApprove(Operation[views.LifecycleView], frozen=True):
    """Approve one exact plan, with its commands and constraints. With no digest, it asks."""

    command = "lifecycle approve"
    callers = Callers.APPROVER
    repeatable = True
    plan: PlanRef
    digest: Annotated[str | None, option("D", "As `lifecycle status` shows it.")] = None


class LifecyclePacks(Operation[views.PackList], frozen=True):
    """List the packs, with each stage's skills and any that they lack here."""

    command = "lifecycle packs"
    tool_for = (Callers.PARENT,)
    repeatable = True


class LifecycleReplacePlan(Operation[views.LifecycleView], frozen=True):
    """Begin a new revision with this plan, which voids the approval. The old worktree stays."""

    command = "lifecycle replace-plan"
    callers = Callers.APPROVER
    repeatable = True
    plan: PlanRef
    file: Annotated[Upload, argument("FILE", "The plan's text.")]
    verify: Annotated[list[str] | None, option("CMD", "Instead of the last plan's commands.")] = (
        None
    )


class LifecycleReplaceConstraints(Operation[views.LifecycleView], frozen=True):
    """Begin again at define with these constraints, which voids the approval."""

    command = "lifecycle replace-constraints"
    callers = Callers.APPROVER
    repeatable = True
    plan: PlanRef
    file: Annotated[Upload, argument("FILE", "The constraints.")]


class LifecycleActivate(Operation[views.Recorded], frozen=True):
    """In a stage: record a decision for each skill that `step show` lists."""

    command = "lifecycle activate"
    repeatable = True
    file: Annotated[Upload, option("F", 'JSON, as {"decisions": […]}.')]


class LifecycleSubmit(Operation[views.Recorded], frozen=True):
    """In define, plan or review: hand in the stage's text. It is written once."""

    command = "lifecycle submit"
    repeatable = True
    file: Annotated[Upload, option("F", "The whole text.")]
    verify: Commands = None
    decision: Decision = None


class LifecycleCapture(Operation[views.Recorded], frozen=True):
    """In implement: freeze the changes. Any later edit blocks the lifecycle."""

    command = "lifecycle capture"
    tool_for = (Callers.WORKER,)
    stages = ("implement",)
    repeatable = True


class LifecycleVerify(Operation[views.Recorded], frozen=True):
    """In verify: have Heeler run every approved command. If the call times out, repeat it."""

    command = "lifecycle verify"
    tool_for = (Callers.WORKER,)
    stages = ("verify",)
    repeatable = True


class LifecycleDeliver(Operation[dict[str, Any]], frozen=True):
    """In deliver: report the captured paths, the patch and the worktree. Nothing is committed."""

    command = "lifecycle deliver"
    tool_for = (Callers.WORKER,)
    stages = ("deliver",)
    repeatable = True
