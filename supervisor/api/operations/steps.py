"""Operations on one step: doing it, editing it and writing to it."""

from typing import Annotated, Any, Literal

from msgspec import field

from ...model.steps import BlockKind
from .. import views
from ..declaration import Callers, Operation, argument, flag, option
from .arguments import Note, OwnStep, StepRef, Yes

Blocker = Annotated[str, argument("BLOCKER", "A step of the same plan.")]
_BOTH = (Callers.PARENT, Callers.WORKER)


class StepShow(Operation[views.StepView], frozen=True):
    """Show a step with its text, log, handoff and evidence."""

    command = "step show"
    tool_for = (*_BOTH, Callers.REVIEWER, Callers.JUDGE)
    repeatable = True
    step: OwnStep = None


class StepClaim(Operation[views.StepView], frozen=True):
    """Take a ready `text` step, so that nobody else can."""

    command = "step claim"
    callers = Callers.OWNER
    step: StepRef
    holder: Annotated[str | None, option("NAME", "Who holds it.")] = field(default=None, name="as")
    text: Annotated[str | None, option("TEXT", "What you take the step to be.")] = None
    worktree: Annotated[bool, flag("Make it a worktree, with its blockers' commits.")] = False
    owner_pid: Annotated[int | None, option("PID", "Release it when this process ends.")] = None


class StepDone(Operation[views.StepView], frozen=True):
    """Say that a step is done. Commit first: its worktree must be clean."""

    command = "step done"
    tool_for = (Callers.WORKER,)
    repeatable = True
    step: OwnStep = None
    summary: Annotated[str, option("TEXT", "What the next steps should know.")] = ""
    metadata: Annotated[dict[str, Any] | None, option("JSON", "An object for them.")] = None


class StepFail(Operation[views.StepView], frozen=True):
    """Give up on a step, which holds its dependents."""

    command = "step fail"
    tool_for = (Callers.WORKER,)
    step: OwnStep = None
    note: Note = ""


class StepBlock(Operation[views.StepView], frozen=True):
    """Say that a step is stuck until somebody acts."""

    command = "step block"
    tool_for = _BOTH
    step: OwnStep = None
    kind: Annotated[BlockKind, option("KIND", "What it is stuck on.")] = BlockKind.NEEDS_INPUT
    note: Note = ""


class StepUnblock(Operation[views.StepView], frozen=True):
    """Let a blocked step go on, in the same workspace and with its whole log.

    An agent may do so in a plan that it coordinates, or for a hold that it set itself.
    """

    command = "step unblock"
    callers = Callers.OWNER
    tool_for = (Callers.PARENT,)
    step: OwnStep = None
    note: Annotated[str, option("TEXT", "What has been decided or mended.")] = ""


class StepLog(Operation[views.StepView], frozen=True):
    """Add a line to a step's log. Without one, show the step."""

    command = "step log"
    tool_for = _BOTH
    step: OwnStep = None
    note: Annotated[str, option("TEXT", "What was done, and what should come next.")] = ""


class StepHeartbeat(Operation[views.Acknowledged], frozen=True):
    """Say that a long step is still being worked on."""

    command = "step heartbeat"
    tool_for = (Callers.WORKER,)
    repeatable = True
    step: OwnStep = None
    note: Annotated[str, option("TEXT", "What is going on.")] = ""


class StepRelease(Operation[views.StepView], frozen=True):
    """Take a step from whoever holds it, who is told, and make it ready again."""

    command = "step release"
    tool_for = (Callers.PARENT,)
    step: OwnStep = None
    note: Note = ""
    yes: Yes = False


class StepSpawn(Operation[views.StepView], frozen=True):
    """Start a worker as a step of your plan, which is made if you have none.

    Any number may work side by side, each in its own worktree. Each takes messages, and other
    steps can wait for it.
    """

    command = "step spawn"
    callers = Callers.OWNER
    tool_for = (Callers.PARENT,)
    task: Annotated[str, argument("TASK", "All that its agent is told.")]
    name: Annotated[str | None, option("N", "The step's name. By default, from the task.")] = None
    plan: Annotated[str | None, option("PLAN", "Add it to this plan instead.")] = None
    needs: Annotated[list[str] | None, option("BLOCKER", "A step that it waits for.")] = None
    touches: Annotated[list[str] | None, option("PATTERN", "Its file scope.")] = None
    verify: Annotated[list[str] | None, option("CMD", "What must pass once it is done.")] = None
    profile: Annotated[str | None, option("P", "Its profile.")] = None
    agent: Annotated[str | None, option("A", "Its agent.")] = None
    model: Annotated[str | None, option("M", "Its model.")] = None


class StepStop(Operation[views.StepView], frozen=True):
    """Stop a working step, with its checks, its reviewer and its sub-plan.

    It is left failed, with its work kept, and holds its dependents until you retry or cancel it.
    """

    command = "step stop"
    callers = Callers.OWNER
    tool_for = (Callers.PARENT,)
    repeatable = True
    step: StepRef
    note: Annotated[str, option("TEXT", "Why. Its next agent is told.")] = ""


