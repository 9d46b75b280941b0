"""The rail: every plan as a graph, one row a step, and then the lone runs.

Textual's tree has one parent for each node, and so cannot draw a step with several blockers.
"""

from collections.abc import Callable
from datetime import datetime
from pathlib import PurePath
from typing import NamedTuple

from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip

from ...supervisor.api.views import PullRequestView
from ...supervisor.display import pull_requests
from ...supervisor.display.glyphs import CLASH, SANDBOX, STEP_GLYPHS
from ...supervisor.model.plans import PlanState
from ...supervisor.model.pull_requests import PullState
from ...supervisor.model.runs import RunState
from ...supervisor.model.steps import StepStatus
from ..appearance import styles
from ..appearance.wording import LANDING_WORDS, brief, cautions, clashes
from ..state.graph import Graph
from ..state.lanes import TRACED, Row
from ..state.outline import Entry
from ..state.overview import Key, Plan
from ..state.selection import Selection
from . import search
from .canvas import Canvas, top_following, top_within
from .lines import Span, line, shortened, width_of

_MARGIN = 2
"""Rows kept in view beyond the selection."""


class Picked(Message):
    """The operator clicked on something that can be selected."""

    def __init__(self, key: Key, twice: bool) -> None:
        super().__init__()
        self.key = key
        self.twice = twice


class _Lit(NamedTuple):
    """What the selected step waits for and what waits for it, itself included."""

    graph: Graph | None = None
    step: str = ""
    upstream: int = 0
    downstream: int = 0


