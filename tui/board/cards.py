"""The board's cards in their columns, and the line of filters above them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from textual import events
from textual.strip import Strip

from ...supervisor.display import pull_requests
from ...supervisor.model.plans import PlanState
from ...supervisor.model.steps import StepStatus
from ..appearance import styles
from ..state.overview import Key, Overview, Plan, step_key
from ..widgets import search
from ..widgets.canvas import Canvas
from ..widgets.lines import Span, centred, line, width_of
from ..widgets.rail import Picked
from .state import COLUMNS, DONE, Board

_MARK_ROWS = _HOLDERS = 4


class Filters(Canvas):
    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board = board

    def draw(self, width: int, height: int) -> list[Strip]:
        board = self._board
        if board.searching:
            left = search.prompt(board.search, typing=True)
            return [line(width, left, [("enter keeps · esc clears ", styles.QUIET)])]
        spans: list[Span] = []
        for key, name, value in (
            ("/", "search", board.search),
            ("R", "repository", PurePath(board.repository or "").name),
            ("O", "organisation", board.organisation),
            ("f", "show finished", "finished too" * board.finished),
        ):
            spans.append((f" {key} ", styles.ACCENT))
            spans.append((value, styles.STRONG + styles.REVERSE) if value else (name, styles.QUIET))
            spans.append(("  ", styles.PLAIN))
        return [line(width, spans)]


class Cards(Canvas):
    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board = board
        self._first = [0] * len(COLUMNS)
        self._boxes: list[tuple[range, range, Plan]] = []

    def draw(self, width: int, height: int) -> list[Strip]:
        board = self._board
        self._boxes = []
        if not any(board.columns):
            said = "No plan matches. Press esc to see them all."
            if not board.filtered:
                said = "There are no plans yet. Press n to make one."
            said = said if board.selection.overview.loaded else "Looking…"
            return centred(width, height, (said, styles.QUIET))
        share = width // 3
        columns = [
            self._column(at, at * share, share if at < DONE else width - 2 * share, height)
            for at in range(len(COLUMNS))
        ]
        return [Strip.join(parts) for parts in zip(*columns, strict=True)]

    def on_click(self, event: events.Click) -> None:
        for columns, rows, plan in self._boxes:
            if event.x in columns and event.y in rows:
                self.post_message(Picked(Key("plan", plan.view.name), event.chain == 2))

    def _column(self, at: int, x: int, width: int, height: int) -> list[Strip]:
        board, plans = self._board, self._board.cards(at)
        count = len(board.columns[at])
        heading = [(f" {COLUMNS[at]} ", styles.STRONG), (f"{count} ", styles.QUIET)]
        strips = [line(width), line(width, heading)]
        if folded := count - len(plans):
            said = f" f shows {f'{folded} more' if plans else 'them'}"
            strips.append(line(width, [(said, styles.QUIET)]))

        def card(row: int) -> list[Strip]:
            return _card(board.selection.overview, plans[row], width, plans[row] is board.card)

        first = min(self._first[at], max(0, len(plans) - 1))
        if board.card in plans and board.card:
            # Scroll no further than it takes to show the selected card whole.
            top = row = plans.index(board.card)
            room = height - 3 - len(card(row))
            while top > first and (room := room - len(card(top - 1))) >= 0:
                top -= 1
            first = top
        self._first[at] = end = first
        while end < len(plans) and (end == first or len(strips) + len(card(end)) < height):
            rows = range(len(strips), len(strips := strips + card(end)))
            self._boxes.append((range(x, x + width), rows, plans[end]))
            end += 1
        hidden = [f" ↑ {first} more"] * bool(first) + [f" ↓ {len(plans) - end} more"] * (
            end < len(plans)
        )
        strips.append(line(width, [(" ".join(hidden), styles.QUIET)]))
        return [*strips, *[line(width)] * height][:height]


def _card(overview: Overview, plan: Plan, width: int, selected: bool) -> list[Strip]:
    view, room = plan.view, max(1, width - 5)
    corners, edge = ("┏━┓┃┗┛", styles.ACCENT) if selected else ("╭─╮│╰╯", styles.QUIET)
    top_left, rule, top_right, side, bottom_left, bottom_right = corners
    state = view.state if view.state in (PlanState.PAUSED, PlanState.ABANDONED) else ""
    state = state or (pull_requests.briefs(pull)[-2] if (pull := view.pull_request) else "")
    state = state or "to land" * (view.state is PlanState.DONE and plan.landing == "unlanded")
    state = state or "landed" * bool(view.landings)
    place = "/".join(filter(None, (view.organisation, PurePath(view.repo).name)))
    rows = [*_marks(overview, plan, room), *_flowed(_counts(overview, plan), room)]
    holders = list(_holders(overview, plan))
    if holders[_HOLDERS:]:
        holders[_HOLDERS - 1 :] = [f"{len(holders) - _HOLDERS + 1} more"]
    rows += _flowed(((each, styles.BUSY) for each in holders), room)
    return [
        line(
            width,
            [
                (f" {top_left}", edge),
                (f" {view.name} ", styles.ACCENT if selected else styles.STRONG),
            ],
            [(state and f" {state} ", styles.PLAIN), (top_right, edge)],
            (rule, edge),
        ),
        *(line(width, [(f" {side} ", edge), *row], [(f" {side}", edge)]) for row in rows),
        line(
            width,
            [(f" {bottom_left}", edge), (f" {place} ", styles.QUIET)],
            [(bottom_right, edge)],
            (rule, edge),
        ),
    ]


def _marks(overview: Overview, plan: Plan, room: int) -> list[list[Span]]:
    steps = plan.view.steps
    gap = " " * (2 * len(steps) <= room + 1)
    marks = [
        (gap * bool(at) + glyph, style)
        for at, step in enumerate(steps[: room * _MARK_ROWS + 1])
        for glyph, style in [styles.mark(step, overview.subject(step_key(step)).run)]
    ]
    rows = [marks[at : at + room] for at in range(0, len(marks), room)]
    # The last row keeps one too many, so that it ends in an ellipsis.
    return (
        [*rows[: _MARK_ROWS - 1], marks[room * (_MARK_ROWS - 1) :]] if rows[_MARK_ROWS:] else rows
    )


def _counts(overview: Overview, plan: Plan) -> Iterator[Span]:
    if not plan.steps:
        yield "no steps yet", styles.QUIET
        return
    yield f"{plan.satisfied}/{len(plan.steps)} closed", styles.PLAIN
    family = overview.family(plan)
    statuses = sum((each.statuses for each in family), Counter[StepStatus]())
    for status in (StepStatus.BLOCKED, StepStatus.FAILED):
        if statuses[status]:
            yield f"{statuses[status]} {status}", styles.STEP_STYLES[status]
    if gates := sum(step.awaits_operator for each in family for step in each.view.steps):
        yield f"{gates} to approve", styles.ATTENTION


def _holders(overview: Overview, plan: Plan) -> Iterator[str]:
    for step in (step for each in overview.family(plan) for step in each.view.steps):
        if step.holder:
            run = overview.runs.get(step.holder)
            yield f"{run.agent if run else step.holder} on {step.name}"


def _flowed(parts: Iterator[Span], room: int) -> list[list[Span]]:
    rows: list[list[Span]] = []
    for part in parts:
        if rows and width_of(longer := [*rows[-1], (" · ", styles.QUIET), part]) <= room:
            rows[-1] = longer
        else:
            rows.append([part])
    return rows
