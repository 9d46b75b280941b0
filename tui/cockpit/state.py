"""The Cockpit screen's state: the selection, its banner, and which alerts are news."""

from collections.abc import Callable

from ...supervisor.api.views import Absence, AlertView, PlanView, Update
from ..state.selection import Selection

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
        self.absence: Absence | None = None
        """What has happened since a cockpit was last open. It is shown until the first key."""
        self._welcomed = bool(guide)
        self._guide = guide
        self._guidance: dict[str, str | None] = {}

    @property
    def guidance(self) -> list[str]:
        alerts = self.selection.overview.alerts
        loose = (each.message for each in alerts if not (each.plan or each.run))
        return [*loose, *filter(None, self._guidance.values())]

    def welcome(self, absence: Absence) -> None:
        """Only the first counts. The others follow a restart of the supervisor."""
        if absence.eventful and not (self._welcomed or self.selection.typing):
            self.absence = absence
        self._welcomed = True

    def apply(self, update: Update) -> list[AlertView]:
        """Returns the alerts that the update has raised."""
        selection = self.selection
        known = {each.id for each in selection.overview.alerts}
        selection.apply(update)
        for name in update.removed:
            self._guidance.pop(name, None)
        if self._guide:
            for plan in update.plans:
                self._guidance[plan.name] = self._guide(selection.overview.plans[plan.name].view)
        news = [each for each in update.alerts or () if self.subscribed and each.id not in known]
        self.trouble, self.subscribed = "", True
        return news
