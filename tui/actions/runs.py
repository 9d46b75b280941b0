"""The actions on a run, or on the step that it works for: message, diff, stop, retry and revive."""

from ...supervisor.api import operations
from ...supervisor.api.views import RunList, RunView, Sent, StepView
from ...supervisor.model.runs import RunState
from ...supervisor.model.steps import StepStatus
from ..appearance.wording import listing, standing
from ..dialogs.dialog import Question
from ..keymap import Action
from ..screen import MainScreen
from ..state.overview import Subject


def needs_selection(screen: MainScreen) -> str | None:
    return None if screen.subject.name else "Select a plan, a step or a run first."


def needs_run(screen: MainScreen) -> str | None:
    _, step, run = screen.subject
    if run:
        return None
    if step is None:
        return "Select a step or a run first."
    return f"{step.name} has no run. {standing(screen.subject)}"


def needs_pane(screen: MainScreen) -> str | None:
    if (run := screen.subject.run) is None:
        return needs_run(screen)
    if not run.state.live:
        return f"{screen.subject.name} has ended; this is its last screen."
    return None if run.pane else f"{screen.subject.name} is still starting."


def _needs_listener(screen: MainScreen) -> str | None:
    if step := screen.subject.step:
        if step.kind == "gate":
            return f"{step.name} is a gate, which takes no messages."
        if step.kind == "run" and step.status is not StepStatus.WORKING:
            return f"{step.name} is a script, which reads no messages unless it is running."
        return f"{step.name} was dropped." if step.status is StepStatus.DROPPED else None
    if (run := screen.subject.run) and run.state.live and not run.takes_messages:
        return f"{screen.subject.name} takes no messages. Type into its pane instead."
    if run and run.state.at_rest and run.takes_messages and not run.reviews:
        return None
    return needs_pane(screen)


def message(screen: MainScreen) -> None:
    from ..forms import runs, steps

    def sent(answer: Sent) -> None:
        screen.say(f"Sent to {subject.name}{', which reopens it' * answer.reopened}.")
        screen.tell(*answer.warnings)

    def continued(answer: RunList) -> None:
        screen.say(f"{subject.name} goes on.")
        screen.selection.want(answer.runs[0].id)

    plan, step, run = subject = screen.subject
    if plan and step:
        screen.ask(steps.message(plan, step, screen.connection), sent)
    elif run and run.state.at_rest:
        screen.ask(runs.continuation(run, screen.connection), continued)
    elif run:
        form = runs.follow_up(run, screen.connection)
        screen.ask(form, lambda _: screen.say(f"Sent to {run.name}."))


MESSAGE = Action(
    "message",
    ("m",),
    "Write to a run or a step. That gives a go-ahead, and continues one that has ended.",
    message,
    _needs_listener,
    "message",
)


def diff(screen: MainScreen) -> None:
    plan, selected = screen.subject.plan, screen.selection.selected
    if plan and not screen.shared.selection.overview.subject(selected).name:
        screen.say(f"To review it, open the cockpit in {plan.view.repo}.")
    else:
        screen.shared.switch("review", selected)


DIFF = Action(
    "diff", ("d",), "Review its changes, committed or not.", diff, needs_selection, "diff"
)


def _cancels(subject: Subject) -> bool:
    """There is no run to stop, so the key drops the step."""
    _, step, run = subject
    ended = not run or run.state is RunState.CLOSED
    between_runs = step and (step.status.mendable or step.phase == "preparing") and ended
    return bool(step and (step.status.unstarted or between_runs))


def _stops_step(subject: Subject) -> bool:
    """More than its own run is at work: a claimant, a check, a reviewer or a sub-plan."""
    _, step, run = subject
    if not step or (run and run.state is RunState.STOPPING and step.phase != "verifying"):
        return False
    return step.phase in ("claimed", "verifying") or bool(step.phase == "running" and step.sub_plan)


def _needs_open_run(screen: MainScreen) -> str | None:
    if _cancels(screen.subject) or _stops_step(screen.subject):
        return None
    if (run := screen.subject.run) and run.state is RunState.CLOSED:
        return f"{screen.subject.name} is already {run.state}."
    return needs_run(screen)


