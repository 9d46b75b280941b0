"""Who waits for whom in a plan. A set of steps is an integer, with one bit for each position."""

from collections.abc import Iterator, Sequence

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
