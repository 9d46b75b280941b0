"""All the changed files as one list of rows, with the comments among them, and a cursor."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...supervisor.model.review import Comment, FileDiff
from ..widgets.lines import wrap
from .patch import Line, lines_of, place_of


class Row(NamedTuple):
    file: int
    line: int
    comment: Comment | None = None
    words: str = ""
    """Its share of the comment."""


class Spot(NamedTuple):
    """A place that can be found again after the files have changed."""

    name: str
    line: Line


def name_of(file: FileDiff) -> str:
    return f"{file.project}: {file.path}" if file.project else file.path


class DiffRows:
    def __init__(self) -> None:
        self.files: Sequence[FileDiff] = ()
        self.lines: list[list[Line]] = []
        """By file."""
        self.rows: list[Row] = []
        self.starts: list[int] = []
        """The first row of each file."""
        self.comments: list[list[Comment]] = []
        """By file."""
        self.at = 0
        self.top = 0
        self._laid: object = None

    @property
    def row(self) -> Row | None:
        return self.rows[self.at] if self.rows else None

    @property
    def spot(self) -> Spot | None:
        row = self.row
        return row and Spot(name_of(self.files[row.file]), self.lines[row.file][row.line])

    def lay(self, files: Sequence[FileDiff], comments: Sequence[Comment], width: int) -> None:
        """The cursor stays on its line, and that line where it is on the screen."""
        if self._laid == (laid := (files, comments, width)):
            return
        was, spot, same = self.row, self.spot, files == self.files
        if not same:
            known = dict(zip(self.files, self.lines, strict=True))
            self.lines = [known.get(file) or lines_of(file) for file in files]
        self._laid, self.files, self.rows, self.starts = laid, files, [], []
        self.comments = [
            [each for each in comments if each.path == file.path and each.to in file.authors]
            for file in files
        ]
        for file in range(len(files)):
            self.starts.append(len(self.rows))
            self._add_rows(file, width)
        height, self.at = self.at - self.top, 0
        if was and same:
            self.go(was.file, was.line)
        elif spot:
            self.find(spot)
        self.top = max(0, self.at - height)

    def move(self, steps: int) -> None:
        self.at = max(0, min(self.at + steps, len(self.rows) - 1))

    def go(self, file: int, line: int = 0) -> None:
        self.at = bisect_left(self.rows, (file, line), key=lambda row: row[:2])

    def find(self, spot: Spot) -> None:
        def distance(line: Line) -> tuple[bool, int]:
            return line[:2] != spot.line[:2], abs((line.number or 0) - (spot.line.number or 0))

        for file, lines in enumerate(self.lines):
            if name_of(self.files[file]) == spot.name:
                self.go(file, lines.index(min(lines, key=distance)))

    def jump(self, stops: Sequence[int], direction: int) -> bool:
        """To the next of these rows, or the previous. Returns whether there was one."""
        at = bisect_right(stops, self.at) if direction > 0 else bisect_left(stops, self.at) - 1
        if found := 0 <= at < len(stops):
            self.at = stops[at]
        return found

    def is_revised(self, row: Row) -> bool:
        """Its line has changed since the operator's last look."""
        revised, line = self.files[row.file].revised, self.lines[row.file][row.line]
        if not (revised and line.number) or line.kind == "removed" or row.comment:
            return False
        at = bisect_left(revised, line.number)
        return revised[at : at + 1] == (line.number,)

    def revisions(self) -> list[int]:
        """The rows at which a run of such lines begins, or the file's own if none is in view."""
        marked = {at for at, row in enumerate(self.rows) if self.is_revised(row)}
        unmarked = {*range(len(self.files))} - {self.rows[at].file for at in marked}
        whole = (self.starts[file] for file in unmarked if self.files[file].revised is not None)
        return sorted([*(at for at in marked if at - 1 not in marked), *whole])

    def changes(self) -> list[int]:
        """The rows at which a run of added or removed lines begins."""
        changed = ("added", "removed")
        return [
            at
            for at, (file, line, comment, _) in enumerate(self.rows)
            if not comment and self.lines[file][line].kind in changed
            if self.lines[file][line - 1].kind not in changed
        ]

    def _add_rows(self, file: int, width: int) -> None:
        lines, below = self.lines[file], defaultdict(list)
        for comment in self.comments[file]:
            at = place_of(comment, lines)
            moved = (
                f"On line {comment.line}, which has changed: " if comment.line and not at else ""
            )
            below[at] += [Row(file, at, comment, w) for w in wrap(moved + comment.text, width)]
        for at in range(len(lines)):
            self.rows += (Row(file, at), *below.get(at, ()))
