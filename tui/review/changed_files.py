"""The list of changed files, which follows the cursor in the diff."""

from collections.abc import Callable

from textual import events
from textual.strip import Strip

from ..appearance import styles
from ..widgets.canvas import Canvas, top_within
from ..widgets.lines import Span, line, width_of
from ..widgets.panel import frame
from .diff import REVISED, tally
from .diff_rows import name_of
from .state import Review


class ChangedFiles(Canvas):
    def __init__(self, review: Review, moved: Callable[[bool], None]) -> None:
        super().__init__()
        self._review = review
        self._moved = moved
        self._top = 0

    def draw(self, width: int, height: int) -> list[Strip]:
        diff, room = self._review.diff, max(1, height - 2)
        current = diff.row.file if diff.row else 0
        self._top = top_within(current - room // 2, len(diff.files), room)
        shown = range(self._top, min(len(diff.files), self._top + room))
        inside = [self._file(at, width - 2, at == current) for at in shown]
        return frame(width, height, inside, [(" Files ", styles.STRONG)])

    def on_click(self, event: events.Click) -> None:
        diff = self._review.diff
        if 0 <= (at := self._top + event.y - 1) < len(diff.files):
            diff.go(at)
            diff.top = diff.at
            self._moved(False)

    def _file(self, at: int, width: int, current: bool) -> Strip:
        file, comments = self._review.diff.files[at], len(self._review.diff.comments[at])
        right: list[Span] = [(f" ┃{comments} " if comments else " ", styles.ATTENTION)]
        right += [] if file.revised is None else [(f"{REVISED} ", styles.ATTENTION)]
        right += [*tally(file.added, file.removed), (" ", styles.PLAIN)]
        # The end of a path says most.
        name, room = name_of(file), max(2, width - width_of(right) - 1)
        folder, slash, base = (name if len(name) <= room else f"…{name[1 - room :]}").rpartition(
            "/"
        )
        left = [("▌" if current else " ", styles.ACCENT), (folder + slash, styles.QUIET)]
        return line(width, [*left, (base, styles.ACCENT if current else styles.PLAIN)], right)
