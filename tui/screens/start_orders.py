"""The actions that start a plan of any kind."""

from collections.abc import Callable
from typing import Any

from ...supervisor.api.declaration import Upload
from ...supervisor.api.views import ChoicesView, PlanView, TemplateView
from ..overview import Key
from ..plan_actions import STARTS
from .dialog import Dialog
from .errands import Errands
from .palette import Item, Palette


class StartOrders(Errands):
    def action_new(self) -> None:
        def chosen(action: str) -> None:
            perform: Callable[[], None] = getattr(self, f"action_{action}")
            perform()

        kinds = [
            Item(each.id, each.id.partition("_")[2].replace("_", " "), each.description)
            for each in STARTS
        ]
        self.ask(Palette("Start", "A plan, a workflow or a lifecycle", kinds), chosen)

    def action_new_plan_file(self) -> None:
        from . import start_forms

        self._start(start_forms.plan_from_file(self._link))

    def action_new_empty_plan(self) -> None:
        from . import start_forms

        self._start(start_forms.empty_plan(self._link))

    def action_new_workflow(self) -> None:
        from . import start_forms

        read: list[Upload] = []

        def fill_in(inputs: TemplateView) -> None:
            assert choices
            self._start(start_forms.workflow(read[-1], inputs, choices, self._link))

        if choices := self._choices():
            self.ask(start_forms.template(self._link, read), fill_in)

    def action_new_lifecycle(self) -> None:
        from . import start_forms

        if choices := self._choices():
            self._start(start_forms.lifecycle(choices, self._link))

    def _choices(self) -> ChoicesView | None:
        """The cockpit's, since what is new starts in its repository, whichever screen is shown."""
        if not (choices := self._screen.view.overview.choices):
            self._screen.say("The supervisor has not answered yet.")
        return choices

    def _start(self, form: Dialog[Any]) -> None:
        def started(plan: PlanView) -> None:
            self._view.want(Key("plan", plan.name))
            created = f"Created {plan.name}.{self.advice('add_step', 'add a step')}"
            self._screen.say(f"Started {plan.name}." if plan.steps else created)
            self._screen.tell(*plan.warnings)

        self.ask(form, started)
