"""The Board screen: a card for each plan of every repository, and one plan opened."""

from typing import Self

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal

from ...recovery.errors import HeelerError
from ...supervisor.api.operations import Watch
from ...supervisor.api.views import Update
from ..appearance import styles
from ..connection import explain_loss
from ..keymap import Keymap, ScreenName
from ..screen import MainScreen, Shared
from ..widgets import search
from ..widgets.inspector import Inspector
from ..widgets.lines import printable
from ..widgets.rail import Picked, Rail
from .cards import Cards, Filters
from .state import Board


class BoardScreen(MainScreen):
    def __init__(self, shared: Shared, keymap: Keymap[Self], state: Board) -> None:
        super().__init__("board", shared, keymap, state.selection)
        self.state = state
        self.inspector = Inspector(lambda: self.subject, self.fetched, keys="[ ] tabs")
        self.inspector.add_class("enlarged")
        self._filters, self._cards = Filters(state), Cards(state)
        self._rail = Rail(self.selection, shared.clock)
        self._window = Horizontal(self._rail, self.inspector)
        self._answered = False

    def compose(self) -> ComposeResult:
        yield from (self.header, self._filters, self._cards, self._window)
        yield from (self.banner, self.footer)

    def on_mount(self) -> None:
        self.redraw()
        self.set_interval(1, self.redraw)
        self.connection.follow(Watch(everywhere=True), self._take, self._lose)

    def on_unmount(self) -> None:
        self.state.searching = False

    @property
    def behind(self) -> bool:
        return not self._answered or self.selection.expecting

    def redraw(self) -> None:
        self.state.arrange()
        self._window.display = opened = self.state.opened
        self._filters.display = self._cards.display = not opened
        shown = (self._rail, self.inspector) if opened else (self._filters, self._cards)
        for part in (self.header, *shown, self.footer):
            part.redraw()

    def press(self, key: events.Key, sequence: str) -> None:
        board = self.state
        if not board.searching:
            super().press(key, sequence)
            return
        board.search, board.searching = search.edited(board.search, key)
        self.redraw()

    def paste(self, text: str) -> None:
        if self.state.searching:
            self.state.search += printable(text)
            self.redraw()
        else:
            super().paste(text)

    def switch_to(self, name: ScreenName) -> None:
        """The selection goes along to the review, and from an opened plan to the cockpit."""
        along = name == "review" or (name == "cockpit" and self.state.opened)
        self.shared.switch(name, self.selection.selected if along else None)

    def on_picked(self, picked: Picked) -> None:
        board = self.state
        if board.opened:
            self.selection.select(picked.key)
        elif plan := self.selection.overview.subject(picked.key).plan:
            board.choose(plan)
            if picked.twice:
                board.open()
        self.redraw()

    def _take(self, update: Update) -> None:
        self._answered = True
        self.state.apply(update)
        if update.full:
            self.fetched.expire()
        self.banner.say(("\n".join(update.warnings), styles.ATTENTION))
        self.redraw()

    def _lose(self, error: HeelerError) -> None:
        self._answered = True
        self.banner.say((explain_loss(error), styles.BAD))
