"""The inspector: how the selection stands, in a sentence, and its details in tabs.

Textual's tabs take rows of their own and want the focus. These stand in the border, since the
inspector may have only six rows.
"""

from collections.abc import Callable, Sequence
from itertools import chain

from textual import events
from textual.strip import Strip

from ..appearance import styles
from ..appearance.wording import cautions, clashes, standing, unlanded
from ..connection import Fetched
from ..state.alerts import Urgency, pull_request
from ..state.overview import Subject
from .inspector_tabs import TABS, Tab
from .lines import PHONE_COLUMNS, Span, shortened, width_of, wrap
from .panel import Panel, Paragraph


class Inspector(Panel):
    def __init__(
        self,
        subject: Callable[[], Subject],
        fetched: Fetched,
        tabs: Sequence[Tab] = TABS,
        keys: str = "[ ] tabs · I size",
        told: Callable[[], Sequence[str]] = tuple,
    ) -> None:
        super().__init__()
        self.wanted = True
        """The operator has not hidden it."""
        self.enlarged = False
        self._subject = subject
        self._fetched = fetched
        self._all = tabs
        self._keys = keys
        self._told = told
        self._tab = 0

    def turn(self, step: int) -> None:
        self.wanted = True
        self._tab = (self._tab + step) % len(self._all)

    def draw(self, width: int, height: int) -> list[Strip]:
        subject, tab = self._subject(), self._all[self._tab]
        if not subject.name:
            return []
        glyph, style = styles.mark(subject.step, subject.run)
        if subject.plan and not subject.step:
            glyph, style = "▾", styles.PLAN_STYLES[subject.plan.view.state]
        if (pull := pull_request(subject)) and pull.alert:
            glyph, style = styles.ALERTS[Urgency.FAILURE]
        sentence = " ".join(standing(subject, width - 6)[:1000].split())
        said = [*self._told(), *(cautions(subject.step) if subject.step else ())]
        said += unlanded(subject.run) if subject.run else []
        said += [f"It clashes {clash}." for clash in clashes(subject.step, subject.run)]
        warnings = [Paragraph(each, styles.ATTENTION) for each in said if each not in sentence]
        # The reason why something is stuck is seldom short, and a tall inspector has room for it.
        lines = wrap(sentence, width - 6)
        most = max(2, min(4, (height - 3) // 3))
        lines = [*lines[: most - 1], " ".join(lines[most - 1 :])] if lines[most:] else lines
        room = width - 4 - width_of(self._tabs())
        paragraphs = tab.paragraphs(subject, self._fetched)
        first = next(paragraphs, Paragraph(tab.when_empty, styles.QUIET))
        return self.framed(
            width,
            height,
            (subject.address, tab),
            [(f" {shortened(subject.name, room)} ", styles.STRONG)],
            chain(warnings, [first], paragraphs),
            tabs=self._tabs(),
            pinned=[[(f"{' ' if at else glyph} {text}", style)] for at, text in enumerate(lines)],
            keys=self._keys,
        )

    def on_click(self, event: events.Click) -> None:
        if self.app.size.width < PHONE_COLUMNS:
            self.turn(event.y == 0)
            self.redraw()
            return
        x = self.size.width - 1 - width_of(self._tabs())
        for at, tab in enumerate(self._all):
            if event.y == 0 and x <= event.x < x + len(tab.name) + 2:
                self._tab = at
                self.redraw()
            x += len(tab.name) + 2

    def _tabs(self) -> list[Span]:
        if self.app.size.width < PHONE_COLUMNS:
            return [(f" {self._all[self._tab].name} ", styles.SELECTED)]
        return [
            (f" {tab.name} ", styles.SELECTED if at == self._tab else styles.PLAIN)
            for at, tab in enumerate(self._all)
        ]
