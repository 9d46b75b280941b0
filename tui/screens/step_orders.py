"""The actions that change a step, each with its dialog and its outcome."""

from collections.abc import Callable, Iterable

from ...supervisor.api import operations
from ...supervisor.api.views import LifecycleView, PlanView, StepView
from ..graph import members
from ..overview import step_key
from .dialog import Question
from .errands import Errands
from .palette import Item, Palette


class StepOrders(Errands):
    def action_add_step(self) -> None:
        from . import step_forms

        plan, step, _ = self._view.subject
        if plan is None:
            return
        known = set(plan.steps)

        def added(after: PlanView) -> None:
            for new in (each for each in after.steps if each.name not in known):
                self._view.want(step_key(new))
                self._screen.say(f"Added {new.name}.")
            self._screen.tell(*after.warnings)

        # On the board a step is for anybody to claim, and so starts no agent by itself.
        kind = "prompt" if self._view.only is None else "text"
        self.ask(step_forms.add(plan, step, kind, self._link), added)

    def action_edit(self) -> None:
        from . import proposal, step_forms

        def rewrite(cycle: LifecycleView) -> None:
            self._screen.say("")
            if self._app.screen is self._screen and not self._view.typing:
                self.ask(proposal.rewrite(cycle, self._link), replaced)

        def replaced(cycle: LifecycleView) -> None:
            self._screen.say(f"{cycle.name} is at revision {cycle.plan_revision}.")

        if (step := self._view.subject.step) and step.digest:
            self._link.call(operations.LifecycleStatus(step.plan), rewrite, self._screen.refused)
        elif step:
            form = step_forms.edit(step, self._link)
            self.ask(form, lambda _: self._screen.say(f"Saved {step.name}."))

    def action_set_status(self) -> None:
        from . import step_forms

        if step := self._view.subject.step:
            form = step_forms.set_status(step, self._link)
            self.ask(form, lambda now: self._screen.say(f"{now.name} is {now.status}."))

    def action_release(self) -> None:
        if step := self._view.subject.step:
            release = operations.StepRelease(step.address)
            self.order(release, f"Released {step.name}.", f"Release {step.address}")

    def action_unblock(self) -> None:
        if step := self._view.subject.step:

            def unblock(note: str) -> None:
                self.order(operations.StepUnblock(step.address, note), f"Unblocked {step.name}.")

            lines = (step.reason or "").splitlines()[:6]
            self.ask(
                Question("Unblock", step.address, lines, "What was decided or mended"), unblock
            )

    def action_link(self) -> None:
        plan, step, _ = self._view.subject
        if not (plan and step):
            return

        def link(name: str) -> None:
            self.order(operations.StepLink(step.address, name), f"{step.name} waits for {name}.")

        graph = plan.graph
        later = {graph.names[at] for at in members(graph.downstream(graph.position[step.name]))}
        taken = later.union(step.needs)
        if others := [each for each in plan.view.steps if each.name not in taken]:
            self._pick(f"Make {step.name} wait for", others, link)
        else:
            self._screen.say(f"There is no other step that {step.name} could wait for.")

    def action_unlink(self) -> None:
        plan, step, _ = self._view.subject
        if not (plan and step):
            return

        def unlink(name: str) -> None:
            done = f"{step.name} no longer needs {name}."
            self.order(operations.StepUnlink(step.address, name), done)

        blockers = (plan.steps[name] for name in step.needs)
        self._pick(f"Stop {step.name} from waiting for", blockers, unlink)

    def _pick(self, heading: str, steps: Iterable[StepView], then: Callable[[str], None]) -> None:
        found = [Item(each.name, each.name, each.title or each.text, each.status) for each in steps]
        self.ask(Palette(heading, "A step", found), then)
