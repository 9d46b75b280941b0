"""Turns the lines that tmux captures into styled text. Nothing but text and style gets through.

Rich's decoder drops the parameters that tmux writes with colons, knows no line-drawing mode, and
lets links and control characters through.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

_TOKEN = re.compile(
    r"\x1b\[(?P<sgr>[0-9;:]*)m"
    r"|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?"
    r"|[\x00-\x1f\x7f-\x9f]"
)
_PIECE = re.compile(f"{_TOKEN.pattern}|(?P<character>.)")
_LINE_DRAWING = str.maketrans("`afgjklmnopqrstuvwxyz{|}~,+.-0", "◆▒°±┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·←→↓↑█")
_SET = {
    1: "bold",
    2: "dim",
    3: "italic",
    4: "underline",
    5: "blink",
    7: "reverse",
    8: "conceal",
    9: "strike",
    21: "underline",
    53: "overline",
}
_CLEAR = {20 + code: {_SET[code]} for code in (3, 4, 5, 7, 8, 9)} | {
    22: {"bold", "dim"},
    55: {"overline"},
}


class Pen(NamedTuple):
    """The state that one line leaves to the next."""

    attributes: frozenset[str] = frozenset()
    color: Color | None = None
    background: Color | None = None
    line_drawing: bool = False


def parse(line: str, pen: Pen) -> tuple[list[Segment], Pen]:
    segments: list[Segment] = []
    at = column = counted = 0
    for token in (*_TOKEN.finditer(line), None):
        if text := line[at : token.start() if token else None]:
            drawn = text.translate(_LINE_DRAWING) if pen.line_drawing else text
            segments.append(Segment(drawn, _style(pen)))
        if token is None:
            break
        at = token.end()
        if token["sgr"] is not None:
            pen = _apply(pen, token["sgr"])
        elif token[0] in "\x0e\x0f":
            pen = pen._replace(line_drawing=token[0] == "\x0e")
        elif token[0] == "\t":
            column += sum(cell_len(segment.text) for segment in segments[counted:])
            counted = len(segments)
            segments.append(Segment(" " * (8 - column % 8), _style(pen)))
    return segments, pen


@lru_cache(maxsize=32)
def refold(screen: str, width: int) -> tuple[str, ...]:
    """A saved screen's lines, broken to a width that it was not drawn for, less its blank end."""
    lines: list[str] = []
    used = 0
    for captured in screen.split("\n"):
        lines.append("")
        column = 0
        for piece in _PIECE.finditer(_without_tabs(captured).rstrip(" ")):
            cells = cell_len(piece["character"] or "")
            if column + cells > width:
                lines.append("")
                column = 0
            lines[-1] += piece[0]
            column += cells
            if (piece["character"] or "").strip():
                used = len(lines)
    return tuple(lines[:used])


def _without_tabs(line: str) -> str:
    """A tab's width depends on its column, which folding changes."""
    pieces, column = [], 0
    for piece in _PIECE.finditer(line):
        blanks = " " * (8 - column % 8) if piece[0] == "\t" else ""
        pieces.append(blanks or piece[0])
        column += cell_len(blanks or piece["character"] or "")
    return "".join(pieces)


@lru_cache(maxsize=2048)
def _style(pen: Pen) -> Style:
    attributes: dict = dict.fromkeys(pen.attributes, True)
    return Style(color=pen.color, bgcolor=pen.background, **attributes)


@lru_cache(maxsize=4096)
def _apply(pen: Pen, parameters: str) -> Pen:
    attributes, color, background, line_drawing = pen
    groups = [[int(part[:4] or 0) for part in group.split(":")] for group in parameters.split(";")]
    while groups:
        code, *details = groups.pop(0)
        if code in (38, 48, 58):
            if not details and groups:
                count = 2 if groups[0] == [5] else 4
                details, groups = [group[0] for group in groups[:count]], groups[count:]
            if code == 38:
                color = _extended_color(details)
            elif code == 48:
                background = _extended_color(details)
        elif code == 0:
            attributes, color, background = frozenset[str](), None, None
        elif code == 4 and details == [0]:
            attributes -= {"underline"}
        elif code == 5 and details == [3]:
            # How tmux writes 53.
            attributes |= {"overline"}
        elif code in _SET:
            attributes |= {_SET[code]}
        elif code in _CLEAR:
            attributes -= _CLEAR[code]
        elif code // 10 in (3, 9):
            color = _basic_color(code % 10, bright=code >= 90)
        elif code // 10 in (4, 10):
            background = _basic_color(code % 10, bright=code >= 100)
    return Pen(attributes, color, background, line_drawing)


def _basic_color(number: int, bright: bool) -> Color | None:
    return Color.from_ansi(number + 8 * bright) if number < 8 else None


def _extended_color(details: list[int]) -> Color | None:
    match [min(detail, 255) for detail in details]:
        case [5, number]:
            return Color.from_ansi(number)
        case [2, *_, red, green, blue]:
            return Color.from_rgb(red, green, blue)
    return None
