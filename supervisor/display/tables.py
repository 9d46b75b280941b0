"""Tables and labelled lines, in plain text."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from unicodedata import east_asian_width

from .glyphs import duration


def first_line(text: str | None) -> str:
    return (text or "").partition("\n")[0]


def elapsed(start: datetime | None, end: datetime | None) -> str:
    return duration(((end or datetime.now(UTC)) - start).total_seconds()) if start else ""


def labelled(facts: Iterable[tuple[str, object]]) -> str:
    return "\n".join(table([(name, str(value)) for name, value in facts if value]))


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(_width, column)) for column in zip_longest(*rows, fillvalue="")]
    return [
        "  ".join(
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=False)
        ).rstrip()
        for row in rows
    ]


def _width(text: str) -> int:
    return len(text) + sum(
        east_asian_width(character) in "WF" for character in text if character > "\u10ff"
    )
