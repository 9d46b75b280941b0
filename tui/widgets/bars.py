"""The header, the footer, and the banner between the grid and the footer."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

from textual import events
from textual.geometry import Size
from textual.strip import Strip

from ...supervisor.plans.states import StepStatus
from ...supervisor.runs.states import Outcome, RunState
from .. import looks
from ..actions import COME_BACK
from ..alerts import Urgency
from ..glyphs import GATE, RUN_GLYPHS, STEP_GLYPHS
from ..keymap import SCREENS, Action, Keymap, State
from ..viewpoint import Viewpoint
from ..wording import spending
from .canvas import Canvas
from .lines import Span, line, width_of, wrap

_ALERTS = {
    Urgency.QUESTION: (RUN_GLYPHS[RunState.BLOCKED], "asking", looks.ATTENTION),
    Urgency.APPROVAL: (GATE, "to approve", looks.ATTENTION),
    Urgency.FAILURE: (STEP_GLYPHS[StepStatus.FAILED], "stuck", looks.BAD),
    Urgency.RESIDUE: (RUN_GLYPHS[RunState.RETAINED], "left over", looks.ATTENTION),
    Urgency.UNREAD: (RUN_GLYPHS[RunState.IDLE], "unread", looks.GOOD),
}

# What a narrow header does without, from the first to go to the last.
_EXTRAS = ("tokens", "words", "gaps", "cost", "brand", "branch", "repository", "screens")


class Header(Canvas):
    def __init__(self, view: Viewpoint, screen: str, switch: Callable[[str, None], None]) -> None:
        super().__init__()
        self._view = view
        self._shown = screen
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
        if (choices := self._view.overview.choices) and "repository" in kept:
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
            for name, key in SCREENS.items()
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
            (working, RUN_GLYPHS[RunState.WORKING], "working", looks.BUSY),
            *((alerts[urgency], *_ALERTS[urgency]) for urgency in Urgency),
            (done, STEP_GLYPHS[StepStatus.DONE], "done", looks.GOOD),
        ]
        spans: list[Span] = []
        gap = " " * ("gaps" in kept)
        for count, glyph, word, style in counts:
            if count:
                spans.append((f"{gap} {glyph}{gap}{count}", style))
                spans.append((f" {word}" * ("words" in kept), looks.QUIET))
        spent = spending((run.usage for run in runs if "cost" in kept), tokens="tokens" in kept)
        return [*spans, (f"{gap}  {spent} " if spent else " ", looks.QUIET)]


class Banner(Canvas):
    """Says what is wrong with the connection, or what a guide has to say."""

    def __init__(self) -> None:
        super().__init__()
        self._said: Span = ("", looks.PLAIN)
        self.display = False

    def say(self, said: Span) -> None:
        if said != self._said:
            self._said, self.display = said, bool(said[0])
            self.refresh(layout=True)
            self.redraw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(wrap(self._said[0], width - 3))

    def draw(self, width: int, height: int) -> list[Strip]:
        text, style = self._said
        return [
            line(width, [("▌ ", style), (part, looks.PLAIN if at else style)])
            for at, part in enumerate(wrap(text, width - 3))
        ]


class Footer(Canvas):
    def __init__(self, view: Viewpoint, state: State, keymap: Keymap[State]) -> None:
        super().__init__()
        self._view = view
        self._offered = lambda: (each for each in keymap.actions.values() if each.offered(state))
        self._always = [*_hint(keymap.actions["help"]), *_hint(keymap.actions["quit"])]
        self._flash = ""

    def flash(self, message: str) -> None:
        """Show a message in place of the keys, for a while or until it is replaced."""
        if message != self._flash:
            self._flash = message
            self.redraw()
            if message:
                self.set_timer(5, lambda: self._flash == message and self.flash(""))

    def draw(self, width: int, height: int) -> list[Strip]:
        view = self._view
        if view.typing:
            return [self._typing(width, view.typing)]
        if self._flash:
            return [line(width, [(f" {self._flash}", looks.ATTENTION)])]
        left: list[Span] = []
        for action in self._offered():
            if width_of([*left, *_hint(action), *self._always]) < width:
                left += _hint(action)
        return [line(width, left, self._always)]

    def _typing(self, width: int, run_id: str) -> Strip:
        run = self._view.overview.runs.get(run_id)
        name = (run.step or run.name) if run else "It"
        if run and run.state.live:
            left = [
                (" TYPING ", looks.TYPING + looks.REVERSE),
                (f" Every key goes to {name}.", looks.PLAIN),
            ]
        else:
            # Giving the keyboard back unasked would turn the rest of a sentence into commands.
            left = [
                (" ENDED ", looks.ATTENTION + looks.REVERSE),
                (f" {name} takes no more keys.", looks.PLAIN),
            ]
        return line(width, left, hints((COME_BACK, "comes back")))


def hints(*pairs: tuple[str, str]) -> list[Span]:
    return [
        span
        for key, meaning in pairs
        for span in ((f" {key}", looks.ACCENT), (f" {meaning} ", looks.PLAIN))
    ]


def _hint(action: Action[Any]) -> list[Span]:
    return hints((action.keys[0].replace("escape", "esc"), action.hint or action.id))
