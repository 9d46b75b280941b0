"""The inspector: how the selection stands, in a sentence, and its details in tabs.

Textual's tabs take rows of their own and want the focus. These stand in the border, since the
inspector may have only six rows.
"""

import time
from collections.abc import Callable, Sequence
from itertools import chain

from textual import events
from textual.strip import Strip

from ...supervisor.model.permissions import Permission
from ..appearance import styles
from ..appearance.wording import cautions, clashes, standing, unlanded
from ..connection import Fetched
from ..state.alerts import Urgency, pull_request
from ..state.overview import Subject
from .inspector_tabs import TABS, Tab
from .lines import PHONE_COLUMNS, Span, shortened, width_of, wrap
from .panel import Panel, Paragraph

_SECONDS_TO_NOTICE = 1.5
"""A key that comes this soon after one request has replaced another may be for the first."""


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
        self._request: Permission | None = None
        """The last that was drawn."""
        self._drawn_at = self._trusted_from = 0.0
        self._whole = False

    def turn(self, step: int) -> None:
        self.wanted = True
        self._tab = (self._tab + step) % len(self._all)

    def has_shown(self, request: Permission) -> bool:
        """All of it is in view, and it has not only just taken the place of another."""
        in_view = self.display and self._whole and request == self._request
        return in_view and time.monotonic() >= self._trusted_from

    def rows_for(self, request: Permission) -> int:
        return 2 + len(_lines_of(request, self.size.width or self.app.size.width))

    def _draw_request(self, request: Permission, width: int, height: int) -> list[Strip]:
        now = time.monotonic()
        if request != self._request:
            replaces = self._request and now - self._drawn_at < 2 * _SECONDS_TO_NOTICE
            self._trusted_from = now + _SECONDS_TO_NOTICE if replaces else 0
        lines = _lines_of(request, width)
        self._request, self._drawn_at, self._whole = request, now, len(lines) <= height - 2
        title = [(f" {shortened(self._subject().name, width - 4)} ", styles.STRONG)]
        return self.framed(width, height, request.id, title, lines, keys="I size")

    def draw(self, width: int, height: int) -> list[Strip]:
        subject, tab = self._subject(), self._all[self._tab]
        if not subject.name:
            return []
        if subject.run and subject.run.permission and not self._tab:
            return self._draw_request(subject.run.permission, width, height)
        self._whole = False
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


def _lines_of(request: Permission, width: int) -> list[Paragraph]:
    """An argument's further lines are indented, so that none can pass for another argument."""
    asks = [
        Paragraph(part, styles.ATTENTION) for part in wrap(f"! Allow {request.tool}?", width - 4)
    ]
    return asks + [
        Paragraph(part, label="  " * bool(at))
        for name, value in request.spelled_out
        for at, part in enumerate(wrap(f"{name}: {value}", width - 6))
    ]
