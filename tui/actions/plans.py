"""The actions on a whole plan: land, pause, check, hand to an agent, abandon and remove."""

import json
import shlex
from collections.abc import Iterator

from ...supervisor.api import operations
from ...supervisor.api.views import Landed, LifecycleView, PlanChecked, PlanView, RunView
from ...supervisor.model.plans import PlanState
from ...supervisor.model.runs import RunState
from ...supervisor.model.steps import StepStatus
from ..appearance.wording import landing, listing
from ..dialogs.dialog import Notice, Question
from ..dialogs.palette import Item, Palette
from ..keymap import Action
from ..screen import MainScreen
from ..state.overview import Key

_MOST_LISTED = 6


def needs_plan(screen: MainScreen) -> str | None:
    return None if screen.subject.plan else "Select a plan or one of its steps."


def needs_open_plan(screen: MainScreen) -> str | None:
    if (plan := screen.subject.plan) and plan.view.state is PlanState.ABANDONED:
        return f"{plan.view.name} is abandoned."
    return needs_plan(screen)


def _on_plan(screen: MainScreen) -> bool:
    return not screen.subject.step


def _is_done(screen: MainScreen) -> bool:
    return bool((plan := screen.subject.plan) and plan.view.state is PlanState.DONE)


def _is_under_way(screen: MainScreen) -> bool:
    return _on_plan(screen) and not _is_done(screen)


def _plan(screen: MainScreen) -> PlanView:
    plan = screen.subject.plan
    assert plan, "The action is refused without one."
    return plan.view


def _needs_work(screen: MainScreen) -> str | None:
    plan, _, run = screen.subject
    if plan:
        finished = plan.statuses[StepStatus.DONE] + plan.statuses[StepStatus.VERIFIED]
        return None if finished else f"No step of {plan.view.name} is done yet."
    return None if run and run.branch else "Select a plan, or a run that has a branch."


def _has_work_to_land(screen: MainScreen) -> bool:
    plan, step, run = screen.subject
    if plan and _is_done(screen):
        return plan.landing != "landed"
    if plan:
        unpicked = step and step.candidate_of and not plan.steps[step.candidate_of].picked
        return (step or plan).landing == "unlanded" and not unpicked
    idle = run and run.state is RunState.IDLE and not run.landing
    return bool(idle or (run and run.landing == "unlanded"))


def land(screen: MainScreen) -> None:
    from ..forms.landing import LandingForm

    (plan, _, run), overview = screen.subject, screen.selection.overview
    top = plan and overview.plans[overview.lineage(plan.view.name)[-1]]
    if top and any(step.lifecycle for step in top.view.steps[:1]):
        _show_delivery(screen, top.view.name)
        return

    def landed(answer: Landed) -> None:
        said = f"{landing(answer.landings)} It is {answer.verdict}."
        screen.say(said if answer.changed else "Nothing new to land.")
        without = [f"It leaves out {listing(answer.left)}."] if answer.left else []
        screen.tell(*without, *answer.warnings)

    def watch() -> None:
        # A selected plan keeps its live tile in front.
        if top:
            screen.selection.want(Key("plan", top.view.name))

    if work := top or run:
        form = LandingForm(work, screen.connection, screen.say, landed, screen.refused, watch)
        screen.ask(form, landed)


def _show_delivery(screen: MainScreen, name: str) -> None:
    def told(cycle: LifecycleView) -> None:
        if not cycle.delivery:
            screen.say(f"A lifecycle ends in a patch, and {name} has delivered none yet.")
            return
        apply = f"git apply --index {shlex.quote(cycle.delivery['patch'])}"
        screen.app.copy_to_clipboard(apply)
        how = "A lifecycle commits nothing. This command, now copied, takes its patch:"
        lines = [how, "", apply, "", f"Its worktree is {cycle.worktree}"]
        screen.show(Notice(f"{name} is delivered", lines))

    screen.connection.call(operations.LifecycleStatus(name), told, screen.refused)


LAND = Action(
    "land",
    ("L",),
    "Land a plan's or a lone worker's work.",
    land,
    _needs_work,
    "land",
    _has_work_to_land,
)


def pause(screen: MainScreen) -> None:
    plan = _plan(screen)
    if plan.state is PlanState.PAUSED:
        screen.request(operations.PlanResume(plan.name), f"Resumed {plan.name}.")
    else:
        paused = f"Paused {plan.name}. Working steps go on.{screen.advice(PAUSE, 'resume')}"
        screen.request(operations.PlanPause(plan.name), paused)


