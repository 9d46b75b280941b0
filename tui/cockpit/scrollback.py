"""A run's history as rows, with a cursor, a search and a selection."""

import re
from bisect import bisect_left
from itertools import chain
from typing import NamedTuple

from rich.cells import chop_cells

from ..widgets.lines import printable, wrap


class Row(NamedTuple):
    line: int
    text: str


class Scrollback:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.rows = [Row(len(self.lines) - 1, "")]
        """Until `fit` gives it a width, only the one that puts the cursor at the end."""
        self.cursor = 0
        """A row, as `anchor` is a line."""
        self.anchor: int | None = None
        self.matches: list[int] = []
        self.search = ""
        self.pattern: re.Pattern[str] | None = None
        self._width: int | None = None

    @property
    def line(self) -> int:
        return self.rows[self.cursor].line

    @property
    def selected(self) -> range:
        """The cursor's line, and those from the anchor to it."""
        other = self.line if self.anchor is None else self.anchor
        return range(min(self.line, other), max(self.line, other) + 1)

    def fit(self, width: int) -> None:
        if width != self._width:
            line, self._width = self.line, width
            self.rows = [
                Row(at, part) for at, text in enumerate(self.lines) for part in _fold(text, width)
            ]
            self.go_to(line)

    def move(self, rows: int) -> None:
        self.cursor = max(0, min(len(self.rows) - 1, self.cursor + rows))

    def go_to(self, line: int) -> None:
        """Of a long line's rows, to the first with a match."""
        first, end = (bisect_left(self.rows, (each,)) for each in (line, line + 1))
        hits = (at for at in range(first, end) if self._has_match(self.rows[at].text))
        self.cursor = next(hits, first)

    def look_for(self, text: str, start: int) -> None:
        """Go to the nearest match at or above a line. Only a capital makes case matter."""
        self.search = text
        flags = re.IGNORECASE if text == text.lower() else re.NOFLAG
        self.pattern = re.compile(re.escape(text), flags) if text else None
        self.matches = [at for at, line in enumerate(self.lines) if self._has_match(line)]
        above = bisect_left(self.matches, start + 1) - 1
        self.go_to(self.matches[above] if self.matches else start)

    def next_match(self, direction: int) -> None:
        """It wraps round."""
        if self.matches:
            at = bisect_left(self.matches, self.line + (direction > 0)) - (direction < 0)
            self.go_to(self.matches[at % len(self.matches)])

    def _has_match(self, text: str) -> bool:
        return bool(self.pattern and self.pattern.search(text))


def _fold(line: str, width: int) -> list[str]:
    if len(line) <= width and line.isascii() and line.isprintable():
        return [line]
    # `wrap` cuts a huge text short, and the end of a line may be what is looked for.
    pieces = chop_cells(printable(line), 100_000) if len(line) > 100_000 else [line]
    return list(chain.from_iterable(wrap(piece, width) for piece in pieces))
