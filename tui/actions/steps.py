"""The actions that change a step: add, edit, set, release, unblock, link and unlink."""

from collections.abc import Callable, Iterable

from ...supervisor.api import operations
from ...supervisor.api.views import LifecycleView, PlanView, StepView
from ...supervisor.model.steps import StepStatus
from ..dialogs.dialog import Question
from ..dialogs.palette import Item, Palette
from ..keymap import Action
from ..screen import MainScreen
from ..state.graph import members
from ..state.overview import step_key
from .plans import needs_open_plan

_NO_STEP = "Select a step first."


def _hosts(screen: MainScreen) -> list[str]:
    return choices.hosts if (choices := screen.shared.selection.overview.choices) else []


def _needs_step(screen: MainScreen) -> str | None:
    return None if screen.subject.step else _NO_STEP


def _needs_changeable(screen: MainScreen) -> str | None:
    if (step := screen.subject.step) is None:
        return _NO_STEP
    if step.status.unstarted or step.status.mendable:
        return None
    return f"{step.name} is {step.status}, so it is too late to change it."


def _is_claimed(screen: MainScreen) -> bool:
    return bool((step := screen.subject.step) and step.kind == "text")


def add(screen: MainScreen) -> None:
    from ..forms import steps

    plan, step, _ = screen.subject
    if plan is None:
        return
    known = set(plan.steps)

    def added(after: PlanView) -> None:
        for new in (each for each in after.steps if each.name not in known):
            screen.selection.want(step_key(new))
            screen.say(f"Added {new.name}.")
        screen.tell(*after.warnings)

    # On the board a step is for anybody to claim, and so starts no agent by itself.
    kind = "prompt" if screen.selection.only is None else "text"
    screen.ask(steps.add(plan, step, kind, screen.connection, _hosts(screen)), added)


ADD = Action("add_step", ("+",), "Add a step to the plan.", add, needs_open_plan, "add step")


def _needs_editable(screen: MainScreen) -> str | None:
    # A lifecycle's gate stands for its plan, which may be replaced even after approval.
    anytime = (step := screen.subject.step) and (step.phase == "claimed" or step.digest)
    return None if anytime else _needs_changeable(screen)


def edit(screen: MainScreen) -> None:
    from ..forms import proposal, steps

    def rewrite(cycle: LifecycleView) -> None:
        screen.say("")
        if screen.app.screen is screen and not screen.selection.typing:
            screen.ask(proposal.rewrite(cycle, screen.connection), replaced)

    def replaced(cycle: LifecycleView) -> None:
        screen.say(f"{cycle.name} is at revision {cycle.plan_revision}.")

    if (step := screen.subject.step) and step.digest:
        screen.connection.call(operations.LifecycleStatus(step.plan), rewrite, screen.refused)
    elif step:
        form = steps.edit(step, screen.connection, _hosts(screen))
        screen.ask(form, lambda _: screen.say(f"Saved {step.name}."))


EDIT = Action("edit", ("e",), operations.StepUpdate.headline(), edit, _needs_editable, "edit")


def set_status(screen: MainScreen) -> None:
    from ..forms import steps

    if step := screen.subject.step:
        form = steps.set_status(step, screen.connection)
        screen.ask(form, lambda now: screen.say(f"{now.name} is {now.status}."))


SET_STATUS = Action(
    "set_status",
    ("s",),
    operations.StepSet.headline(),
    set_status,
    _needs_step,
    "status",
    _is_claimed,
)


def _needs_holder(screen: MainScreen) -> str | None:
    if (step := screen.subject.step) and not step.holder:
        return f"Nobody holds {step.name}."
    return _needs_step(screen)


def release(screen: MainScreen) -> None:
    if step := screen.subject.step:
        operation = operations.StepRelease(step.address)
        screen.request(operation, f"Released {step.name}.", f"Release {step.address}")


RELEASE = Action(
    "release",
    ("b",),
    operations.StepRelease.headline(),
    release,
    _needs_holder,
    "release",
    _is_claimed,
)


def _needs_blocked(screen: MainScreen) -> str | None:
    if (step := screen.subject.step) and step.status is not StepStatus.BLOCKED:
        return f"{step.name} is {step.status}, not blocked."
    return step.reason if step and step.over_budget else _needs_step(screen)


def unblock(screen: MainScreen) -> None:
    if (step := screen.subject.step) is None:
        return

    def agreed(note: str) -> None:
        screen.request(operations.StepUnblock(step.address, note), f"Unblocked {step.name}.")

    lines = (step.reason or "").splitlines()[:6]
    screen.ask(Question("Unblock", step.address, lines, "What was decided or mended"), agreed)


UNBLOCK = Action(
    "unblock", ("u",), operations.StepUnblock.headline(), unblock, _needs_blocked, "unblock"
)


def link(screen: MainScreen) -> None:
    plan, step, _ = screen.subject
    if not (plan and step):
        return

    def chosen(name: str) -> None:
        screen.request(operations.StepLink(step.address, name), f"{step.name} waits for {name}.")

    graph = plan.graph
    later = {graph.names[at] for at in members(graph.downstream(graph.position[step.name]))}
    taken = later.union(step.needs)
    if others := [each for each in plan.view.steps if each.name not in taken]:
        _pick(screen, f"Make {step.name} wait for", others, chosen)
    else:
        screen.say(f"There is no other step that {step.name} could wait for.")


LINK = Action("link", ("w",), operations.StepLink.headline(), link, _needs_changeable)


def _needs_blocker(screen: MainScreen) -> str | None:
    if (step := screen.subject.step) and not step.needs:
        return f"{step.name} waits for nothing."
    return _needs_changeable(screen)


def unlink(screen: MainScreen) -> None:
    plan, step, _ = screen.subject
    if not (plan and step):
        return

    def chosen(name: str) -> None:
        done = f"{step.name} no longer needs {name}."
        screen.request(operations.StepUnlink(step.address, name), done)

    blockers = (plan.steps[name] for name in step.needs)
    _pick(screen, f"Stop {step.name} from waiting for", blockers, chosen)


UNLINK = Action("unlink", ("W",), "Stop a step from waiting for a blocker.", unlink, _needs_blocker)


def _pick(
    screen: MainScreen, heading: str, steps: Iterable[StepView], then: Callable[[str], None]
) -> None:
    found = [Item(each.name, each.name, each.title or each.text, each.status) for each in steps]
    screen.ask(Palette(heading, "A step", found), then)
