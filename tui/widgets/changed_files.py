"""The list of changed files, which follows the cursor in the diff."""

from collections.abc import Callable

from textual import events
from textual.strip import Strip

from .. import looks, scrolling
from ..review import Review
from ..sheet import name_of
from .canvas import Canvas
from .diff import tally
from .lines import Span, line, width_of
from .panel import frame


class ChangedFiles(Canvas):
    def __init__(self, review: Review, moved: Callable[[bool], None]) -> None:
        super().__init__()
        self._review = review
        self._moved = moved
        self._top = 0

    def draw(self, width: int, height: int) -> list[Strip]:
        sheet, room = self._review.sheet, max(1, height - 2)
        current = sheet.row.file if sheet.row else 0
        self._top = scrolling.bounded(current - room // 2, len(sheet.files), room)
        shown = range(self._top, min(len(sheet.files), self._top + room))
        inside = [self._file(at, width - 2, at == current) for at in shown]
        return frame(width, height, inside, [(" Files ", looks.STRONG)])

    def on_click(self, event: events.Click) -> None:
        sheet = self._review.sheet
        if 0 <= (at := self._top + event.y - 1) < len(sheet.files):
            sheet.go(at)
            sheet.top = sheet.at
            self._moved(False)

    def _file(self, at: int, width: int, current: bool) -> Strip:
        file, comments = self._review.sheet.files[at], len(self._review.sheet.comments[at])
        right: list[Span] = [(f" ┃{comments} " if comments else " ", looks.ATTENTION)]
        right += [*tally(file.added, file.removed), (" ", looks.PLAIN)]
        # The end of a path says most.
        name, room = name_of(file), max(2, width - width_of(right) - 1)
        folder, slash, base = (name if len(name) <= room else f"…{name[1 - room :]}").rpartition(
            "/"
        )
        left = [("▌" if current else " ", looks.ACCENT), (folder + slash, looks.QUIET)]
        return line(width, [*left, (base, looks.ACCENT if current else looks.PLAIN)], right)
