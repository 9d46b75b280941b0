"""The actions that ask something of the supervisor, each with its question and its outcome."""

from collections.abc import Callable

from ...supervisor.api import operations
from ...supervisor.api.declaration import Operation
from ...supervisor.api.views import RunList, RunView, Sent, StepView
from ...supervisor.runs.states import RunState
from ..actions import cancels, gate_in_question
from ..overview import Subject, step_key
from ..wording import listing
from .dialog import Question
from .errands import Errands


class Orders(Errands):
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
        self.order(operations.StepRetry(address, keep_environment=True), f"Trying {address} again.")

    def action_revive_all(self) -> None:
        self.revive(operations.Revive(all=True))

    def revive(self, operation: operations.Revive) -> None:
        def revived(answer: RunList) -> None:
            self._screen.say(f"Revived {listing([run.name for run in answer.runs]) or 'nothing'}.")
            self._screen.tell(*answer.warnings)
            if answer.runs:
                self._view.want(answer.runs[0].id)

        self._screen.say("Reviving…")
        self._link.call(operation, revived, self._screen.refused)

    def action_message(self) -> None:
        from . import run_forms, step_forms

        plan, step, run = self._view.subject
        if plan and step:
            self.ask(step_forms.message(plan, step, self._link), lambda told: self.sent(step, told))
        elif run:
            form = run_forms.follow_up(run, self._link)
            self.ask(form, lambda _: self._screen.say(f"Sent to {run.name}."))

    def sent(self, step: StepView, answer: Sent) -> None:
        self._screen.say(f"Sent to {step.name}{', which reopens it' * answer.reopened}.")
        self._screen.tell(*answer.warnings)

    def action_stop(self) -> None:
        _, step, run = subject = self._view.subject
        if step and cancels(subject):
            self._cancel(step)
        elif run:
            self._stop(subject, run)

    def _cancel(self, step: StepView) -> None:
        def cancel(note: str) -> None:
            self.order(operations.StepCancel(step.address, note), f"Dropped {step.name}.")

        lines = ["It will not happen, and what waits for it goes on without it."]
        self.ask(Question("Drop", step.address, lines, "Why (optional)"), cancel)

    def _stop(self, subject: Subject, run: RunView) -> None:
        def stopped(after: RunView) -> None:
            self._screen.say(f"Stopped {subject.name}.")
            if after.state is RunState.RETAINED:
                reasons = [kept.reason for kept in after.retained]
                self._screen.tell(f"{subject.name} is retained", *reasons, after.next)

        def stop(_: str) -> None:
            self._screen.say(f"Stopping {subject.name}…")
            self._link.call(operations.Stop(run.id), stopped, self._screen.refused)

        lines = ["This ends all its processes. Unsaved work is retained."]
        if subject.step and not subject.step.status.satisfied and run.state.live:
            lines.append("Its step fails, and holds what waits for it until you retry it.")
        self.ask(Question("Stop", subject.name, lines), stop)

    def action_diff(self) -> None:
        plan, selected = self._view.subject.plan, self._view.selected
        if plan and not self._screen.view.overview.subject(selected).name:
            self._screen.say(f"To review it, open the cockpit in {plan.view.repo}.")
        else:
            self._screen.switch("review", selected)

    def action_new_run(self) -> None:
        from . import run_forms

        def started(run: RunView) -> None:
            self._view.want(run.id)
            self._screen.say(f"Started {run.name}.")

        if choices := self._view.overview.choices:
            self.ask(run_forms.new_run(choices, self._link), started)

    def _decide(
        self, verb: str, done: str, operation: Callable[[str, str], Operation[StepView]], note: str
    ) -> None:
        if (gate := gate_in_question(self._view)) is None:
            return

        def decided(answer: str) -> None:
            self.order(operation(gate.address, answer), f"{done} {gate.name}.")

        self._view.select(step_key(gate))
        if gate.digest:
            from .proposal import Proposal

            proposal = Proposal(gate, self._link, approving=operation is operations.Approve)
            self.ask(proposal, lambda _: self._screen.say(f"{done} the plan of {gate.plan}."))
            return
        steps = self._view.overview.plans[gate.plan].view.steps
        dependents = [step.name for step in steps if gate.name in step.needs]
        lines = (gate.title or gate.text).strip().splitlines()[:6]
        if gate.needs:
            lines.append(f"It covers the work of {listing(gate.needs)}.")
        if dependents:
            lines.append(f"It holds back {listing(dependents)}.")
        self.ask(Question(verb, gate.address, lines, note), decided)