class Rail(Canvas):
    """Only the rows in view are drawn, however many there are."""

    def __init__(self, selection: Selection, clock: Callable[[], datetime]) -> None:
        super().__init__()
        self._selection = selection
        self._clock = clock
        self._top = 0
        self._revealed: tuple[int | None, int] | None = None
        self._lit = _Lit()
        self._keys: list[Key | None] = []
        """What each line stands for."""

    def draw(self, width: int, height: int) -> list[Strip]:
        selection = self._selection
        if not (selection.filter or selection.filtering):
            return self._rows(width, height)
        rows = self._rows(width, max(1, height - 1))
        self._keys.insert(0, None)
        found = (
            f" {selection.matches or 'none'} found ",
            styles.QUIET if selection.matches else styles.BAD,
        )
        prompt = search.prompt(selection.filter[-max(1, width - 18) :], selection.filtering)
        return [line(width, prompt, [found] * bool(selection.filter)), *rows]

    def _rows(self, width: int, height: int) -> list[Strip]:
        self._light_up()
        self._scroll(height)
        entries = self._selection.entries
        shown = entries[self._top : self._top + height]
        if height > 2 * _MARGIN and self._top and (plan := shown[0].plan) is shown[1].plan and plan:
            # A long plan's own row stays in view above its steps.
            shown[0] = entries[self._selection.positions[Key("plan", plan.view.name)]]
        self._keys = [entry.key for entry in shown]
        widest: dict[Plan | None, int] = {}
        for entry in shown:
            if entry.row:
                lanes = min(len(entry.row.text), TRACED, width // 3)
                widest[entry.plan] = max(widest.get(entry.plan, 0), lanes)
        strips = [self._entry(entry, width - 1, widest.get(entry.plan, 0)) for entry in shown]
        thumb = range(0)
        if len(entries) > height:
            length = max(1, height * height // len(entries))
            start = (height - length) * self._top // (len(entries) - height)
            thumb = range(start, start + length)
        return [
            Strip.join([strip, line(1, [("▐" if y in thumb else " ", styles.QUIET)])])
            for y, strip in enumerate(strips)
        ]

    def on_click(self, event: events.Click) -> None:
        for key in filter(None, self._keys[event.y :][:1]):
            self.post_message(Picked(key, event.chain == 2))

    def on_mouse_scroll_down(self) -> None:
        self._top += 3
        self.redraw()

    def on_mouse_scroll_up(self) -> None:
        self._top -= 3
        self.redraw()

    def _scroll(self, height: int) -> None:
        selection = self._selection
        at = selection.positions.get(selection.selected) if selection.selected else None
        if at is not None and (at, height) != self._revealed:
            self._top = top_following(self._top, at, _MARGIN, height)
        self._revealed = (at, height)
        self._top = top_within(self._top, len(selection.entries), height)

    def _light_up(self) -> None:
        plan, step, _ = self._selection.subject
        if not (plan and step):
            self._lit = _Lit()
        elif (self._lit.graph, self._lit.step) != (graph := plan.graph, step.name):
            at = graph.position[step.name]
            self._lit = _Lit(graph, step.name, graph.upstream[at], graph.downstream(at))

    def _entry(self, entry: Entry, width: int, lanes: int) -> Strip:
        key, plan, row = entry.key, entry.plan, entry.row
        lit = self._lit if plan and plan.graph is self._lit.graph else _Lit()
        if entry.repo:
            name = (f" {PurePath(entry.repo).name} ", styles.ACCENT)
            return line(
                width, [(" ──", styles.QUIET), name], [(" ", styles.PLAIN)], ("─", styles.QUIET)
            )
        if entry.pending:
            waits = f" {entry.gutter}{STEP_GLYPHS[StepStatus.WAITING]}  {entry.pending}-*"
            note = " fan-out " * (len(waits) + 9 <= width)
            return line(width, [(waits, styles.QUIET)], [(note, styles.QUIET)])
        if key is None:
            left = _lanes(row, lanes, lit) if row else [(entry.heading, styles.STRONG)]
            return line(width, [(f" {entry.gutter}", styles.QUIET), *left])
        selected = key == self._selection.selected
        margin = [("▌" if selected else " ", styles.ACCENT), (entry.gutter, styles.QUIET)]
        if key.kind == "plan" and plan:
            return self._plan(plan, width, margin, selected)
        _, step, run = subject = self._selection.overview.subject(key)
        glyph, style = styles.mark(step, run)
        name_style = styles.STRONG if key in self._selection.alerts else styles.PLAIN
        if row and plan:
            left = [*margin, *_lanes(row, lanes, lit, (glyph, style))]
        else:
            left = [*margin, (glyph, style)]
        if plan:
            bit = 1 << plan.graph.position[key.name]
            name_style = _lit_style(bit & lit.upstream, bit & lit.downstream, name_style)
        name = step.name if step else run.label if run else ""
        boxed = f" {SANDBOX}" if (step and step.sandbox) or (run and run.sandbox) else ""
        note = brief(step, run, self._clock())
        at_work = (step and step.status is StepStatus.WORKING) or (run and run.state.live)
        if silent := at_work and subject.host in self._selection.overview.silent_hosts:
            note = "silent"
        if width_of([*left, (name + boxed + note, style)]) + 4 > width:
            # The glyph says much the same, and nothing else says the name.
            note = ""
        if (clashing := clashes(step, run)) and CLASH not in note:
            note = f"{CLASH} {note}".rstrip()
        name = shortened(name, width - width_of(left) - 2 - len(boxed)) + boxed
        note = f" {note} " if note else ""
        note_style = style if key in self._selection.alerts else styles.QUIET
        if clashing or (step and cautions(step)) or note.endswith(" to land "):
            note_style = styles.ATTENTION
        resting = run and run.state in (RunState.IDLE, RunState.CLOSED) and not run.successor
        if run and run.pull_request and resting and not clashing:
            room = width - width_of([*left, (f"  {name}", style)])
            note, note_style = _pull_request(run.pull_request, room)
        if silent:
            note_style = styles.BAD
        host = f" @{subject.host}" if subject.host else ""
        if width_of([*left, (f"  {name}{host}{note}", style)]) > width:
            host = ""
        if selected:
            bar = styles.SELECTED
            return line(
                width,
                [*left, (" ", styles.PLAIN), (f" {name}{host}", bar)],
                [(note, bar)],
                (" ", bar),
            )
        return line(
            width, [*left, (f"  {name}", name_style), (host, styles.QUIET)], [(note, note_style)]
        )

    def _plan(self, plan: Plan, width: int, margin: list[Span], selected: bool) -> Strip:
        name, total, length = plan.view.name, len(plan.steps), max(4, width // 5)
        filled = max(min(1, plan.satisfied), length * plan.satisfied // max(1, total))
        style = styles.PLAN_STYLES[plan.view.state]
        selection = self._selection
        folded = name in selection.folded and not selection.filter
        named = (f" {name} ", styles.SELECTED if selected else styles.STRONG)
        left = [*margin, ("▸" if folded else "▾", style), named]
        # A folded plan must not hide that it needs somebody.
        within = {each.view.name for each in selection.overview.family(plan)} if folded else ()
        for key, urgency in selection.alerts.items():
            run = selection.runs.get(key)
            if (key.plan or (run and run.plan)) in within or key == Key("plan", name):
                left.append(styles.ALERTS[urgency])
                break
        count = (f" {plan.satisfied}/{total} ", styles.QUIET)
        bar = [("━" * filled, style), ("─" * (length - filled) + " ", styles.QUIET)]
        if plan.view.state in (PlanState.PAUSED, PlanState.ABANDONED):
            return line(width, left, [count, (f"{plan.view.state} ", styles.PLAIN)])
        if plan.view.pull_request:
            pull = _pull_request(plan.view.pull_request, width - width_of(left))
            fits = width_of([*left, count, pull]) <= width
            return line(width, left, [(count[0].rstrip(), count[1]), pull] if fits else [pull])
        if plan.view.state is PlanState.DONE and not plan.view.goal and (state := plan.landing):
            look = styles.ATTENTION if state == "unlanded" else styles.GOOD
            bar = [(f"{LANDING_WORDS[state]} ", look)]
            if width_of([*left, count, *bar]) > width:
                return line(width, left, bar)
        fits = width_of([*left, count, *bar]) <= width
        return line(width, left, [count, *bar] if fits else [count])


def _pull_request(pull: PullRequestView, room: int) -> Span:
    fitting = (each for each in pull_requests.briefs(pull) if len(each) + 2 <= room)
    good = styles.GOOD if pull.state is PullState.MERGED else styles.QUIET
    return f" {next(fitting, 'PR')} ", styles.BAD if pull.alert else good


def _lit_style(upstream: object, downstream: object, otherwise: Style) -> Style:
    return styles.UPSTREAM if upstream else styles.DOWNSTREAM if downstream else otherwise


def _lanes(row: Row, width: int, lit: _Lit, glyph: Span | None = None) -> list[Span]:
    spans: list[Span] = [
        (
            character,
            _lit_style(
                sources and targets & lit.upstream,
                targets and sources & lit.downstream,
                styles.QUIET,
            ),
        )
        for character, (sources, targets) in zip(row.text[:width], row.wires, strict=False)
    ]
    if len(row.text) > width:
        spans[-1] = ("┆", styles.QUIET)
    if glyph and row.column is not None:
        spans[min(row.column, width - 1)] = glyph
    return [*spans, (" " * (width - len(spans)), styles.PLAIN)]
