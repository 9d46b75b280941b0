"""The Cockpit screen's state: the selection, its banner, and which alerts are news."""

from collections.abc import Callable

from ...supervisor.api.views import PlanView, Update
from ..state.alerts import feedback_id
from ..state.selection import Selection
from .notifications import News

Guide = Callable[[PlanView], str | None]
"""Is given a plan, with all its steps, whenever that changes. Its answer stays in the banner."""


class Cockpit:
    def __init__(self, selection: Selection, guide: Guide | None) -> None:
        self.selection = selection
        self.trouble = ""
        """Why the supervisor cannot be followed."""
        self.opening = True
        """The first update, or the choices that follow it, have not come."""
        self.subscribed = False
        """The present subscription has given its first update, which holds no news."""
        self._guide = guide
        self._guidance: dict[str, str | None] = {}

    @property
    def guidance(self) -> list[str]:
        return [said for said in self._guidance.values() if said]

    def apply(self, update: Update) -> list[News]:
        """Returns the alerts that the update has raised."""
        selection, before = self.selection, self.selection.alerts
        feedback = {key: feedback_id(selection.overview.subject(key)) for key in before}
        selection.apply(update)
        for name in update.removed:
            self._guidance.pop(name, None)
        if self._guide:
            for plan in update.plans:
                self._guidance[plan.name] = self._guide(selection.overview.plans[plan.name].view)
        news = [
            News(urgency, subject)
            for key, urgency in selection.alerts.items()
            for subject in [selection.overview.subject(key)]
            if before.get(key) is not urgency or feedback_id(subject) not in (None, feedback[key])
            if self.subscribed
        ]
        self.trouble, self.subscribed = "", True
        return news
