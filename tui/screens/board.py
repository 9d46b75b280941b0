"""The Board screen: a card for each plan of every repository, and one plan opened."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from pathlib import PurePath

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal

from ...recovery.errors import HeelerError
from ...supervisor.api.client import Client
from ...supervisor.api.operations import Watch
from ...supervisor.api.views import Update
from ...supervisor.text import plural
from .. import looks, searching
from ..board import Board
from ..board_actions import KEYMAP
from ..link import Fetched, Link, explain_loss
from ..viewpoint import Viewpoint
from ..widgets.bars import Banner
from ..widgets.cards import Cards, Filters
from ..widgets.inspector import Inspector
from ..widgets.lines import printable
from ..widgets.rail import Picked, Rail
from .every_order import every_order
from .inspecting import Inspecting
from .keyed import KeyedScreen, Switch
from .palette import Item, Palette


class BoardScreen(KeyedScreen[Board]):
    def __init__(
        self,
        view: Viewpoint,
        switch: Switch,
        client: Client,
        board: Board,
        clock: Callable[[], datetime],
    ) -> None:
        super().__init__("board", view, switch, board, KEYMAP)
        self._link = Link(client, self.call_later)
        self._fetched = Fetched(self._link, self.redraw)
        self._filters, self._cards = Filters(board), Cards(board)
        self._rail = Rail(board.view, clock)
        self._inspector = Inspector(lambda: board.view.subject, self._fetched, keys="[ ] tabs")
        self._inspector.add_class("enlarged")
        self._window = Horizontal(self._rail, self._inspector)
        self._banner = Banner()
        self._answered = False
        inspecting = Inspecting(self._inspector, board.view)
        self.orders = (inspecting, *every_order(self, self._link, board.view))

    def compose(self) -> ComposeResult:
        yield from (self.header, self._filters, self._cards, self._window)
        yield from (self._banner, self.footer)

    def on_mount(self) -> None:
        self.redraw()
        self.set_interval(1, self.redraw)
        self._link.follow(Watch(everywhere=True), self._take, self._lose)

    def on_unmount(self) -> None:
        self._link.close()
        self.state.searching = False

    def redraw(self) -> None:
        self.state.arrange()
        self._window.display = opened = self.state.opened
        self._filters.display = self._cards.display = not opened
        shown = (self._rail, self._inspector) if opened else (self._filters, self._cards)
        for part in (self.header, *shown, self.footer):
            part.redraw()

    @property
    def behind(self) -> bool:
        return not self._answered or self.state.view.expecting

    def press(self, key: events.Key, sequence: str) -> None:
        board = self.state
        if not board.searching:
            super().press(key, sequence)
            return
        board.search, board.searching = searching.edited(board.search, key)
        self.redraw()

    def paste(self, text: str) -> None:
        if self.state.searching:
            self.state.search += printable(text)
            self.redraw()
        else:
            super().paste(text)

    def on_picked(self, picked: Picked) -> None:
        board = self.state
        if board.opened:
            board.view.select(picked.key)
        elif plan := board.view.overview.subject(picked.key).plan:
            board.choose(plan)
            if picked.twice:
                board.open()
        self.redraw()

    def action_open(self) -> None:
        self.state.open()

    def action_back(self) -> None:
        if self.state.opened:
            self.state.close()
        elif self.state.filtered:
            self.state.clear_filters()
        else:
            self.action_cockpit()

    def action_cockpit(self) -> None:
        self.switch("cockpit", self.state.view.selected if self.state.opened else None)

    def action_review(self) -> None:
        self.switch("review", self.state.view.selected)

    def action_search(self) -> None:
        self.state.searching = True

    def action_finished(self) -> None:
        self.state.finished = not self.state.finished

    def action_repository(self) -> None:
        self._filter(
            "repository", [plan.view.repo for plan in self.state.view.overview.top_plans()]
        )

    def action_organisation(self) -> None:
        plans = self.state.view.overview.top_plans()
        self._filter("organisation", [plan.view.organisation or "" for plan in plans])

    def action_down(self) -> None:
        self.state.view.move(1) if self.state.opened else self.state.move(0, 1)

    def action_up(self) -> None:
        self.state.view.move(-1) if self.state.opened else self.state.move(0, -1)

    def action_right(self) -> None:
        self._inspector.turn(1) if self.state.opened else self.state.move(1, 0)

    def action_left(self) -> None:
        self._inspector.turn(-1) if self.state.opened else self.state.move(-1, 0)

    def _filter(self, field: str, values: list[str]) -> None:
        def chosen(value: str | None) -> None:
            if value is not None:
                setattr(self.state, field, value or None)
                self.redraw()

        found = [Item("", "all", "", plural(len(values), "plan"))]
        for value, count in sorted(Counter(filter(None, values)).items()):
            name = PurePath(value).name
            found.append(Item(value, name, value * (value != name), plural(count, "plan")))
        self.app.push_screen(Palette(f"Show the plans of one {field}", "Its name", found), chosen)

    def _take(self, update: Update) -> None:
        self._answered = True
        self.state.apply(update)
        if update.full:
            self._fetched.expire()
        self._banner.say(("", looks.PLAIN))
        self.redraw()

    def _lose(self, error: HeelerError) -> None:
        self._answered = True
        self._banner.say((explain_loss(error), looks.BAD))
