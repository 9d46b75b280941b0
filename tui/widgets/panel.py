"""A framed box of paragraphs that scrolls."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from textual.geometry import Size
from textual.strip import Strip

from ..appearance import styles
from .canvas import Canvas, top_within
from .lines import Span, line, wrap


class Paragraph(NamedTuple):
    text: str
    style: Style = styles.PLAIN
    label: str = ""
    """Stands to the left of the text, which wraps beside it."""
    label_style: Style = styles.QUIET


def labelled(pairs: Sequence[tuple[str, object]]) -> Iterator[Paragraph]:
    known = [(label[:24], str(value)) for label, value in pairs if value not in (None, "")]
    width = max((len(label) for label, _ in known), default=0) + 2
    return (Paragraph(value, label=label.ljust(width)) for label, value in known)


class Panel(Canvas):
    SCROLL_KEYS = ("J", "K")

    def __init__(self) -> None:
        super().__init__()
        self.at_end = False
        """Its last line is in view."""
        self._top = 0
        self._shown: object = None

    def read(self, direction: int) -> None:
        self.move(direction * max(1, self.size.height // 2 - 1))

    def move(self, rows: int) -> None:
        self._top = max(0, self._top + rows)
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.read(1)

    def on_mouse_scroll_up(self) -> None:
        self.read(-1)

    def framed(
        self,
        width: int,
        height: int,
        shown: object,
        title: Sequence[Span],
        paragraphs: Iterable[Paragraph],
        *,
        tabs: Sequence[Span] = (),
        pinned: Sequence[list[Span]] = (),
        keys: str = "",
    ) -> list[Strip]:
        """It goes back to the top when `shown` changes. `pinned` rows do not scroll."""
        if self._shown != shown:
            self._shown, self._top = shown, 0
        room = max(0, height - 2 - len(pinned))
        rows = list(islice(_rows(paragraphs, width - 4), self._top + room + 1))
        self._top = top_within(self._top, len(rows), room)
        on, back = f"{self.SCROLL_KEYS[0]} more ↓", f"{self.SCROLL_KEYS[1]} back ↑"
        more = on if len(rows) > self._top + room else back if self._top else ""
        inside = [*pinned, *rows[self._top :][:room]]
        foot = " · ".join(filter(None, (more, keys)))
        padded = [
            line(width - 2, [(" ", styles.PLAIN), *row], [(" ", styles.PLAIN)]) for row in inside
        ]
        self.at_end = len(rows) <= self._top + room
        return frame(width, height, padded, title, tabs, right=foot and f" {foot} ")


def frame(
    width: int,
    height: int,
    inside: Sequence[Strip],
    title: Sequence[Span],
    corner: Sequence[Span] = (),
    left: str = "",
    right: str = "",
) -> list[Strip]:
    """`inside` is two cells narrower. `left` and `right` stand in the lower edge."""
    rule, edge, room = ("─", styles.QUIET), styles.QUIET, max(0, height - 2)
    side = line(1, [("│", edge)])
    filled = [*inside[:room], *[line(max(0, width - 2))] * (room - len(inside))]
    return [
        line(width, [("╭", edge), *title], [*corner, ("╮", edge)], rule),
        *(Strip.join([side, each, side]).adjust_cell_length(width) for each in filled),
        line(width, [(f"╰{left}", edge)], [(f"{right}╯", edge)], rule),
    ]


def _rows(paragraphs: Iterable[Paragraph], width: int) -> Iterator[list[Span]]:
    for text, style, label, label_style in paragraphs:
        indent = cell_len(label)
        for at, part in enumerate(wrap(text, width - indent)):
            yield [(" " * indent if at else label, label_style), (part, style)]


class Excerpt(Panel):
    """Text that does not change, above a form. It is as tall as that, where there is room."""

    SCROLL_KEYS = ("pagedown", "pageup")

    def __init__(self, title: str, paragraphs: Sequence[Paragraph]) -> None:
        super().__init__()
        self._title = title
        self._paragraphs = paragraphs

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return 2 + len(list(islice(_rows(self._paragraphs, width - 4), viewport.height)))

    def draw(self, width: int, height: int) -> list[Strip]:
        title = [(f" {self._title} ", styles.QUIET)]
        return self.framed(width, height, None, title, self._paragraphs)