PAUSE = Action(
    "pause", ("p",), "Pause the plan, or resume it.", pause, needs_open_plan, "pause", _is_under_way
)


def check(screen: MainScreen) -> None:
    def checked(answer: PlanChecked) -> None:
        screen.show(Notice(f"{answer.plan} against git", list(_findings(answer))))

    screen.say("Checking against git…")
    screen.connection.call(operations.PlanCheck(_plan(screen).name), checked, screen.refused)


def _findings(answer: PlanChecked) -> Iterator[str]:
    if not answer.checkable:
        yield "Nothing can be checked: no commit counts for any of its steps."
        yield f"A commit counts with the trailer `Heeler-Step: {answer.plan}/STEP`."
        return
    if names := [each.step for each in answer.closed_without_commits]:
        yield f"Closed with no commit: {listing(names, 30)}."
    if answer.uncounted:
        yield "Commits for steps that are not closed:"
        for each in answer.uncounted[:_MOST_LISTED]:
            yield f"  {each.step}: {listing([commit[:8] for commit in each.commits])}"
        if more := [each.step for each in answer.uncounted[_MOST_LISTED:]]:
            yield f"  and for {listing(more)}"
    if not (names or answer.uncounted):
        yield "The plan and git agree."


CHECK = Action("check", ("C",), "Check the plan against git.", check, needs_plan, "check", _on_plan)


def status_call(plan: PlanView) -> str:
    return f"plan_status(plan={json.dumps(plan.name, ensure_ascii=False)})"


def copy_call(screen: MainScreen) -> None:
    screen.app.copy_to_clipboard(call := status_call(_plan(screen)))
    screen.say(f"Copied {call}")


COPY_CALL = Action(
    "copy_call", ("y",), "Copy the tool call that shows an agent the plan.", copy_call, needs_plan
)


def send_to_agent(screen: MainScreen) -> None:
    from ..forms import runs

    plan, overview = _plan(screen), screen.selection.overview
    command = f"heeler plan status {shlex.quote(plan.name)}"
    draft = f"Read the plan {plan.name} with {status_call(plan)}, or with `{command}`. "
    for_a_lead = f"{draft}To add `text` steps, give `plan_create` its name. "

    def sent(run: RunView | PlanView) -> None:
        screen.say(f"Sent {plan.name} to {run.name}.")

    def chosen(run_id: str) -> None:
        if run := overview.runs.get(run_id):
            text = for_a_lead if run.profile == "lead" else draft
            screen.ask(runs.follow_up(run, screen.connection, text), sent)
        elif choices:
            screen.ask(runs.new_run(choices, screen.connection, for_a_lead, "lead"), sent)

    agents = [
        Item(run.id, run.name, f"{run.agent} · {run.profile} · {run.repo}", run.state)
        for run in overview.runs.values()
        if run.state.live and run.takes_messages and not (run.plan or run.parent)
    ]
    # A new run starts in the cockpit's own repository.
    if (choices := screen.shared.selection.overview.choices) and choices.repo == plan.repo:
        agents.append(Item("", "a new agent", "Start one that can claim and add steps."))
    if agents:
        screen.ask(Palette(f"Send {plan.name} to", "An agent", agents), chosen)
    else:
        screen.say(f"No agent takes messages. Start one in {plan.repo}.")


SEND_TO_AGENT = Action(
    "send_to_agent", ("S",), "Send the plan to an agent.", send_to_agent, needs_plan
)


def abandon(screen: MainScreen) -> None:
    name = _plan(screen).name
    lines = ["This stops its runs and drops its unfinished steps. Branches and worktrees stay."]
    screen.ask(
        Question("Abandon", name, lines),
        lambda _: screen.request(operations.PlanAbandon(name), f"Abandoned {name}."),
    )


ABANDON = Action("abandon", ("X",), operations.PlanAbandon.headline(), abandon, needs_open_plan)


def remove(screen: MainScreen) -> None:
    name = _plan(screen).name
    screen.request(operations.PlanRemove(name), f"Removed {name}.", f"Remove {name}")


REMOVE = Action("remove", ("D",), operations.PlanRemove.headline(), remove, needs_plan)
