"""The actions that ask something of the supervisor, each with its question and its outcome."""

from collections.abc import Callable
from typing import Any

from textual.app import App

from ...recovery.errors import HeelerError
from ...supervisor.api import operations
from ...supervisor.api.declaration import Operation
from ...supervisor.api.views import DiffView, RunView, StepView
from ...supervisor.runs.states import RunState
from ..actions import gate_in_question
from ..link import Link
from ..overview import step_key
from ..viewpoint import Viewpoint
from ..widgets.lines import printable
from ..wording import listing
from .dialog import Question
from .diff import DiffScreen
from .new_run import NewRun


class Orders:
    def __init__(
        self, app: App[None], view: Viewpoint, link: Link, say: Callable[[str], None]
    ) -> None:
        self._app = app
        self._view = view
        self._link = link
        self._say = say

    def action_approve(self) -> None:
        self._decide(
            "Approve", "Approved", operations.Approve, "A note for the next steps (optional)"
        )

    def action_reject(self) -> None:
        self._decide("Reject", "Rejected", operations.Reject, "Why (optional)")

    def action_retry(self) -> None:
        if step := self._view.subject.step:
            retry = operations.StepRetry(step.address, keep_environment=True)
            self._order(retry, f"Trying {step.name} again.")

    def action_stop(self) -> None:
        subject = self._view.subject
        if (run := subject.run) is None:
            return

        def stopped(after: RunView) -> None:
            self._say(f"Stopped {subject.name}.")
            if after.state is RunState.RETAINED:
                reasons = [kept.reason for kept in after.retained]
                self._tell(f"{subject.name} is retained", [*reasons, after.next], "warning")

        def stop(answer: str | None) -> None:
            if answer is not None:
                self._say(f"Stopping {subject.name}…")
                self._link.call(operations.Stop(run.id), stopped, self._refused)

        lines = ["This ends all its processes. Unsaved work is retained."]
        if subject.step and not subject.step.status.satisfied and run.state.live:
            lines.append("Its step fails, and holds what waits for it until you retry it.")
        self._app.push_screen(Question("Stop", subject.name, lines), stop)

    def action_diff(self) -> None:
        subject = self._view.subject

        def show(diff: DiffView) -> None:
            self._say("")
            # By now the operator may have gone on to something else.
            if not self._view.typing and len(self._app.screen_stack) == 1:
                self._app.push_screen(DiffScreen(subject.name, diff))

        if subject.run:
            self._say(f"Reading the changes of {subject.name}…")
            self._link.call(operations.Diff(subject.run.id), show, self._refused)

    def action_new_run(self) -> None:
        def started(run: RunView | None) -> None:
            if run:
                self._view.want(run.id)
                self._say(f"Started {run.name}.")

        if choices := self._view.overview.choices:
            self._app.push_screen(NewRun(choices, self._link), started)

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
        self._link.call(operation, lambda _: self._say(done), self._refused)

    def _refused(self, error: HeelerError) -> None:
        self._say("")
        self._tell("", [error.message, error.next], "error")

    def _tell(self, title: str, lines: list[str | None], severity: Any) -> None:
        message = "\n".join(printable(text) for text in (title, *lines) if text)
        self._app.notify(message, severity=severity, timeout=10, markup=False)
