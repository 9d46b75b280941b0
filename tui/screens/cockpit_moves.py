"""The keys that move about the rail and the grid."""

from ..viewpoint import Viewpoint
from ..widgets.grid import Grid
from .keyed import KeyedScreen


class CockpitMoves:
    def __init__(self, screen: KeyedScreen[Viewpoint], grid: Grid) -> None:
        self._screen = screen
        self._view = screen.view
        self._grid = grid

    def action_alert(self) -> None:
        self._view.next_alert()

    def action_go_back(self) -> None:
        self._view.go_back()

    def action_down(self) -> None:
        self._view.move(1)

    def action_up(self) -> None:
        self._view.move(-1)

    def action_far_down(self) -> None:
        self._view.move(self._screen.size.height // 2)

    def action_far_up(self) -> None:
        self._view.move(-(self._screen.size.height // 2))

    def action_first(self) -> None:
        self._view.move(-len(self._view.entries))

    def action_last(self) -> None:
        self._view.move(len(self._view.entries))

    def action_next_tile(self) -> None:
        self._view.select(self._grid.neighbour(1))

    def action_previous_tile(self) -> None:
        self._view.select(self._grid.neighbour(-1))

    def action_next_tiles(self) -> None:
        self._view.select(self._grid.page_start(1))

    def action_previous_tiles(self) -> None:
        self._view.select(self._grid.page_start(-1))

    def action_history_up(self) -> None:
        self._page_history(-1)

    def action_history_down(self) -> None:
        self._page_history(1)

    def action_fold(self) -> None:
        if plan := self._view.subject.plan:
            self._view.fold(plan.view.name)

    def action_fold_all(self) -> None:
        self._view.fold_all()

    def action_clear(self) -> None:
        self._view.clear_ended()

    def _page_history(self, pages: int) -> None:
        self._view.stay()
        if self._view.selected:
            self._screen.footer.flash(self._grid.page_history(self._view.selected, pages) or "")
