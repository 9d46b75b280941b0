"""Draws a plan's edges as lanes, one row a step, in the manner of `git log --graph`.

Work flows downwards. A connector row joins every lane that enters it to every lane that leaves
it, and `─│─` is a crossing. A wide fan-out hangs off one trunk, as `├─●─┤`: such a step is fed
from the left and feeds the right, instead of from above and downwards.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from .graph import Graph, Steps, members

_ROOMY = 5
"""Up to this many lanes, each edge has its own. Beyond it they share."""
TRACED = 32
"""How many characters of a row have wires. No rail shows more."""

# By whether a line leaves upwards and downwards, and then on neither side, left, right or both.
_JUNCTIONS = {
    (True, True): "│┤├┼",
    (True, False): "╵╯╰┴",
    (False, True): "╷╮╭┬",
    (False, False): " ───",
}


class Wire(NamedTuple):
    """What passes through a character: edges from each of `sources` to each of `targets`."""

    sources: int = 0
    targets: int = 0

    def plus(self, other: "Wire") -> "Wire":
        return Wire(self.sources | other.sources, self.targets | other.targets)


_NOTHING = Wire()


@dataclass(frozen=True, slots=True)
class Row:
    step: str | None
    """None for a connector row."""
    text: str
    column: int | None
    """Where in `text` the step's glyph goes."""
    wires: tuple[Wire, ...] = ()


def draw(steps: Steps) -> list[Row]:
    return draw_graph(Graph(steps))


def draw_graph(graph: Graph) -> list[Row]:
    return _Drawing(graph).rows


def below(row: Row, feeds: bool) -> str:
    """The lanes that go on beneath a row. `feeds` says that its step has dependents."""
    downwards = _JUNCTIONS[True, True] + _JUNCTIONS[False, True]
    if feeds and "●─" not in row.text:
        downwards += "●"
    lanes = "".join("│" if character in downwards else " " for character in row.text)
    return lanes.rstrip().ljust((row.column or 0) + 1)


