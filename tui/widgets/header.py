"""The header and the terminal's title: where you are, and how much needs you."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

from textual import events
from textual.strip import Strip

from ...supervisor.plans.states import StepStatus
from ...supervisor.runs.states import Outcome, RunState
from .. import looks
from ..alerts import Urgency
from ..glyphs import RUN_GLYPHS, STEP_GLYPHS
from ..keymap import SCREENS, Keymap
from ..viewpoint import Viewpoint
from ..wording import spending
from .canvas import Canvas
from .lines import Span, line, printable, width_of

# What a narrow header does without, from the first to go to the last.
_EXTRAS = ("tokens", "words", "gaps", "cost", "brand", "branch", "repository", "screens")


class Header(Canvas):
    def __init__(
        self, view: Viewpoint, screen: str, keymap: Keymap[Any], switch: Callable[[str, None], None]
    ) -> None:
        super().__init__()
        self._view = view
        self._shown = screen
        self._keys = {name: keymap.key(name) for name in SCREENS}
        self._switch = switch
        self._tab_columns: dict[str, range] = {}

    def draw(self, width: int, height: int) -> list[Strip]:
        kept = _EXTRAS
        while True:
            left, tabs, right = self._place(kept), self._tabs(kept), self._counts(kept)
            if not kept or sum(map(width_of, (left, *tabs.values(), right))) <= width:
                break
            kept = kept[1:]
        for name, tab in tabs.items():
            self._tab_columns[name] = range(width_of(left), width_of(left) + width_of(tab))
            left += tab
        return [line(width, left, right)]

    def on_click(self, event: events.Click) -> None:
        for name, columns in self._tab_columns.items():
            if event.x in columns:
                self._switch(name, None)

    def _place(self, kept: Sequence[str]) -> list[Span]:
        spans: list[Span] = [(" heeler ", looks.SELECTED)] if "brand" in kept else []
        if self._view.everywhere and "repository" in kept:
            spans.append((" all repositories", looks.STRONG))
        elif (choices := self._view.overview.choices) and "repository" in kept:
            spans.append((f" {PurePath(choices.repo).name}", looks.STRONG))
            if choices.branch and "branch" in kept:
                spans.append((f" · {choices.branch} ", looks.QUIET))
        return spans

    def _tabs(self, kept: Sequence[str]) -> dict[str, list[Span]]:
        words = "screens" in kept
        return {
            name: [
                (f"  {key}", looks.ACCENT),
                (f" {name.title()}" * (words or shown), looks.STRONG if shown else looks.QUIET),
            ]
            for name, key in self._keys.items()
            for shown in [name == self._shown]
        }

    def _counts(self, kept: Sequence[str]) -> list[Span]:
        overview = self._view.overview
        runs = overview.runs.values()
        working = sum(run.state in (RunState.STARTING, RunState.WORKING) for run in runs)
        done = sum(plan.satisfied for plan in overview.plans.values()) + sum(
            run.step is None and run.outcome is Outcome.OK and not run.state.live for run in runs
        )
        alerts = Counter(self._view.alerts.values())
        counts = [
            (working, RUN_GLYPHS[RunState.WORKING], looks.BUSY, "working"),
            *(
                (alerts[urgency], *looks.ALERTS[urgency], looks.ALERT_WORDS[urgency])
                for urgency in Urgency
            ),
            (done, STEP_GLYPHS[StepStatus.DONE], looks.GOOD, "done"),
        ]
        spans: list[Span] = []
        gap = " " * ("gaps" in kept)
        for count, glyph, style, word in counts:
            if count:
                spans.append((f"{gap} {glyph}{gap}{count}", style))
                spans.append((f" {word}" * ("words" in kept), looks.QUIET))
        spent = spending((run.usage for run in runs if "cost" in kept), tokens="tokens" in kept)
        return [*spans, (f"{gap}  {spent} " if spent else " ", looks.QUIET)]


def title(view: Viewpoint) -> str:
    """The counts come first, since a terminal's tab shows only the start."""
    counts = sorted(Counter(view.alerts.values()).items())
    waiting = " ".join(f"{looks.ALERTS[urgency][0]}{count}" for urgency, count in counts)
    place = (choices := view.overview.choices) and PurePath(choices.repo).name
    place = "all" if view.everywhere else place
    return printable(f"{waiting} {f'{place} · ' if place else ''}heeler".lstrip())
