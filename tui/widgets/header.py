"""The header and the terminal's title: where you are, and how much needs you.

Textual's header has only a title and a clock. This one drops its parts one by one as it narrows.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import PurePath
from typing import Any

from textual import events
from textual.strip import Strip

from ...supervisor.display import spending
from ...supervisor.display.glyphs import RUN_GLYPHS, STEP_GLYPHS
from ...supervisor.model.runs import Outcome, RunState
from ...supervisor.model.steps import StepStatus
from ..appearance import styles
from ..appearance.wording import allowances
from ..keymap import SCREENS, Keymap, ScreenName
from ..state.alerts import Urgency
from ..state.selection import Selection
from .canvas import Canvas
from .lines import Span, line, printable, shortened, width_of

# What a narrow header does without, from the first to go to the last.
_EXTRAS = (
    *("tokens", "words", "windows", "gaps", "cost", "brand", "branch"),
    *("allowances", "repository", "screens"),
)


class Header(Canvas):
    def __init__(
        self,
        selection: Selection,
        screen: ScreenName,
        keymap: Keymap[Any],
        switch: Callable[[ScreenName, None], None],
        clock: Callable[[], datetime],
    ) -> None:
        super().__init__()
        self._selection = selection
        self._shown = screen
        self._keys: dict[ScreenName, str] = {name: keymap.key(name) for name in SCREENS}
        self._switch = switch
        self._clock = clock
        self._tab_columns: dict[ScreenName, range] = {}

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
        spans: list[Span] = [(" heeler ", styles.SELECTED)] if "brand" in kept else []
        if self._selection.everywhere and "repository" in kept:
            spans.append((" all repositories", styles.STRONG))
        elif (choices := self._selection.overview.choices) and "repository" in kept:
            spans.append((f" {PurePath(choices.repo).name}", styles.STRONG))
            if choices.branch and "branch" in kept:
                spans.append((f" · {choices.branch} ", styles.QUIET))
        return spans

    def _tabs(self, kept: Sequence[str]) -> dict[ScreenName, list[Span]]:
        words = "screens" in kept
        return {
            name: [
                (f"  {key}", styles.ACCENT),
                (f" {name.title()}" * (words or shown), styles.STRONG if shown else styles.QUIET),
            ]
            for name, key in self._keys.items()
            for shown in [name == self._shown]
        }

    def _counts(self, kept: Sequence[str]) -> list[Span]:
        overview = self._selection.overview
        runs = overview.runs.values()
        working = sum(run.state in (RunState.STARTING, RunState.WORKING) for run in runs)
        done = sum(plan.satisfied for plan in overview.plans.values()) + sum(
            not (run.plan or run.successor or run.state.live) and run.outcome is Outcome.OK
            for run in runs
        )
        alerts = Counter(self._selection.alerts.values())
        counts = [
            (working, RUN_GLYPHS[RunState.WORKING], styles.BUSY, "working"),
            *(
                (alerts[urgency], *styles.ALERTS[urgency], styles.ALERT_WORDS[urgency])
                for urgency in Urgency
            ),
            (done, STEP_GLYPHS[StepStatus.DONE], styles.GOOD, "done"),
        ]
        spans: list[Span] = []
        gap = " " * ("gaps" in kept)
        if silent := overview.silent_hosts:
            who = shortened(silent[0], 12) if len(silent) == 1 else f"{len(silent)} hosts"
            spans.append((f"{gap} {who} silent", styles.BAD))
        for count, glyph, style, word in counts:
            if count:
                spans.append((f"{gap} {glyph}{gap}{count}", style))
                spans.append((f" {word}" * ("words" in kept), styles.QUIET))
        if "allowances" in kept:
            used = allowances(overview.allowances, self._clock(), every="windows" in kept)
            spans.append((used and f"{gap}  {used}", styles.QUIET))
        spent = spending.brief(overview.spent, tokens="tokens" in kept) * ("cost" in kept)
        return [*spans, (f"{gap}  {spent} " if spent else " ", styles.QUIET)]


def title(selection: Selection) -> str:
    """The counts come first, since a terminal's tab shows only the start."""
    counts = sorted(Counter(selection.alerts.values()).items())
    waiting = " ".join(f"{styles.ALERTS[urgency][0]}{count}" for urgency, count in counts)
    place = (choices := selection.overview.choices) and PurePath(choices.repo).name
    place = "all" if selection.everywhere else place
    return printable(f"{waiting} {f'{place} · ' if place else ''}heeler".lstrip())
