"""One run's terminal, in a border that says how the run stands."""

from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Offset
from textual.message import Message
from textual.strip import Strip

from ..appearance import styles
from ..mirror import sgr
from ..mirror.commands import Frame
from ..state.overview import Key
from ..widgets.canvas import Canvas
from ..widgets.lines import Span, line
from ..widgets.rail import Picked

_UNDERLINE = Style(underline=True)


class Border(NamedTuple):
    title: tuple[Span, ...] = ()
    state: tuple[Span, ...] = ()
    foot: tuple[Span, ...] = ()
    style: Style = styles.QUIET
    heavy: bool = False
    """Selection and typing show in the line itself, since there may be no colour."""
    typing: bool = False

    @property
    def characters(self) -> str:
        return "╔═╗║╚╝" if self.typing else "┏━┓┃┗┛" if self.heavy else "╭─╮│╰╯"


class Wheeled(Message):
    def __init__(self, key: Key, up: bool, at: Offset) -> None:
        super().__init__()
        self.key = key
        self.up = up
        self.at = at


def first_line(frame: Frame, height: int) -> int:
    """Where to start, so that a screen taller than its tile shows its cursor or its end."""
    if len(frame.lines) <= height or frame.back:
        return 0
    used = [y for y, text in enumerate(frame.lines) if text.strip()]
    last = frame.cursor[1] if frame.cursor else max(used, default=0)
    return max(0, last + 1 - height)


class Tile(Canvas):
    reuses_strips = True

    def __init__(self) -> None:
        super().__init__()
        self.key: Key | None = None
        self._border = Border()
        self._frame = Frame(())
        self._chrome: tuple[int, Strip, Strip] | None = None
        self._rows: dict[tuple[str, sgr.Pen, int | None], tuple[Strip, sgr.Pen]] = {}
        """The last frame's lines, most of which the next frame has too."""

    def advance(self, frame: Frame) -> bool:
        """Take the next frame, unless it would change what the border says."""
        last = self._frame
        if frame.back or last.back or frame.attached != last.attached:
            return False
        self._frame = frame
        return True

    def take(self, border: Border, frame: Frame) -> bool:
        """Returns whether either is news."""
        if (border, frame) == (self._border, self._frame):
            return False
        if border != self._border:
            self._chrome = None
        if (border.style, border.characters) != (self._border.style, self._border.characters):
            self._rows = {}
        self._border, self._frame = border, frame
        return True

    def draw(self, width: int, height: int) -> list[Strip]:
        if width < 3 or height < 3:
            return []
        if self._chrome and self._chrome[0] != width:
            self._chrome = None
        if self._rows and next(iter(self._rows.values()))[0].cell_length != width:
            self._rows = {}
        _, top, bottom = self._chrome = self._chrome or self._draw_chrome(width)
        frame, known, pen = self._frame, self._rows, sgr.Pen()
        start = first_line(frame, height - 2)
        x, cursor_line = frame.cursor or (None, None)
        rows = self._rows = {}
        strips: list[Strip] = []
        lines = (*frame.lines, *[""] * height)[: start + height - 2]
        for y, text in enumerate(lines):
            row = (text, pen, x if y == cursor_line else None)
            strip, pen = rows[row] = known.get(row) or rows.get(row) or self._draw_row(*row, width)
            strips.append(strip)
        return [top, *strips[start:], bottom]

    def on_click(self, event: events.Click) -> None:
        if self.key:
            self.post_message(Picked(self.key, event.chain == 2))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        if self.key:
            self.post_message(Wheeled(self.key, True, event.offset))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        if self.key:
            self.post_message(Wheeled(self.key, False, event.offset))

    def _draw_chrome(self, width: int) -> tuple[int, Strip, Strip]:
        border, style = self._border, self._border.style
        top_left, rule, top_right, _, bottom_left, bottom_right = border.characters
        fill = (rule, style)
        top = line(
            width, [(top_left, style), *border.title], [*border.state, (top_right, style)], fill
        )
        foot = line(width - 2, (), border.foot, fill)
        return (
            width,
            top,
            Strip([Segment(bottom_left, style), *foot, Segment(bottom_right, style)], width),
        )

    def _draw_row(
        self, text: str, pen: sgr.Pen, cursor: int | None, width: int
    ) -> tuple[Strip, sgr.Pen]:
        segments, pen = sgr.parse(text, pen)
        segments = Segment.adjust_line_length(segments, width - 2, styles.PLAIN)
        if cursor is not None:
            segments = _with_cursor(segments, min(cursor, width - 3), self._border.typing)
        side = Segment(self._border.characters[3], self._border.style)
        return Strip([side, *segments, side], width), pen


def _with_cursor(segments: list[Segment], column: int, block: bool) -> list[Segment]:
    for at, segment in enumerate(segments):
        if column < segment.cell_length:
            before, rest = segment.split_cells(column)
            style = segment.style or styles.PLAIN
            cursor = style + (Style(reverse=not style.reverse) if block else _UNDERLINE)
            cut = [before, Segment(rest.text[:1], cursor), Segment(rest.text[1:], style)]
            return [*segments[:at], *(part for part in cut if part.text), *segments[at + 1 :]]
        column -= segment.cell_length
    return segments
