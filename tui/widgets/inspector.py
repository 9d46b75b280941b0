"""The inspector: how the selection stands, in a sentence, and its details in tabs."""

from collections.abc import Callable
from itertools import chain

from textual import events
from textual.strip import Strip

from .. import looks
from ..link import Fetched
from ..overview import Subject
from ..wording import standing
from .lines import Span, width_of
from .panel import Panel, Paragraph
from .tabs import TABS


class Inspector(Panel):
    def __init__(self, subject: Callable[[], Subject], fetched: Fetched) -> None:
        super().__init__()
        self._subject = subject
        self._fetched = fetched
        self._tab = 0

    def turn(self, step: int) -> None:
        self._tab = (self._tab + step) % len(TABS)

    def draw(self, width: int, height: int) -> list[Strip]:
        subject, tab = self._subject(), TABS[self._tab]
        if not subject.name:
            return []
        glyph, style = looks.mark(subject.step, subject.run)
        if subject.plan and not subject.step:
            glyph, style = "▾", looks.PLAN_STYLES[subject.plan.view.state]
        sentence = " ".join(standing(subject)[:1000].split())
        paragraphs = tab.paragraphs(subject, self._fetched)
        first = next(paragraphs, Paragraph(tab.when_empty, looks.QUIET))
        return self.framed(
            width,
            height,
            (subject.plan, subject.name, tab),
            [(f" {subject.name} ", looks.STRONG)],
            chain([first], paragraphs),
            tabs=self._tabs(),
            pinned=[[(f"{glyph} {sentence}", style)]],
            keys="[ ] tabs · I size",
        )

    def on_click(self, event: events.Click) -> None:
        x = self.size.width - 1 - width_of(self._tabs())
        for at, tab in enumerate(TABS):
            if event.y == 0 and x <= event.x < x + len(tab.name) + 2:
                self._tab = at
                self.redraw()
            x += len(tab.name) + 2

    def _tabs(self) -> list[Span]:
        return [
            (f" {tab.name} ", looks.SELECTED if at == self._tab else looks.PLAIN)
            for at, tab in enumerate(TABS)
        ]
