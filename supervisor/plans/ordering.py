"""Orders steps so that blockers come first, and spells out the cycles that prevent it."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from .records import StepSpec

_MOST_CYCLES = 20


def cycles(needs: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Each as a walk along `needs` that ends where it began, at the step that is written first."""
    position = {name: index for index, name in enumerate(needs)}
    remaining = {name: list(blockers) for name, blockers in needs.items()}
    found: list[list[str]] = []
    while len(found) < _MOST_CYCLES:
        try:
            TopologicalSorter(remaining).prepare()
            break
        except CycleError as error:
            ring = error.args[1][:0:-1]
            first = ring.index(min(ring, key=position.__getitem__))
            walk = ring[first:] + ring[: first + 1]
            found.append(walk)
            remaining[walk[0]].remove(walk[1])
    return found


def blockers_first(steps: Sequence[StepSpec]) -> tuple[StepSpec, ...]:
    """As near to the written order as the edges allow. Other blockers are left aside."""
    position = {step.name: index for index, step in enumerate(steps)}
    sorter = TopologicalSorter(
        {step.name: [name for name in step.needs if name in position] for step in steps}
    )
    sorter.prepare()
    free: list[int] = []
    ordered = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(free, position[name])
        ordered.append(step := steps[heapq.heappop(free)])
        sorter.done(step.name)
    return tuple(ordered)


def stages(ordered: Iterable[StepSpec]) -> dict[str, int]:
    found: dict[str, int] = {}
    for step in ordered:
        found[step.name] = 1 + max((found[name] for name in step.needs), default=0)
    return found
