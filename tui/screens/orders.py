"""The actions that ask something of the supervisor, each with its question and its outcome."""

from collections.abc import Callable
from typing import Any

from ...supervisor.api import operations
from ...supervisor.api.declaration import Operation
from ...supervisor.api.views import DiffView, RunList, RunView, StepView
from ...supervisor.runs.states import RunState
from ..actions import gate_in_question
from ..link import Link
from ..overview import step_key
from ..wording import listing
from . import run_forms
from .dialog import Question
from .diff import DiffScreen
from .keyed import KeyedScreen


class Orders:
    def __init__(self, screen: KeyedScreen[Any], link: Link) -> None:
        self._screen = screen
        self._app = screen.app
        self._view = screen.view
        self._link = link

    def action_approve(self) -> None:
        self._decide(
            "Approve", "Approved", operations.Approve, "A note for the next steps (optional)"
        )

    def action_reject(self) -> None:
        self._decide("Reject", "Rejected", operations.Reject, "Why (optional)")

    def action_retry(self) -> None:
        _, step, run = self._view.subject
        if run and run.action == "revive":
            self.revive(operations.Revive(run=run.id))
        elif step:
            self.retry(step.address)

    def retry(self, address: str) -> None:
        self._order(
            operations.StepRetry(address, keep_environment=True), f"Trying {address} again."
        )

    def action_revive_all(self) -> None:
        self.revive(operations.Revive(all=True))

    def revive(self, operation: operations.Revive) -> None:
        def revived(answer: RunList) -> None:
            self._screen.say(f"Revived {listing([run.name for run in answer.runs]) or 'nothing'}.")
            if answer.warnings:
                self._screen.tell(*answer.warnings)
            if answer.runs:
                self._view.want(answer.runs[0].id)

        self._screen.say("Reviving…")
        self._link.call(operation, revived, self._screen.refused)

    def action_message(self) -> None:
        def sent(run: RunView | None) -> None:
            if run:
                self._screen.say(f"Sent to {run.name}.")

        if run := self._view.subject.run:
            self._view.stay()
            self._app.push_screen(run_forms.follow_up(run, self._link), sent)

    def action_stop(self) -> None:
        subject = self._view.subject
        if (run := subject.run) is None:
            return

        def stopped(after: RunView) -> None:
            self._screen.say(f"Stopped {subject.name}.")
            if after.state is RunState.RETAINED:
                reasons = [kept.reason for kept in after.retained]
                self._screen.tell(f"{subject.name} is retained", *reasons, after.next)

        def stop(answer: str | None) -> None:
            if answer is not None:
                self._screen.say(f"Stopping {subject.name}…")
                self._link.call(operations.Stop(run.id), stopped, self._screen.refused)

        lines = ["This ends all its processes. Unsaved work is retained."]
        if subject.step and not subject.step.status.satisfied and run.state.live:
            lines.append("Its step fails, and holds what waits for it until you retry it.")
        self._app.push_screen(Question("Stop", subject.name, lines), stop)

    def action_diff(self) -> None:
        subject = self._view.subject

        def show(diff: DiffView) -> None:
            self._screen.say("")
            # By now the operator may have gone on to something else.
            if not self._view.typing and len(self._app.screen_stack) == 1:
                self._app.push_screen(DiffScreen(subject.name, diff))

        if subject.run:
            self._screen.say(f"Reading the changes of {subject.name}…")
            self._link.call(operations.Diff(subject.run.id), show, self._screen.refused)

    def action_new_run(self) -> None:
        def started(run: RunView | None) -> None:
            if run:
                self._view.want(run.id)
                self._screen.say(f"Started {run.name}.")

        if choices := self._view.overview.choices:
            self._app.push_screen(run_forms.new_run(choices, self._link), started)

    def _decide(
        self, verb: str, done: str, operation: Callable[[str, str], Operation[StepView]], note: str
    ) -> None:
        if (gate := gate_in_question(self._view)) is None:
            return

        def decided(answer: str | None) -> None:
            if answer is not None:
                self._order(operation(gate.address, answer), f"{done} {gate.name}.")

        self._view.select(step_key(gate))
        steps = self._view.overview.plans[gate.plan].view.steps
        dependents = [step.name for step in steps if gate.name in step.needs]
        lines = (gate.title or gate.text).strip().splitlines()[:6]
        if gate.needs:
            lines.append(f"It covers the work of {listing(gate.needs)}.")
        if dependents:
            lines.append(f"It holds back {listing(dependents)}.")
        self._app.push_screen(Question(verb, gate.address, lines, note), decided)

    def _order(self, operation: Operation[Any], done: str) -> None:
        self._link.call(operation, lambda _: self._screen.say(done), self._screen.refused)
