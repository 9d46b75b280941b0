"""The Recovery screen: all residue, with its evidence and its one safe next action."""

from typing import Self

from textual.app import ComposeResult
from textual.containers import Vertical

from ...recovery.errors import HeelerError
from ...supervisor.api.operations import WatchResidue
from ...supervisor.api.views import RecoveryView
from ..appearance import styles
from ..connection import explain_loss
from ..keymap import Keymap
from ..screen import MainScreen, Shared
from .residue import ResidueDetails, ResidueTable
from .state import ResidueList


class RecoveryScreen(MainScreen):
    def __init__(self, shared: Shared, keymap: Keymap[Self]) -> None:
        super().__init__("recovery", shared, keymap)
        self.state = ResidueList()
        self.details = ResidueDetails(self.state, self.fetched)
        self._table = ResidueTable(self.state, self.redraw)
        self._answered = False

    def compose(self) -> ComposeResult:
        yield from (self.header, Vertical(self._table, self.details), self.banner, self.footer)

    def on_mount(self) -> None:
        self.set_interval(1, self.header.redraw)
        self.connection.follow(WatchResidue(), self._take, self._lose)

    @property
    def behind(self) -> bool:
        return not self._answered

    def redraw(self) -> None:
        for part in (self.header, self._table, self.details, self.footer):
            part.redraw()

    def _take(self, update: RecoveryView) -> None:
        self._answered = True
        self.state.take(update.residue)
        self.banner.say(("", styles.PLAIN))
        self.details.display = bool(update.residue)
        self._table.set_class(bool(update.residue), "listing")
        self._table.refresh(layout=True)
        self.redraw()

    def _lose(self, error: HeelerError) -> None:
        self._answered = True
        self.banner.say((explain_loss(error), styles.BAD))
