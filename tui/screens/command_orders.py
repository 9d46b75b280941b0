"""Performs the palette's commands."""

from ...supervisor.api import operations, views
from .dialog import Notice
from .errands import Errands


class CommandOrders(Errands):
    def action_info(self) -> None:
        from ..cli.render import render

        def show(answer: views.InfoView) -> None:
            self.show(Notice("heeler info", render(answer).splitlines()))

        self._link.call(operations.Info(), show, self._screen.refused)
