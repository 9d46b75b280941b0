"""Reads one file's patch into numbered lines, and finds the line that a comment is on."""

import re
from itertools import takewhile
from typing import Literal, NamedTuple

from ...supervisor.model.review import Comment, FileDiff

Kind = Literal["file", "note", "hunk", "kept", "added", "removed"]

LONGEST_QUOTE = 300

_MOST_PAIRED = 8
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_MARKS: dict[str, Kind] = {"+": "added", "-": "removed", "\\": "note"}
_SAID = {
    "new file mode 100644": "A new file.",
    "new file mode 100755": "A new, executable file.",
    "new file mode 120000": "A new link.",
    "deleted file mode": "Deleted.",
    "new mode 100755": "Now executable.",
    "new mode 100644": "No longer executable.",
    "Binary files": "Binary, so it is not shown.",
}


class Line(NamedTuple):
    kind: Kind
    text: str
    number: int | None = None
    """A removed line has the one that it had before."""


def lines_of(file: FileDiff) -> list[Line]:
    """The first stands for the file itself."""
    notes = [f"Renamed from {file.was}."] if file.was else []
    lines: list[Line] = []
    old = new = None
    for text in file.patch.split("\n")[:-1]:
        if text.startswith("@@") and (hunk := _HUNK.match(text)):
            old, new = int(hunk[1]), int(hunk[2])
            lines.append(Line("hunk", text))
        elif old is None or new is None or text.startswith("diff --git "):
            old = new = None
            notes += [said for start, said in _SAID.items() if text.startswith(start)]
        else:
            kind = _MARKS.get(text[:1], "kept")
            number = None if kind == "note" else old if kind == "removed" else new
            lines.append(Line(kind, text[1:].removesuffix("\r"), number))
            old, new = old + (kind in ("kept", "removed")), new + (kind in ("kept", "added"))
    noted = [Line("note", " ".join(notes))] if notes else []
    cut = [Line("note", "The rest is too long to show.")] if file.cut else []
    return [Line("file", file.path), *noted, *lines, *cut]


def place_of(comment: Comment, lines: list[Line]) -> int:
    """The nearest line that says what its line said, or else the file's own."""
    alike = (
        (abs(line.number - comment.line), at)
        for at, line in enumerate(lines)
        if line.number and comment.line and line.text[:LONGEST_QUOTE] == comment.code
        if (line.kind == "removed") == comment.removed
    )
    return min(alike, default=(0, 0))[1]


def counterpart(lines: list[Line], at: int) -> Line | None:
    """Where a few lines replace as many, the one that this replaces or is replaced by."""
    kind = lines[at].kind
    if kind not in ("added", "removed"):
        return None
    first = max(0, at - 2 * _MOST_PAIRED)
    near = "".join(line.kind[0] for line in lines[first : at + 2 * _MOST_PAIRED])
    for found in re.finditer("(r+)(a+)", near):
        count = len(found[1])
        if found.start() <= at - first < found.end() and len(found[2]) == count < _MOST_PAIRED:
            return lines[at + count if kind == "removed" else at - count]
    return None


def changed_part(text: str, other: str) -> range:
    """Of `text`. It is empty where the two have so little in common that it would only dazzle."""
    ours, theirs = (re.findall(r"\w+|\W", each) for each in (text, other))
    before = _shared(ours, theirs)
    after = _shared(ours[len(before) :][::-1], theirs[len(before) :][::-1])
    start, end = len("".join(before)), len(text) - len("".join(after))
    shared = len(text[:start].strip()) + len(text) - end
    return range(start, end) if 2 * shared >= len(text.strip()) else range(0)


def _shared(ours: list[str], theirs: list[str]) -> list[str]:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))
    return [word for word, _ in pairs]
