"""A framed box of paragraphs that scrolls."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from .. import looks
from .canvas import Canvas
from .lines import Span, line, wrap


class Paragraph(NamedTuple):
    text: str
    style: Style = looks.PLAIN
    label: str = ""
    """Stands to the left of the text, which wraps beside it."""
    label_style: Style = looks.QUIET


def labelled(pairs: Sequence[tuple[str, object]]) -> Iterator[Paragraph]:
    known = [(label[:24], str(value)) for label, value in pairs if value not in (None, "")]
    width = max((len(label) for label, _ in known), default=0) + 2
    return (Paragraph(value, label=label.ljust(width)) for label, value in known)


class Panel(Canvas):
    SCROLL_KEYS = ("J", "K")

    def __init__(self) -> None:
        super().__init__()
        self._top = 0
        self._shown: object = None

    def read(self, direction: int) -> None:
        self._top = max(0, self._top + direction * max(1, self.size.height // 2 - 1))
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
        self._top = max(0, min(self._top, len(rows) - room))
        on, back = f"{self.SCROLL_KEYS[0]} more ↓", f"{self.SCROLL_KEYS[1]} back ↑"
        more = on if len(rows) > self._top + room else back if self._top else ""
        inside = [*pinned, *rows[self._top :][:room]]
        inside += [[]] * (height - 2 - len(inside))
        rule, edge = ("─", looks.QUIET), looks.QUIET
        foot = " · ".join(filter(None, (more, keys)))
        return [
            line(width, [("╭", edge), *title], [*tabs, ("╮", edge)], rule),
            *(line(width, [("│ ", edge), *row], [(" │", edge)]) for row in inside),
            line(width, [("╰", edge)], [(foot and f" {foot} ", edge), ("╯", edge)], rule),
        ]


def _rows(paragraphs: Iterable[Paragraph], width: int) -> Iterator[list[Span]]:
    for text, style, label, label_style in paragraphs:
        indent = cell_len(label)
        for at, part in enumerate(wrap(text, width - indent)):
            yield [(" " * indent if at else label, label_style), (part, style)]
