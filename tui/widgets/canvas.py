"""A widget that draws its own lines, and repaints only those that changed."""

from textual.color import Color
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ..looks import QUIET
from .lines import line


class Canvas(Widget):
    """It takes no border, padding or colour from CSS, which halves the cost of a frame."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._drawn: list[Strip] = []

    def draw(self, width: int, height: int) -> list[Strip]:
        """Lines of exactly this width. Missing ones are blank."""
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self.size
        if not (width and height):
            return
        before, drawn = self._drawn, self.draw(width, height)[:height]
        if len(drawn) < height:
            drawn += [line(width)] * (height - len(drawn))
        self._drawn = drawn
        changed = [
            Region(0, y, width, 1)
            for y, strip in enumerate(drawn)
            if y >= len(before) or (strip is not before[y] and strip != before[y])
        ]
        if changed:
            self.refresh(*changed)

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
        for colours in self.app.get_line_filters():
            strips = [strip.apply_filter(colours, Color(0, 0, 0)) for strip in strips]
        return strips
