"""The tools for plans that have no command of the same shape."""

from typing import Annotated, Any

from msgspec import Meta, field
from msgspec.structs import replace

from .. import views
from ..declaration import Callers, Operation

_TEXT_SHOWN = 300

Text = str | None
Step = Annotated[str, Meta(description="As PLAN/STEP.")]


def briefly(plan: views.PlanView) -> views.PlanView:
    """So that it fits an agent's context. `step_show` has each step whole."""

    def brief(step: views.StepView) -> views.StepView:
        proofs = tuple(
            replace(proof, output=proof.output[-_TEXT_SHOWN:]) for proof in step.evidence
        )
        handoff = step.handoff and replace(step.handoff, evidence=())
        return replace(
            step,
            text=step.text[:_TEXT_SHOWN],
            log=(),
            attempts=(),
            evidence=proofs,
            handoff=handoff,
        )

    return replace(plan, steps=list(map(brief, plan.steps)))


class PlanCreate(Operation[views.PlanView], frozen=True):
    """Create a plan that you coordinate, whole or not at all. A second call adds to it.

    Each step starts as soon as its blockers are done, in its own worktree with all their commits
    merged in. A <plan_message> wakes you when a step fails or asks, and when the plan is done.
    """

    command = "tool plan create"
    internal = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    steps: Annotated[
        list[dict[str, Any]] | None,
        Meta(
            description="Each has a short `name` such as 2a-api, and one of `prompt` (for an "
            "agent), `run` (a script), `goal` (for a sub-coordinator), `gate: human` and `text` "
            "(for anybody to claim). Optional: needs, touches, verify, retries, guard, checkin, "
            "review (a profile), rounds, candidates (a number or profiles), pick, "
            "budget ({usd, tokens}), "
            "timeout, sandbox, host, on_conflict, workspace, "
            "project, archetype, profile, agent, model, title."
        ),
    ] = None
    nodes: Annotated[
        list[dict[str, Any]] | None,
        Meta(description="Instead of steps: {name, prompt}, or {name, kind: subcoord, goal}."),
    ] = None
    edges: Annotated[list[dict[str, Any]] | None, Meta(description="Each {blocked, blocker}.")] = (
        None
    )
    name: Annotated[
        Text,
        Meta(
            description="Another name than your plan's begins a new one. With the name of "
            "somebody else's plan, you may add `text` steps to that."
        ),
    ] = None
    orchestrator: Annotated[Text, Meta(description="The same as name.")] = None
    cwd: Annotated[Text, Meta(description="A folder in its repository; by default, yours.")] = None
    base: Annotated[Text, Meta(description="Where it starts; by default, your branch.")] = None
    parallel: Annotated[int | None, Meta(description="How many steps may work at once.")] = None
    verify: Annotated[
        list[str] | None, Meta(description="Commands that all the work must pass together.")
    ] = None
    profile: Annotated[Text, Meta(description="For the steps that name none.")] = None
    agent: Annotated[Text, Meta(description="For the steps that name none.")] = None
    model: Annotated[Text, Meta(description="For the steps that name none.")] = None


class PlanOverview(Operation[dict[str, Any]], frozen=True):
    """Show a plan and its steps. Without a name: your own, or else every plan here."""

    command = "tool plan status"
    internal = True
    repeatable = True
    tool_for = (Callers.PARENT,)
    plan: Annotated[Text, Meta(description="A plan's name.")] = None


class RefreshPlan(Operation[views.PlanView], frozen=True):
    """Bring the steps that are built on older work up to date, as after you have reopened one.

    Each gets the new commits merged and its `verify` run. Its agent is called back only for a
    conflict or a failure, and a script runs again. You can call this while the reopened step works.
    """

    command = "tool plan refresh"
    internal = True
    repeatable = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    plan: Annotated[Text, Meta(description="A plan's name; by default, your own.")] = None
    base: Annotated[bool, Meta(description="Take in the base's new commits too.")] = False


class PlanClaim(Operation[views.StepView], frozen=True):
    """Take a ready `text` step, so that nobody else can. End with plan_close or step_release.

    Give each of its commits the trailer `Heeler-Step: PLAN/STEP`, unless you ask for a worktree.
    """

    command = "tool plan claim"
    internal = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    step: Step
    holder: Annotated[Text, Meta(description="Your name on the board.")] = field(
        default=None, name="as"
    )
    text: Annotated[Text, Meta(description="What you take the step to be.")] = None
    worktree: Annotated[bool, Meta(description="Make it one, with its blockers' commits.")] = False


class PlanClose(Operation[views.StepView], frozen=True):
    """Close a step that you have claimed, which opens whatever waits for it. Commit first."""

    command = "tool plan close"
    internal = True
    repeatable = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    step: Annotated[Text, Meta(description="As PLAN/STEP; by default, the one you hold.")] = None
    summary: Annotated[str, Meta(description="What the next steps should know.")] = ""
    metadata: Annotated[dict[str, Any] | None, Meta(description="An object for them.")] = None
