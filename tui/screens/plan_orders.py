"""The actions on a whole plan, each with its dialog and its outcome."""

import json
import shlex
from collections.abc import Iterator

from ...supervisor.api import operations
from ...supervisor.api.views import Landed, LifecycleView, PlanChecked, PlanView, RunView
from ...supervisor.plans.states import PlanState
from ..wording import landing, listing
from .dialog import Notice, Question
from .errands import Errands
from .palette import Item, Palette

_MOST_LISTED = 6


class PlanOrders(Errands):
    @property
    def _plan(self) -> PlanView:
        plan = self._view.subject.plan
        assert plan, "The keymap refuses these actions without one."
        return plan.view

    def action_pause(self) -> None:
        name = self._plan.name
        if self._plan.state is PlanState.PAUSED:
            self.order(operations.PlanResume(name), f"Resumed {name}.")
        else:
            paused = f"Paused {name}. Working steps go on.{self.advice('pause', 'resume')}"
            self.order(operations.PlanPause(name), paused)

    def action_abandon(self) -> None:
        name = self._plan.name
        lines = ["This stops its runs and drops its unfinished steps. Branches and worktrees stay."]
        self.ask(
            Question("Abandon", name, lines),
            lambda _: self.order(operations.PlanAbandon(name), f"Abandoned {name}."),
        )

    def action_remove(self) -> None:
        name = self._plan.name
        self.order(operations.PlanRemove(name), f"Removed {name}.", f"Remove {name}")

    def action_check(self) -> None:
        def checked(answer: PlanChecked) -> None:
            self.show(Notice(f"{answer.plan} against git", list(_findings(answer))))

        self._screen.say("Checking against git…")
        self._link.call(operations.PlanCheck(self._plan.name), checked, self._screen.refused)

    def action_land(self) -> None:
        from .land_form import land

        plan, _, run = self._view.subject
        top = plan and self._view.overview.plans[self._view.overview.lineage(plan.view.name)[-1]]
        if top and any(step.lifecycle for step in top.view.steps[:1]):
            self._deliver(top.view.name)
            return

        def landed(answer: Landed) -> None:
            self._screen.say(landing(answer.landings) if answer.changed else "Nothing new to land.")
            without = [f"It leaves out {listing(answer.left)}."] if answer.left else []
            self._screen.tell(*without, *answer.warnings)

        if work := top or run:
            self.ask(land(work, self._link), landed)

    def _deliver(self, name: str) -> None:
        def told(cycle: LifecycleView) -> None:
            if not cycle.delivery:
                self._screen.say(f"A lifecycle ends in a patch, and {name} has delivered none yet.")
                return
            self._app.copy_to_clipboard(
                apply := f"git apply --index {shlex.quote(cycle.delivery['patch'])}"
            )
            lines = [
                "A lifecycle commits nothing. This command, now copied, takes its patch:",
                "",
                apply,
            ]
            self.show(
                Notice(f"{name} is delivered", [*lines, "", f"Its worktree is {cycle.worktree}"])
            )

        self._link.call(operations.LifecycleStatus(name), told, self._screen.refused)

    def action_copy_call(self) -> None:
        self._app.copy_to_clipboard(call := status_call(self._plan))
        self._screen.say(f"Copied {call}")

    def action_send_to_agent(self) -> None:
        from . import run_forms

        plan, overview = self._plan, self._view.overview
        command = f"heeler plan status {shlex.quote(plan.name)}"
        draft = f"Read the plan {plan.name} with {status_call(plan)}, or with `{command}`. "

        def sent(run: RunView) -> None:
            self._screen.say(f"Sent {plan.name} to {run.name}.")

        def chosen(run_id: str) -> None:
            if run := overview.runs.get(run_id):
                self.ask(run_forms.follow_up(run, self._link, draft), sent)
            elif choices:
                self.ask(run_forms.new_run(choices, self._link, draft, "lead"), sent)

        agents = [
            Item(run.id, run.name, f"{run.agent} · {run.profile} · {run.repo}", run.state)
            for run in overview.runs.values()
            if run.state.live and run.takes_messages and not (run.step or run.parent)
        ]
        # A new run starts in the cockpit's own repository.
        if (choices := self._screen.view.overview.choices) and choices.repo == plan.repo:
            agents.append(Item("", "a new agent", "Start one that can claim and add steps."))
        if agents:
            self.ask(Palette(f"Send {plan.name} to", "An agent", agents), chosen)
        else:
            self._screen.say(f"No agent takes messages. Start one in {plan.repo}.")


def status_call(plan: PlanView) -> str:
    return f"plan_status(plan={json.dumps(plan.name, ensure_ascii=False)})"


def _findings(check: PlanChecked) -> Iterator[str]:
    if not check.checkable:
        yield "Nothing can be checked: no commit counts for any of its steps."
        yield f"A commit counts with the trailer `Heeler-Step: {check.plan}/STEP`."
        return
    if names := [each.step for each in check.closed_without_commits]:
        yield f"Closed with no commit: {listing(names, 30)}."
    if check.uncounted:
        yield "Commits for steps that are not closed:"
        for each in check.uncounted[:_MOST_LISTED]:
            yield f"  {each.step}: {listing([commit[:8] for commit in each.commits])}"
        if more := [each.step for each in check.uncounted[_MOST_LISTED:]]:
            yield f"  and for {listing(more)}"
    if not (names or check.uncounted):
        yield "The plan and git agree."
