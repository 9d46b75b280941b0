"""What a key can do to a step or a plan, on any screen that selects them."""

from ..supervisor.api import operations
from ..supervisor.plans.states import PlanState, StepStatus
from .keymap import Action
from .viewpoint import Viewpoint

_NO_STEP = "Select a step first."


def needs_plan(view: Viewpoint) -> str | None:
    return None if view.subject.plan else "Select a plan or one of its steps."


def _needs_step(view: Viewpoint) -> str | None:
    return None if view.subject.step else _NO_STEP


def _needs_open_plan(view: Viewpoint) -> str | None:
    if (plan := view.subject.plan) and plan.view.state is PlanState.ABANDONED:
        return f"{plan.view.name} is abandoned."
    return needs_plan(view)


def _needs_changeable(view: Viewpoint) -> str | None:
    if (step := view.subject.step) is None:
        return _NO_STEP
    if step.status.unstarted or step.status.mendable:
        return None
    return f"{step.name} is {step.status}, so it is too late to change it."


def _needs_editable(view: Viewpoint) -> str | None:
    # A lifecycle's gate stands for its plan, which may be replaced even after approval.
    anytime = (step := view.subject.step) and (step.phase == "claimed" or step.digest)
    return None if anytime else _needs_changeable(view)


def _needs_blocker(view: Viewpoint) -> str | None:
    if (step := view.subject.step) and not step.needs:
        return f"{step.name} waits for nothing."
    return _needs_changeable(view)


def _needs_blocked(view: Viewpoint) -> str | None:
    if (step := view.subject.step) and step.status is not StepStatus.BLOCKED:
        return f"{step.name} is {step.status}, not blocked."
    return _needs_step(view)


def _needs_holder(view: Viewpoint) -> str | None:
    if (step := view.subject.step) and not step.holder:
        return f"Nobody holds {step.name}."
    return _needs_step(view)


def _needs_work(view: Viewpoint) -> str | None:
    plan, _, run = view.subject
    if plan:
        finished = plan.statuses[StepStatus.DONE] + plan.statuses[StepStatus.VERIFIED]
        return None if finished else f"No step of {plan.view.name} is done yet."
    return None if run and run.branch else "Select a plan, or a run that has a branch."


def _on_plan(view: Viewpoint) -> bool:
    return not view.subject.step


def _is_done(view: Viewpoint) -> bool:
    return bool((plan := view.subject.plan) and plan.view.state is PlanState.DONE)


def _is_under_way(view: Viewpoint) -> bool:
    return _on_plan(view) and not _is_done(view)


def _is_claimed(view: Viewpoint) -> bool:
    return bool((step := view.subject.step) and step.kind == "text")


def needs_selection(view: Viewpoint) -> str | None:
    return None if view.subject.name else "Select a plan, a step or a run first."


DIFF = Action("diff", ("d",), "Review its changes, committed or not.", needs_selection, "diff")

STEPS: tuple[Action[Viewpoint], ...] = (
    Action(
        "unblock", ("u",), operations.StepUnblock.headline(), _needs_blocked, "unblock", leads=True
    ),
    Action("edit", ("e",), operations.StepUpdate.headline(), _needs_editable, "edit"),
    Action("add_step", ("+",), "Add a step to the plan.", _needs_open_plan, "add step"),
    Action("set_status", ("s",), operations.StepSet.headline(), _needs_step, "status", _is_claimed),
    Action(
        "release", ("b",), operations.StepRelease.headline(), _needs_holder, "release", _is_claimed
    ),
    Action("link", ("w",), operations.StepLink.headline(), _needs_changeable),
    Action("unlink", ("W",), "Stop a step from waiting for a blocker.", _needs_blocker),
)

STARTS: tuple[Action[Viewpoint], ...] = (
    Action("new_plan_file", (), "Run the steps in a YAML or JSON file."),
    Action("new_empty_plan", (), "Create a plan, and add its steps here."),
    Action("new_workflow", (), "Start a template, with its params and roles."),
    Action("new_lifecycle", (), "Take a goal to delivery, by a plan that you approve."),
)

PLANS: tuple[Action[Viewpoint], ...] = (
    Action("new", ("N",), "Start a plan, a workflow or a lifecycle."),
    *STARTS,
    Action(
        "land",
        ("L",),
        "Land a plan's or a lone worker's work.",
        _needs_work,
        "land",
        _is_done,
        leads=True,
    ),
    Action(
        "pause", ("p",), "Pause the plan, or resume it.", _needs_open_plan, "pause", _is_under_way
    ),
    Action("check", ("C",), "Check the plan against git.", needs_plan, "check", _on_plan),
    Action("copy_call", ("y",), "Copy the tool call that shows an agent the plan.", needs_plan),
    Action("send_to_agent", ("S",), "Send the plan to an agent.", needs_plan),
    Action("abandon", ("X",), operations.PlanAbandon.headline(), _needs_open_plan),
    Action("remove", ("D",), operations.PlanRemove.headline(), needs_plan),
)
