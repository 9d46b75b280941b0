"""Who waits for whom in a plan. A set of steps is an integer, with one bit for each position."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

_FEW_LANES = 5

Steps = Sequence[tuple[str, Sequence[str]]]
"""Names with their needs, every blocker before its dependents."""


def members(steps: int) -> Iterator[int]:
    """The positions in a set of steps, lowest first."""
    while steps:
        lowest = steps & -steps
        yield lowest.bit_length() - 1
        steps ^= lowest


class Graph:
    def __init__(self, steps: Steps) -> None:
        self.names = [name for name, _ in steps]
        self.position = {name: at for at, name in enumerate(self.names)}
        self.upstream: list[int] = []
        """For each step, itself and all that it waits for."""
        self.dependents = [0] * len(steps)
        """For each step, those that need it, less those that also wait for it through another."""
        for at, (_, needs) in enumerate(steps):
            reached = 0
            for blocker in sorted((self.position[need] for need in needs), reverse=True):
                if not reached >> blocker & 1:
                    self.dependents[blocker] |= 1 << at
                    reached |= self.upstream[blocker]
            self.upstream.append(reached | 1 << at)

    def downstream(self, at: int) -> int:
        """A step and all that wait for it."""
        found = 1 << at
        for later in range(at, len(self.names)):
            if found >> later & 1:
                found |= self.dependents[later]
        return found


def narrowest(steps: Steps) -> Graph:
    """In the given order, unless that needs many lanes and following each chain needs fewer."""
    given = Graph(steps)
    if (lanes := _most_lanes(given)) <= _FEW_LANES:
        return given
    chained = Graph([steps[at] for at in _depth_first(given)])
    return chained if _most_lanes(chained) < lanes else given


def _depth_first(graph: Graph) -> Iterator[int]:
    blockers = Counter(at for each in graph.dependents for at in members(each))
    free = [at for at in reversed(range(len(graph.names))) if not blockers[at]]
    while free:
        yield (at := free.pop())
        for dependent in reversed([*members(graph.dependents[at])]):
            blockers[dependent] -= 1
            if not blockers[dependent]:
                free.append(dependent)


def _most_lanes(graph: Graph) -> int:
    """Steps with the same dependents share a lane, which is open until the last of those."""
    changes = [0] * (len(graph.names) + 1)
    opened = {0}
    for at, dependents in enumerate(graph.dependents):
        if dependents not in opened:
            opened.add(dependents)
            changes[at] += 1
            changes[dependents.bit_length() - 1] -= 1
    return max(accumulate(changes))
