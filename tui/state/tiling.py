"""Which run has which tile, and where each tile is."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from ...supervisor.api.views import RunView
from ...supervisor.model.runs import Outcome, RunState
from .overview import Key

_NARROWEST, _LOWEST = 44, 11
_AT_FIRST = 4
"""Runs that had ended before the cockpit opened fill up to this many tiles."""


class Shape(NamedTuple):
    columns: int
    rows: int

    @property
    def capacity(self) -> int:
        return self.columns * self.rows


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


def largest_shape(width: int, height: int) -> Shape:
    return Shape(min(4, max(1, width // _NARROWEST)), min(4, max(1, height // _LOWEST)))


def boxes(count: int, width: int, height: int) -> list[Box]:
    """Fill an area with tiles. It grows by a column or a row, so no tile changes either."""
    limit = largest_shape(width, height)
    cells, columns, rows = [(0, 0)], 1, 1
    while len(cells) < min(count, limit.capacity):
        # Agents want 80 columns more than they want height.
        wider = width / (columns + 1) >= 80 or (width / columns) / (height / rows) > 4.5
        if columns < limit.columns and (wider or rows == limit.rows):
            cells += [(columns, row) for row in range(rows)]
            columns += 1
        else:
            cells += [(column, rows) for column in range(columns)]
            rows += 1
    placed: list[Box] = []
    for at, (column, row) in enumerate(cells[:count]):
        # The last tile also takes the cells that are not needed yet.
        last_column, last_row = cells[-1] if at == count - 1 else (column, row)
        x, y = width * column // columns, height * row // rows
        right, bottom = width * (last_column + 1) // columns, height * (last_row + 1) // rows
        placed.append(Box(x, y, right - x, bottom - y))
    return placed


def reading_order(count: int, width: int, height: int) -> list[int]:
    """The tiles' numbers, page by page, from left to right and then downwards."""
    capacity = largest_shape(width, height).capacity
    order: list[int] = []
    for first in range(0, count, capacity):
        page = boxes(min(capacity, count - first), width, height)
        order += sorted(
            range(first, first + len(page)),
            key=lambda at, page=page, first=first: (page[at - first].y, page[at - first].x),
        )
    return order


def opening(runs: Mapping[Key, RunView], alerts: Container[Key], capacity: int) -> list[Key]:
    """The tiles to open with: every live run, and ended ones where there is room."""
    chosen = {key for key, run in runs.items() if run.state.live}
    for key in sorted(runs, key=lambda key: key in alerts)[::-1]:
        if len(chosen) < (capacity if key in alerts else min(capacity, _AT_FIRST)):
            chosen.add(key)
    return [key for key in runs if key in chosen]


def seat(
    tiles: Sequence[Key], new: Key, runs: Mapping[Key, RunView], capacity: int, keep: Key | None
) -> list[Key]:
    """Give a run a tile. Rather than start a page, it takes over that of a run that has ended."""
    spare = [key for key in tiles if key != keep and not runs[key].state.live]
    if len(tiles) < capacity or not spare:
        return [*tiles, new]
    taken = min(spare, key=lambda key: (_worth_keeping(runs[key]), runs[key].created))
    return [new if key == taken else key for key in tiles]


def beside(tiles: Sequence[Key], new: Key, others: Container[Key]) -> list[Key] | None:
    """A tile just after the last of these others, if any of them has one."""
    after = max((at + 1 for at, key in enumerate(tiles) if key in others), default=0)
    return [*tiles[:after], new, *tiles[after:]] if after else None


def make_room(
    tiles: Sequence[Key],
    runs: Mapping[Key, RunView],
    capacity: int,
    wanted: Container[Key],
    keep: Container[Key | None],
) -> list[Key]:
    """While any run is live, the ended ones give way to it.

    Only one stays besides those that are `wanted`, and none makes a further page unless it is one
    to `keep`. The last tile fills each gap, so that the others stay where they are.
    """
    left = list(tiles)
    ended = [key for key in tiles if not runs[key].state.live]
    if len(ended) == len(tiles):
        return left
    quiet = sum(key not in wanted for key in ended)
    for key in sorted(ended, key=lambda key: (key in wanted, runs[key].ended or runs[key].created)):
        if key not in keep and (len(left) > capacity or (key not in wanted and quiet > 1)):
            quiet -= key not in wanted
            left[left.index(key)] = left[-1]
            left.pop()
    return left


def _worth_keeping(run: RunView) -> bool:
    return run.state is not RunState.CLOSED or run.outcome is Outcome.FAILED
