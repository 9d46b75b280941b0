"""A widget that draws its own lines, and repaints only those that changed.

Textual's lists, tables and logs repaint through the compositor, which is too slow for the echo of
a key beside many busy tiles. So what the main screens show is drawn, and scrolled, by hand.
"""

from collections.abc import Sequence
from typing import cast

from rich.console import Console, RenderableType
from textual._compositor import CompositorUpdate
from textual.color import Color
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ..appearance.styles import QUIET
from .lines import line

_Row = tuple[int, int, Strip]
"""A line, after its column and row on the terminal."""


class _Rows(CompositorUpdate):
    """Lines that go straight to the terminal.

    A refresh waits for Textual's next frame, and then cuts up every widget on those rows.
    """

    def __init__(self, rows: list[_Row]) -> None:
        self._rows = rows

    def render_segments(self, console: Console) -> str:
        return "".join(
            [f"\x1b[{y + 1};{x + 1}H{strip.render(console)}" for x, y, strip in self._rows]
        )


class Canvas(Widget):
    """It takes no border, padding or colour from CSS, which halves the cost of a frame."""

    ALLOW_SELECT = False
    reuses_strips = False
    """`draw` gives the very same strip for a line that has not changed, which saves comparing."""

    def __init__(self) -> None:
        super().__init__()
        self._drawn: list[Strip] = []

    def draw(self, width: int, height: int) -> list[Strip]:
        """Lines of exactly this width. Missing ones are blank."""
        raise NotImplementedError

    def redraw(self) -> None:
        redraw_together([self])

    def _changes(self) -> list[_Row]:
        """Draw it, and return the lines to write. Those that Textual must paint are left to it."""
        width, height = size = self.size
        if not (width and height):
            return []
        before, drawn = self._drawn, self.draw(width, height)[:height]
        if len(drawn) < height:
            drawn += [line(width)] * (height - len(drawn))
        self._drawn = drawn
        changed = [
            y
            for y, strip in enumerate(drawn)
            if y >= len(before)
            or (strip is not before[y] and (self.reuses_strips or strip != before[y]))
        ]
        if not changed:
            return []
        if len(before) == height and (region := self._uncovered()) and region.size == size:
            x, top = region.offset
            strips = self._filtered([drawn[y] for y in changed])
            return [(x, top + y, strip) for y, strip in zip(changed, strips, strict=True)]
        self.refresh(*(Region(0, y, width, 1) for y in changed))
        return []

    def _uncovered(self) -> Region | None:
        """Its place on the terminal, while all of it shows and nothing can lie on top of it."""
        app, screen = self.app, self.screen
        if not screen.is_active or app._batch_count or app._notifications:
            return None
        place = screen.find_widget(self)
        return place.region if place.clip.contains_region(place.region) else None

    def on_resize(self) -> None:
        self.redraw()

    def render_lines(self, crop: Region) -> list[Strip]:
        width, height = self.size
        if len(self._drawn) != height or (height and self._drawn[0].cell_length != width):
            # Textual paints a new size before it sends the event.
            self.redraw()
        strips = self._drawn[crop.y : crop.bottom]
        if crop.width != width:
            strips = [strip.crop(crop.x, crop.right) for strip in strips]
        if not self.screen.is_active:
            strips = [strip.apply_style(QUIET) for strip in strips]
        return self._filtered(strips)

    def _filtered(self, strips: list[Strip]) -> list[Strip]:
        for colours in self.app.get_line_filters():
            strips = [strip.apply_filter(colours, Color(0, 0, 0)) for strip in strips]
        return strips


def redraw_together(canvases: Sequence[Canvas]) -> None:
    """Those of one screen, in one write, since each write wakes a thread and the terminal."""
    if rows := [row for canvas in canvases for row in canvas._changes()]:
        canvases[0].app._display(canvases[0].screen, cast(RenderableType, _Rows(rows)))


def top_within(top: int, rows: int, room: int) -> int:
    """The row to show first, of more rows than there is room for, without going past an end."""
    return max(0, min(top, rows - room))


def top_following(top: int, cursor: int, margin: int, room: int) -> int:
    """The first row, moved only as far as it takes to show the cursor and a margin around it."""
    return max(min(top, cursor - margin), cursor + margin + 1 - room)
