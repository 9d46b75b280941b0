"""Lays out styled text in lines. Whatever passes through here is shown as text, never obeyed."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from ..appearance.styles import PLAIN

Span = tuple[str, Style]

PHONE_COLUMNS = 64
"""A narrower terminal has nothing side by side."""

_COLOURS = re.compile(r"\x1b\[[0-9;:]*m")
_VISIBLE = (
    {code: 0x2400 + code for code in range(32)}
    | dict.fromkeys((*range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)), 0xFFFD)
    | dict.fromkeys((*b"\t\n\r", 0x2028, 0x2029), ord(" "))
)
_LONGEST_WRAPPED = 200_000


def printable(text: str) -> str:
    """One line, with a picture in place of each control character."""
    return text if text.isprintable() else _COLOURS.sub("", text).translate(_VISIBLE)


def width_of(spans: Iterable[Span]) -> int:
    return sum(cell_len(printable(text)) for text, _ in spans)


def clip(spans: Iterable[Span], width: int) -> list[Span]:
    """At most this wide, ending in an ellipsis if anything was cut."""
    spans = [(printable(text[: 8 * width + 64]), style) for text, style in spans if text]
    if width_of(spans) <= width:
        return spans
    kept: list[Span] = []
    for text, style in spans if width > 0 else ():
        if cell_len(text) >= width:
            return [*kept, (set_cell_size(text, width - 1) + "…", style)]
        kept.append((text, style))
        width -= cell_len(text)
    return kept


def shortened(name: str, width: int) -> str:
    """It loses its middle, since the names of a fan's steps differ only at their end."""
    if cell_len(name := printable(name)) <= width or width < 8:
        return name
    ending = chop_cells(name[::-1], width // 3)[0][::-1]
    return f"{set_cell_size(name, width - cell_len(ending) - 1)}…{ending}"


def line(
    width: int, left: Iterable[Span] = (), right: Iterable[Span] = (), fill: Span = (" ", PLAIN)
) -> Strip:
    """Exactly this wide. The left gives way to the right."""
    right = clip(right, width)
    left = clip(left, width - width_of(right))
    gap = (fill[0] * (width - width_of(left) - width_of(right)), fill[1])
    return Strip([Segment(text, style) for text, style in (*left, gap, *right) if text], width)


def centred(width: int, height: int, said: Span) -> list[Strip]:
    """One line in the middle of an area that has nothing else to show."""
    text, style = said
    return [*[line(width)] * (height // 2), line(width, [(text.center(width), style)])]


@lru_cache(maxsize=256)
def wrap(text: str, width: int) -> list[str]:
    if len(text) > _LONGEST_WRAPPED:
        text = f"{text[:_LONGEST_WRAPPED]}\n… {len(text) - _LONGEST_WRAPPED:,} more characters"
    width = max(2, width)
    wrapped: list[str] = []
    for paragraph in text.rstrip().split("\n"):
        current = ""
        for word in re.findall(r"\s*\S+", printable(paragraph.expandtabs(4))):
            if current and cell_len(current) + cell_len(word) > width:
                wrapped.append(current)
                current, word = "", word.lstrip()
            *full, current = (
                chop_cells(current + word, width) if cell_len(word) > width else [current + word]
            )
            wrapped += full
        wrapped.append(current)
    return wrapped
