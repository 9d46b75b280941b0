"""Where the time went: a bar for each step, on one scale."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import groupby

from textual.strip import Strip

from ...supervisor.display.glyphs import duration
from ...supervisor.model.review import Activity, Stretch
from ..appearance import styles
from ..state.selection import Selection
from ..widgets.canvas import Canvas, top_within
from ..widgets.lines import Span, line, width_of, wrap
from ..widgets.panel import frame

_TOTAL = 8
_MARKS: dict[Activity, Span] = {
    "queued": ("·", styles.QUIET),
    "preparing": ("╌", styles.BUSY),
    "working": ("━", styles.BUSY),
    "verifying": ("═", styles.GOOD),
    "idle": ("─", styles.QUIET),
    "waiting for you": ("░", styles.ATTENTION),
}


def cells(
    row: Iterable[Stretch], start: datetime, end: datetime, width: int
) -> list[Activity | None]:
    """What fills most of each. However short a step was, it has a cell."""
    shares: list[dict[Activity, float]] = [{} for _ in range(width)]
    scale = width / max(1e-3, (end - start).total_seconds())
    for each in row:
        first, last = ((t - start).total_seconds() * scale for t in (each.start, each.end or end))
        for at in range(min(int(first), width - 1), min(int(last) + 1, width)):
            share = min(last, at + 1) - max(first, at)
            if share > 0 or first >= last:
                shares[at][each.activity] = shares[at].get(each.activity, 0) + share
    return [max(share, key=share.__getitem__, default=None) for share in shares]


class Timeline(Canvas):
    def __init__(self, selection: Selection, clock: Callable[[], datetime]) -> None:
        super().__init__()
        self.rows: dict[str, list[Stretch]] = {}
        self.instead: Span = ("", styles.PLAIN)
        self._selection = selection
        self._clock = clock

    def draw(self, width: int, height: int) -> list[Strip]:
        subject, inner = self._selection.subject, width - 2
        title = [(f" {subject.plan.view.name if subject.plan else subject.name} ", styles.STRONG)]
        if not (stretches := [each for row in self.rows.values() for each in row]):
            text, style = self.instead
            said = [line(inner, [(f" {part}", style)]) for part in wrap(text, inner - 2)]
            return frame(width, height, said, title)
        now, start = self._clock(), min(each.start for each in stretches)
        end = max(each.end or max(now, each.start) for each in stretches)
        legend = [line(inner, spans) for spans in _legend(_spent(stretches, end), inner)]
        names, room = list(self.rows), max(1, height - 4 - len(legend))
        current = names.index(subject.name) if subject.name in names else 0
        top = top_within(current - room // 2, len(names), room)
        label = min(inner // 3, max(map(len, names)) + 3)
        length = max(1, inner - label - _TOTAL)
        began, ended = (f"{each.astimezone():%H:%M:%S}" for each in (start, end))
        axis = [(" " * label + began, styles.QUIET)], [(ended + " " * _TOTAL, styles.QUIET)]
        inside = [line(inner, *axis)]
        for name in names[top : top + room]:
            chosen, row = name == subject.name, self.rows[name]
            named = [
                ("▌" * chosen or " ", styles.ACCENT),
                (name, styles.ACCENT if chosen else styles.PLAIN),
            ]
            bar = _bar(cells(row, start, end, length))
            taken = [(f"{duration(_spent(row, end).total())} " if row else "", styles.QUIET)]
            parts = line(label - 1, named), line(1), line(length, bar), line(_TOTAL, (), taken)
            inside.append(Strip.join(parts).crop(0, inner))
        corner = [(f" {duration((end - start).total_seconds())} from first to last ", styles.QUIET)]
        place = f" {top + 1}–{top + room} of {len(names)} " if len(names) > room else ""
        return frame(width, height, [*inside, line(inner), *legend], title, corner, "", place)


def _bar(activities: list[Activity | None]) -> Iterator[Span]:
    for activity, same in groupby(activities):
        mark, style = _MARKS[activity] if activity else (" ", styles.PLAIN)
        yield mark * len(list(same)), style


def _spent(stretches: Iterable[Stretch], end: datetime) -> Counter[Activity]:
    """In seconds."""
    spent: dict[Activity, float] = {}
    for each in stretches:
        seconds = ((each.end or end) - each.start).total_seconds()
        spent[each.activity] = spent.get(each.activity, 0) + seconds
    return Counter({activity: round(seconds) for activity, seconds in spent.items()})


def _legend(spent: Counter[Activity], width: int) -> list[list[Span]]:
    rows: list[list[Span]] = [[]]
    for activity, seconds in spent.most_common():
        mark, style = _MARKS[activity]
        entry = [
            (f" {mark * 2} ", style),
            (activity, styles.PLAIN),
            (f" {duration(seconds)} ", styles.STRONG),
        ]
        if width_of([*rows[-1], *entry]) > width:
            rows.append([])
        rows[-1] += entry
    return rows