class StepRetry(Operation[views.StepView], frozen=True):
    """Try a failed or blocked step again, on the same branch and worktree."""

    command = "step retry"
    callers = Callers.OWNER
    tool_for = (Callers.PARENT,)
    step: StepRef
    keep_environment: Annotated[
        bool, flag("Use the environment of the last attempt instead of yours.")
    ] = False


class StepUpdate(Operation[views.StepView], frozen=True):
    """Change a step that has not started, or that is failed or blocked.

    An empty value takes a key away. Whoever has claimed a step may change its text.
    """

    command = "step update"
    tool_for = (Callers.PARENT,)
    repeatable = True
    step: OwnStep = None
    prompt: Annotated[str | None, option("TEXT", "What its agent is told.")] = None
    run: Annotated[str | None, option("SCRIPT", "Its script.")] = None
    goal: Annotated[str | None, option("TEXT", "Its sub-coordinator's goal.")] = None
    text: Annotated[str | None, option("TEXT", "Its text, whatever its kind.")] = None
    title: Annotated[str | None, option("TEXT", "Its title.")] = None
    touches: Annotated[list[str] | None, option("PATTERN", "Its file scope.")] = None
    verify: Annotated[list[str] | None, option("CMD", "What must pass once it is done.")] = None
    guard: Annotated[list[str] | None, option("CMD", "What must pass before it starts.")] = None
    retries: Annotated[int | None, option("N", "How often a failed verify goes back.")] = None
    review: Annotated[str | None, option("P", "The profile that reviews it.")] = None
    rounds: Annotated[int | None, option("N", "How many verdicts that may give.")] = None
    timeout: Annotated[str | None, option("TIME", "As 90s, 20m or 2h.")] = None
    project: Annotated[str | None, option("DIR", "Its repository.")] = None
    workspace: Annotated[str | None, option("W", "worktree, scratch or dir:PATH.")] = None
    on_conflict: Annotated[str | None, option("HOW", "block or resolve.")] = None
    archetype: Annotated[str | None, option("NAME", "Its archetype.")] = None
    profile: Annotated[str | None, option("P", "Its profile.")] = None
    agent: Annotated[str | None, option("A", "Its agent.")] = None
    model: Annotated[str | None, option("M", "Its model.")] = None
    host: Annotated[str | None, option("H", "Its host, a label, local or any.")] = None
    sandbox: Annotated[
        Literal["true", "false"] | None, option("BOOL", "true, or from the operator, false.")
    ] = None


class StepLink(Operation[views.StepView], frozen=True):
    """Make a step wait for a blocker."""

    command = "step link"
    callers = Callers.OWNER
    tool_for = (Callers.PARENT,)
    repeatable = True
    step: StepRef
    blocker: Blocker


class StepUnlink(Operation[views.StepView], frozen=True):
    """Stop a step from waiting for a blocker. Doing it twice is harmless."""

    command = "step unlink"
    callers = Callers.OWNER
    tool_for = (Callers.PARENT,)
    repeatable = True
    step: StepRef
    blocker: Blocker


class StepCancel(Operation[views.StepView], frozen=True):
    """Drop a step that is unstarted, being prepared, failed or blocked.

    Its dependents wait for its blockers instead, and so stay held if one of those has failed.
    """

    command = "step cancel"
    callers = Callers.OWNER
    tool_for = (Callers.PARENT,)
    repeatable = True
    step: StepRef
    note: Note = ""


class StepSet(Operation[views.StepView], frozen=True):
    """Set a step's status by hand. Whoever holds it is told."""

    command = "step set"
    callers = Callers.APPROVER
    step: StepRef
    status: Annotated[
        str, argument("STATUS", "ready, working, blocked, failed, done, verified or dropped.")
    ]
    note: Note = ""
    yes: Yes = False


class MessageSend(Operation[views.Sent], frozen=True, kw_only=True):
    """Send a message to a step, or as a worker to your coordinator.

    It gives a step that has checked in its go-ahead, and reopens one that has ended.
    """

    command = "message send"
    tool_for = _BOTH
    step: Annotated[str | None, argument("STEP", "A worker leaves it out.")] = None
    text: Annotated[str, argument("TEXT", "Its body.")]
    summary: Annotated[str, option("TEXT", "One line. By default, the body's first.")] = ""


class MessageInbox(Operation[views.Inbox], frozen=True):
    """List the messages to you, and mark them read."""

    command = "message inbox"
    tool_for = _BOTH
    repeatable = True
    step: Annotated[str | None, argument("STEP", "Only look at those to and from this step.")] = (
        None
    )


class Approve(Operation[views.StepView], frozen=True):
    """Approve a gate, for the commits that have reached it."""

    command = "approve"
    callers = Callers.APPROVER
    step: StepRef
    note: Annotated[str, option("TEXT", "What the next steps should know.")] = ""


class Reject(Operation[views.StepView], frozen=True):
    """Reject a gate, which fails it and holds its dependents."""

    command = "reject"
    callers = Callers.APPROVER
    step: StepRef
    note: Annotated[str, option("TEXT", "Why.")] = ""
