"""The Review screen: the work of a plan, a step or a run, and what to decide about it."""

from collections.abc import Callable
from datetime import datetime

from textual.app import ComposeResult
from textual.containers import Horizontal

from ...supervisor.api.client import Client
from ..link import Fetched, Link
from ..review import Review
from ..review_actions import KEYMAP
from ..widgets.inspector import Inspector
from ..widgets.rail import Rail
from ..widgets.tabs import Tab, result
from .every_order import every_order
from .keyed import KeyedScreen, Switch


class ReviewScreen(KeyedScreen[Review]):
    def __init__(
        self, review: Review, switch: Switch, client: Client, clock: Callable[[], datetime]
    ) -> None:
        super().__init__("review", review.view, switch, review, KEYMAP)
        self._link = Link(client, self.call_later)
        self._rail = Rail(review.view, clock)
        tabs = [Tab("Handoff", result, "No handoff yet.")]
        fetched = Fetched(self._link, self.redraw)
        self._notes = Inspector(lambda: review.view.subject, fetched, tabs, keys="")
        self.orders = every_order(self, self._link, review.view)

    def compose(self) -> ComposeResult:
        yield from (self.header, Horizontal(self._rail, self._notes), self.footer)

    def on_unmount(self) -> None:
        self._link.close()

    def redraw(self) -> None:
        for part in (self.header, self._rail, self._notes, self.footer):
            part.redraw()

    def action_next_step(self) -> None:
        self.view.move(1)

    def action_previous_step(self) -> None:
        self.view.move(-1)

    def action_back(self) -> None:
        self.action_cockpit()
