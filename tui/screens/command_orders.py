"""Performs the palette's commands as the CLI does, and shows what they print."""

from collections.abc import Callable
from functools import partialmethod
from typing import Any

from ...recovery.errors import HeelerError
from ...supervisor.api.declaration import Operation
from ..command_actions import BY_ACTION
from ..link import Link
from .errands import Errands


class CommandLine:
    """Answers an operation with the text that its command prints."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def call(
        self,
        operation: Operation[Any],
        then: Callable[[Any], object],
        otherwise: Callable[[HeelerError], object],
    ) -> None:
        from ..transcript import printed_by

        self._link.work(lambda client: printed_by(client, operation), then, otherwise)


class CommandOrders(Errands):
    def command(self, operation: type[Operation[Any]]) -> None:
        from .command_form import command_form
        from .printout import Printout

        plan, step, run = self._view.subject
        known = {
            "PLAN": plan and plan.view.name,
            "STEP": step and step.address,
            "RUN": run and run.id,
        }

        def show(printed: str) -> None:
            if "\n" in printed or len(printed) >= self._screen.size.width - 2:
                self._app.push_screen(Printout(operation.command, printed))
            else:
                self._screen.say(printed or "Done.")

        filled = {metavar: value for metavar, value in known.items() if value}
        self.ask(command_form(operation, filled, self._link, CommandLine(self._link)), show)


for _action, _operation in BY_ACTION.items():
    setattr(CommandOrders, f"action_{_action}", partialmethod(CommandOrders.command, _operation))
