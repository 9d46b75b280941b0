"""The inspector: how the selection stands, in a sentence, and its details in tabs."""

from collections.abc import Iterator
from itertools import chain, islice

from rich.cells import cell_len
from textual import events
from textual.strip import Strip

from .. import looks
from ..link import Fetched
from ..overview import Key
from ..viewpoint import Viewpoint
from ..wording import standing
from .canvas import Canvas
from .lines import Span, line, width_of, wrap
from .tabs import TABS, Paragraph


class Inspector(Canvas):
    def __init__(self, view: Viewpoint, fetched: Fetched) -> None:
        super().__init__()
        self._view = view
        self._fetched = fetched
        self._tab = 0
        self._top = 0
        self._shown: tuple[Key | None, int] | None = None

    def turn(self, step: int) -> None:
        self._tab = (self._tab + step) % len(TABS)

    def read(self, direction: int) -> None:
        self._top = max(0, self._top + direction * max(1, self.size.height // 2 - 1))
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        subject = self._view.subject
        if not subject.name:
            return []
        if self._shown != (shown := (self._view.selected, self._tab)):
            self._shown, self._top = shown, 0
        glyph, style = looks.mark(subject.step, subject.run)
        if subject.plan and not subject.step:
            glyph, style = "▾", looks.PLAN_STYLES[subject.plan.view.state]
        sentence = " ".join(standing(subject)[:1000].split())
        room = height - 3
        rows = list(islice(self._rows(width - 4), self._top + room + 1))
        self._top = max(0, min(self._top, len(rows) - room))
        more = "J more ↓ · " if len(rows) > self._top + room else "K back ↑ · " if self._top else ""
        inside = [[(f"{glyph} {sentence}", style)], *rows[self._top :][:room]]
        inside += [[]] * (height - 2 - len(inside))
        rule, edge = ("─", looks.QUIET), looks.QUIET
        return [
            line(
                width,
                [("╭", edge), (f" {subject.name} ", looks.STRONG)],
                [*self._tabs(), ("╮", edge)],
                rule,
            ),
            *(line(width, [("│ ", edge), *row], [(" │", edge)]) for row in inside),
            line(
                width,
                [("╰", edge)],
                [(f" {more}[ ] tabs · I size ", looks.QUIET), ("╯", edge)],
                rule,
            ),
        ]

    def on_click(self, event: events.Click) -> None:
        x = self.size.width - 1 - width_of(self._tabs())
        for at, tab in enumerate(TABS):
            if event.y == 0 and x <= event.x < x + len(tab.name) + 2:
                self._tab = at
                self.redraw()
            x += len(tab.name) + 2

    def on_mouse_scroll_down(self) -> None:
        self.read(1)

    def on_mouse_scroll_up(self) -> None:
        self.read(-1)

    def _tabs(self) -> list[Span]:
        return [
            (f" {tab.name} ", looks.SELECTED if at == self._tab else looks.PLAIN)
            for at, tab in enumerate(TABS)
        ]

    def _rows(self, width: int) -> Iterator[list[Span]]:
        tab = TABS[self._tab]
        paragraphs = tab.paragraphs(self._view.subject, self._fetched)
        first = next(paragraphs, Paragraph(tab.when_empty, looks.QUIET))
        for text, style, label, label_style in chain([first], paragraphs):
            indent = cell_len(label)
            for at, part in enumerate(wrap(text, width - indent)):
                yield [(" " * indent if at else label, label_style), (part, style)]
