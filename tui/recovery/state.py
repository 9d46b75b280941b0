"""The Recovery screen's state: the residue in order, and which of it is selected."""

from ...recovery.residue import ResidueClass
from ...supervisor.api.views import Residue

# What Heeler can mend comes first, and what needs no mending last.
_ORDER = [ResidueClass.LOST, *list(ResidueClass)[1:], ResidueClass.LIVE_OWNER]


class ResidueList:
    def __init__(self) -> None:
        self.loaded = False
        self.items: list[Residue] = []
        self.at = 0

    @property
    def selected(self) -> Residue | None:
        return self.items[self.at] if self.items else None

    def take(self, items: list[Residue]) -> None:
        was = self.selected and self.selected.run
        self.loaded, self.items = True, sorted(items, key=lambda each: _ORDER.index(each.kind))
        runs = [each.run for each in self.items]
        self.move(runs.index(was) - self.at if was and was in runs else 0)

    def move(self, steps: int) -> None:
        self.at = max(0, min(self.at + steps, len(self.items) - 1))
