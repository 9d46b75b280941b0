"""The Review screen's actions that move: among steps, files, changes and lines."""

from collections.abc import Sequence

from ..link import Link
from ..review import Review
from ..sheet import Spot, name_of
from ..widgets.diff import DiffPane, tally
from .errands import Errands
from .keyed import KeyedScreen
from .palette import Item, Palette

_SIDEWAYS = 16
_FAR = 1_000_000_000


class ReviewMoves(Errands):
    def __init__(
        self, screen: KeyedScreen[Review], link: Link, review: Review, pane: DiffPane
    ) -> None:
        super().__init__(screen, link, review.view)
        self._review = review
        self._pane = pane

    def action_next_step(self) -> None:
        self._go_round(1)

    def action_previous_step(self) -> None:
        self._go_round(-1)

    def action_next_file(self) -> None:
        self._jump(self._review.sheet.starts, 1, "This is the last file.")

    def action_previous_file(self) -> None:
        self._jump(self._review.sheet.starts, -1, "This is the first file.")

    def action_next_change(self) -> None:
        self._jump(self._review.sheet.changes(), 1, "This is the last change.")

    def action_previous_change(self) -> None:
        self._jump(self._review.sheet.changes(), -1, "This is the first change.")

    def action_down(self) -> None:
        self._view.move(1) if self._review.timeline else self._review.sheet.move(1)

    def action_up(self) -> None:
        self._view.move(-1) if self._review.timeline else self._review.sheet.move(-1)

    def action_next_page(self) -> None:
        self._scroll(self._page)

    def action_previous_page(self) -> None:
        self._scroll(-self._page)

    def action_first(self) -> None:
        self._scroll(-_FAR)

    def action_last(self) -> None:
        self._scroll(_FAR)

    def action_right(self) -> None:
        self._pane.left += _SIDEWAYS

    def action_left(self) -> None:
        self._pane.left = max(0, self._pane.left - _SIDEWAYS)

    def action_find_file(self) -> None:
        sheet = self._review.sheet
        found = [
            Item(Spot(name_of(file), lines[0]), name_of(file), "", counts)
            for file, lines in zip(sheet.files, sheet.lines, strict=True)
            for counts in ["".join(text for text, _ in tally(file.added, file.removed))]
        ]
        self.ask(Palette("Go to a file", "Part of its path", found), self._show)

    def action_find_line(self) -> None:
        sheet, found = self._review.sheet, []
        for file, at, comment, words in sheet.rows:
            name, line = name_of(sheet.files[file]), sheet.lines[file][at]
            if text := f"┃ {words}" if comment else line.number and line.text.strip():
                place = f"{name.rpartition('/')[2]}:{line.number or ''}"
                found.append(Item(Spot(name, line), text[:300], "", place))
        self.ask(Palette("Go to a line", "Part of its text", found), self._show)

    @property
    def _page(self) -> int:
        return max(1, (self._pane.size.height or self._screen.size.height // 2) - 4)

    def _scroll(self, rows: int) -> None:
        self._view.move(rows) if self._review.timeline else self._pane.scroll_by(rows)

    def _go_round(self, direction: int) -> None:
        before = self._view.selected
        self._view.move(direction)
        if self._view.selected == before:
            self._view.move(-direction * _FAR)
        self._pane.left = 0

    def _jump(self, stops: Sequence[int], direction: int, otherwise: str) -> None:
        sheet = self._review.sheet
        if sheet.jump(stops, direction):
            sheet.top = sheet.at
        else:
            self._screen.say(otherwise)

    def _show(self, spot: Spot) -> None:
        sheet = self._review.sheet
        sheet.find(spot)
        sheet.top = sheet.at
        self._screen.redraw()
