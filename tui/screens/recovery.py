"""The Recovery screen: all residue, with its evidence and its one safe next action."""

from textual.app import ComposeResult
from textual.containers import Vertical

from ...recovery.errors import HeelerError
from ...supervisor.api import operations
from ...supervisor.api.client import Client
from ...supervisor.api.views import RecoveryView, Residue
from .. import looks
from ..link import Fetched, Link, explain_loss
from ..residue import KEYMAP, ResidueList
from ..viewpoint import Viewpoint
from ..widgets.bars import Banner
from ..widgets.residue import ResidueDetails, ResidueTable
from .dialog import Question
from .keyed import KeyedScreen, Switch
from .orders import Orders

_OF_A_RUN = "This ends any of its processes. Unsaved work is retained."
_OF_A_WORKTREE = "This removes its worktree, unless that holds unsaved work. Its branch stays."


class RecoveryScreen(KeyedScreen[ResidueList]):
    def __init__(self, view: Viewpoint, switch: Switch, client: Client) -> None:
        super().__init__("recovery", view, switch, ResidueList(), KEYMAP)
        self._link = Link(client, self.call_later)
        self._orders = Orders(self, self._link, view)
        self._table = ResidueTable(self.state, self.redraw)
        self._details = ResidueDetails(self.state, Fetched(self._link, self.redraw))
        self._banner = Banner()
        self._answered = False

    def compose(self) -> ComposeResult:
        yield from (self.header, Vertical(self._table, self._details), self._banner, self.footer)

    def on_mount(self) -> None:
        self.set_interval(1, self.header.redraw)
        self._link.follow(operations.WatchResidue(), self._take, self._lose)

    def on_unmount(self) -> None:
        self._link.close()

    @property
    def behind(self) -> bool:
        return not self._answered

    def redraw(self) -> None:
        for part in (self.header, self._table, self._details, self.footer):
            part.redraw()

    def action_down(self) -> None:
        self.state.move(1)

    def action_up(self) -> None:
        self.state.move(-1)

    def action_read_on(self) -> None:
        self._details.read(1)

    def action_read_back(self) -> None:
        self._details.read(-1)

    def action_back(self) -> None:
        self.action_cockpit()

    def action_revive_all(self) -> None:
        self._orders.action_revive_all()

    def action_proceed(self) -> None:
        match self.state.selected:
            case Residue(action="revive", run=run):
                self._orders.revive(operations.Revive(run=run))
            case Residue(action="retry", step=str(address)):
                self._orders.retry(address)
            case Residue(action="discard"):
                self.action_discard()
            case _:
                self.action_clean()

    def action_clean(self) -> None:
        if residue := self.state.selected:
            lines = [_OF_A_WORKTREE if residue.run == residue.step else _OF_A_RUN]
            question = Question("Clean up", residue.name or residue.run, lines)
            self._ask(question, operations.Recover(run=residue.run))

    def action_discard(self) -> None:
        if (residue := self.state.selected) and residue.run == residue.step:
            self.action_clean()  # It has no conversation to drop.
        elif residue:
            lines = [
                "Its unfinished conversation is dropped for good, so it cannot be revived.",
                "Its artifact, its branch and any unsaved files stay.",
            ]
            question = Question("Discard", residue.name or residue.run, lines, to_type=residue.run)
            self._ask(question, operations.Recover(run=residue.run, discard_incomplete=True))

    def _ask(self, question: Question, operation: operations.Recover) -> None:
        def cleaned(after: RecoveryView) -> None:
            self.say(after.residue[0].reason if after.residue else f"Cleaned up {operation.run}.")

        def answered(answer: str | None) -> None:
            if answer is not None:
                self._link.call(operation, cleaned, self.refused)

        self.app.push_screen(question, answered)

    def _take(self, update: RecoveryView) -> None:
        self._answered = True
        self.state.take(update.residue)
        self._banner.say(("", looks.PLAIN))
        self._details.display = bool(update.residue)
        self._table.set_class(bool(update.residue), "listing")
        self._table.refresh(layout=True)
        self.redraw()

    def _lose(self, error: HeelerError) -> None:
        self._answered = True
        self._banner.say((explain_loss(error), looks.BAD))