class _Drawing:
    def __init__(self, graph: Graph) -> None:
        self.rows: list[Row] = []
        self._lanes: dict[int, Wire] = {}
        self._trunks: set[int] = set()
        self._heading_for: defaultdict[int, set[int]] = defaultdict(set)
        self._plain: list[str] = []
        """The row that the lanes make when nothing happens, two characters to a lane."""
        self._dead_end: int | None = None
        """A column in which a glyph would seem to follow the one in the last row."""
        self._twins = Counter(graph.dependents)
        roots = [at for at, upstream in enumerate(graph.upstream) if upstream == 1 << at]
        if len(roots) >= _ROOMY or (roots[1:] and not all(graph.dependents[at] for at in roots)):
            # Stacked, they would read as a chain.
            self._open(0, Wire(0, sum(1 << at for at in roots)))
            self._trunks.add(0)
        for at, name in enumerate(graph.names):
            self._step(at, name, graph.dependents[at])

    def _step(self, at: int, name: str, dependents: int) -> None:
        feed = self._gather(at)
        inward = Wire(self._lanes[feed].sources, 1 << at) if feed is not None else _NOTHING
        outward = Wire(1 << at, dependents)
        ports: dict[int, tuple[bool, bool]] = {}
        spans: list[tuple[int, int, Wire]] = []
        if feed is None:
            column = self._free(avoid=self._dead_end)
        elif feed in self._trunks:
            column = self._free(feed + 1)
            rest = self._lanes[feed].targets & ~(1 << at)
            self._lanes[feed] = Wire(inward.sources, rest)
            ports[feed] = (bool(self.rows), bool(rest))
            spans.append((feed, column, inward))
            if not rest:
                self._close(feed)
        else:
            column = feed
            self._close(feed)

        twins, self._twins[dependents] = self._twins[dependents], self._twins[dependents] - 1
        crowded = bool(spans) or twins >= _ROOMY or len(self._lanes) >= _ROOMY
        shared = self._lane_to(dependents)
        if shared is not None and shared > column and (crowded or shared in self._trunks):
            self._lanes[shared] = self._lanes[shared].plus(outward)
            ports[shared] = (True, True)
            spans.append((column, shared, outward))
        elif dependents and shared is None and crowded and twins > 1:
            collector = self._free(column + 1)
            self._open(collector, outward)
            self._trunks.add(collector)
            ports[collector] = (False, True)
            spans.append((column, collector, outward))
        elif dependents:
            self._open(column, outward)
        self._emit(ports, spans, name, column)
        self._dead_end = None if dependents else column
        if shared is not None and shared < column and crowded:
            self._connect([shared, column], {shared: dependents})

    def _gather(self, at: int) -> int | None:
        """Bring all that leads to a step into one lane."""
        alike: defaultdict[int, list[int]] = defaultdict(list)
        for lane in sorted(self._heading_for[at]):
            alike[self._lanes[lane].targets].append(lane)
        alone = len(alike) == 1
        for targets, lanes in alike.items():
            if targets == 1 << at:
                continue
            width = len(self._lanes) - len(lanes) + targets.bit_count()
            if width < _ROOMY and self._trunks.isdisjoint(lanes):
                self._fork(lanes, [1 << target for target in members(targets)])
            elif not alone:
                self._fork(lanes, [targets & ~(1 << at), 1 << at])
            else:
                if lanes[1:]:
                    self._connect(lanes, {lanes[0]: targets})
                self._trunks.add(lanes[0])
        lanes = sorted(self._heading_for[at])
        if not lanes:
            return None
        only = self._lanes[lanes[0]]
        collected = lanes[0] in self._trunks and lanes[0] > self._free()
        if lanes[1:] or (collected and only.targets == 1 << at and only.sources.bit_count() > 1):
            column = min(lanes[0], self._free())
            self._connect(lanes, {column: 1 << at})
            self._trunks.discard(column)
            return column
        return lanes[0]

    def _fork(self, lanes: list[int], branches: list[int]) -> None:
        columns = lanes[: len(branches)]
        while len(columns) < len(branches):
            columns.append(self._free(columns[-1] + 1))
        self._connect(lanes, dict(zip(columns, branches, strict=True)))

    def _connect(self, entering: list[int], leaving: dict[int, int]) -> None:
        """A connector row, from some lanes to others with the given targets."""
        sources = {lane: self._lanes[lane].sources for lane in entering}
        everything = 0
        for lane in entering:
            everything |= sources[lane]
            self._close(lane)
        for lane, targets in leaving.items():
            self._open(lane, Wire(everything, targets))
        spans = [
            (min(start, end), max(start, end), Wire(sources[start], leaving[end]))
            for start in entering
            for end in leaving
        ]
        ports = {lane: (lane in sources, lane in leaving) for lane in (*entering, *leaving)}
        self._emit(ports, spans)
        self._dead_end = None

    def _emit(
        self,
        ports: dict[int, tuple[bool, bool]],
        spans: list[tuple[int, int, Wire]],
        step: str | None = None,
        column: int | None = None,
    ) -> None:
        touched = [*ports] if column is None else [*ports, column]
        left, right = min(touched), max(touched)
        text = self._plain + [" "] * (2 * right + 1 - len(self._plain))
        text[2 * left : 2 * right] = "".join(text[2 * left : 2 * right]).replace(" ", "─")
        for lane, vertical in ports.items():
            text[2 * lane] = _JUNCTIONS[vertical][(lane > left) + 2 * (lane < right)]
        if column is not None:
            text[2 * column] = "●"
        drawn = "".join(text).rstrip()
        wires = [
            _NOTHING if at % 2 else self._lanes.get(at // 2, _NOTHING)
            for at in range(min(len(drawn), TRACED))
        ]
        for start, end, wire in spans:
            for at in range(2 * start, min(2 * end + 1, len(wires))):
                if drawn[at] != "│":
                    wires[at] = wires[at].plus(wire)
        self.rows.append(Row(step, drawn, None if column is None else 2 * column, tuple(wires)))

    def _lane_to(self, targets: int) -> int | None:
        """The rightmost lane that leads to just these steps."""
        candidates = self._heading_for[targets.bit_length() - 1]
        return max((at for at in candidates if self._lanes[at].targets == targets), default=None)

    def _free(self, start: int = 0, avoid: int | None = None) -> int:
        lanes = "".join(self._plain[::2]).ljust(start) + "  "
        found = lanes.index(" ", start)
        return lanes.index(" ", found + 1) if found == avoid else found

    def _open(self, lane: int, wire: Wire) -> None:
        self._lanes[lane] = wire
        self._plain += [" "] * (2 * lane + 1 - len(self._plain))
        self._plain[2 * lane] = "│"
        for target in members(wire.targets):
            self._heading_for[target].add(lane)

    def _close(self, lane: int) -> None:
        for target in members(self._lanes.pop(lane).targets):
            self._heading_for[target].discard(lane)
        self._trunks.discard(lane)
        self._plain[2 * lane] = " "