def stop(screen: MainScreen) -> None:
    _, step, run = subject = screen.subject
    if step and _cancels(subject):
        _cancel_step(screen, step)
    elif step and _stops_step(subject):
        _stop_step(screen, step)
    elif run:
        _stop_run(screen, subject, run)


def _cancel_step(screen: MainScreen, step: StepView) -> None:
    def dropped(after: StepView) -> None:
        screen.say(f"Dropped {step.name}.")
        screen.tell(*after.warnings)

    def agreed(note: str) -> None:
        screen.connection.call(operations.StepCancel(step.address, note), dropped, screen.refused)

    lines = ["It will not happen, and what waits for it waits for its blockers instead."]
    screen.ask(Question("Drop", step.address, lines, "Why (optional)"), agreed)


def _stop_step(screen: MainScreen, step: StepView) -> None:
    def agreed(note: str) -> None:
        screen.say(f"Stopping {step.name}…")
        screen.request(operations.StepStop(step.address, note), f"Stopped {step.name}.")

    lines = ["It fails with its work kept, and holds what waits for it until you retry it."]
    if step.sub_plan:
        lines.append(f"Its sub-plan, {step.sub_plan}, stops with it.")
    screen.ask(Question("Stop", step.address, lines, "Why (optional)"), agreed)


def _stop_run(screen: MainScreen, subject: Subject, run: RunView) -> None:
    def stopped(after: RunView) -> None:
        screen.say(f"Stopped {subject.name}.")
        if after.state is RunState.RETAINED:
            reasons = [kept.reason for kept in after.retained]
            screen.tell(f"{subject.name} is retained", *reasons, after.next)

    def agreed(_: str) -> None:
        screen.say(f"Stopping {subject.name}…")
        screen.connection.call(operations.Stop(run.id), stopped, screen.refused)

    lines = ["This ends all its processes. Unsaved work is retained."]
    if run.state is RunState.STOPPING:
        lines = ["It is already stopping. This breaks off a tear-down or a git command that hangs."]
    if subject.step and not subject.step.status.satisfied and run.state.live:
        lines.append("Its step fails, and holds what waits for it until you retry it.")
    screen.ask(Question("Stop", subject.name, lines), agreed)


STOP = Action(
    "stop",
    ("x",),
    "Stop a run, keeping unsaved work, or cancel a step that is not working.",
    stop,
    _needs_open_run,
    "stop",
    lambda screen: not _cancels(screen.subject),
)


def _needs_stuck_step(screen: MainScreen) -> str | None:
    if (run := screen.subject.run) and run.action == "revive":
        return None
    if (step := screen.subject.step) is None:
        return "Select a failed or blocked step, or a lost run."
    if step.over_budget:
        return step.reason
    if step.status.mendable:
        return None
    return f"{step.name} is {step.status}, not failed or blocked."


def retry(screen: MainScreen) -> None:
    _, step, run = screen.subject
    if run and run.action == "revive":
        revive(screen, operations.Revive(run=run.id))
    elif step:
        retry_step(screen, step.address)


def retry_step(screen: MainScreen, address: str) -> None:
    screen.request(operations.StepRetry(address, keep_environment=True), f"Trying {address} again.")


RETRY = Action(
    "retry", ("r",), "Retry a stuck step, or revive a lost run.", retry, _needs_stuck_step, "retry"
)


def _needs_lost_run(screen: MainScreen) -> str | None:
    return None if screen.selection.revivable else "No run here was lost or shut down."


def revive_all(screen: MainScreen) -> None:
    revive(screen, operations.Revive(all=True))


def revive(screen: MainScreen, operation: operations.Revive) -> None:
    def revived(answer: RunList) -> None:
        screen.say(f"Revived {listing([run.name for run in answer.runs]) or 'nothing'}.")
        screen.tell(*answer.warnings)
        if answer.runs:
            screen.selection.want(answer.runs[0].id)

    screen.say("Reviving…")
    screen.connection.call(operation, revived, screen.refused)


REVIVE_ALL = Action(
    "revive_all",
    ("R",),
    "Revive every run that was lost or shut down, except scripts.",
    revive_all,
    _needs_lost_run,
    "revive all",
)
