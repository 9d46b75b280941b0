"""A plan's steps in memory, indexed so that a change costs only its neighbourhood."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from . import ordering
from .records import Step
from .states import StepStatus


class Graph:
    def __init__(self) -> None:
        self.steps: dict[str, Step] = {}
        self.startable: dict[str, None] = {}
        """The ready steps that need no person, in the order in which they became ready."""
        self._dependents: dict[str, dict[str, None]] = defaultdict(dict)
        self._built_on: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_status: dict[StepStatus, dict[str, None]] = defaultdict(dict)
        self._stages: dict[str, int] | None = None

    def put(self, step: Step) -> bool:
        """Returns whether the graph's shape has changed."""
        name, earlier = step.name, self.steps.get(step.name)
        if earlier:
            del self._by_status[earlier.status][name]
            for reopened in earlier.stale:
                del self._built_on[reopened][name]
        if reshaped := not earlier or earlier.spec.needs != step.spec.needs:
            self._stages = None
            for blocker in earlier.spec.needs if earlier else ():
                del self._dependents[blocker][name]
            for blocker in step.spec.needs:
                self._dependents[blocker][name] = None
        self.steps[name] = step
        self._by_status[step.status][name] = None
        for reopened in step.stale:
            self._built_on[reopened][name] = None
        if step.status is StepStatus.READY and step.spec.started_by_gater:
            self.startable[name] = None
        else:
            self.startable.pop(name, None)
        return reshaped

    @property
    def stages(self) -> dict[str, int]:
        """By name, with every blocker before its dependents."""
        if self._stages is None:
            specs = [step.spec for step in self.steps.values()]
            self._stages = ordering.stages(ordering.blockers_first(specs))
        return self._stages

    def ordered(self) -> list[Step]:
        return [self.steps[name] for name in self.stages]

    def blockers(self, step: Step) -> list[Step]:
        return [self.steps[name] for name in step.spec.needs]

    def awaited(self, step: Step) -> list[Step]:
        """Its blockers, and the reopened steps whose older work those are built on."""
        blockers = self.blockers(step)
        reopened = {name for blocker in blockers for name in blocker.stale} - {*step.spec.needs}
        return [*blockers, *(self.steps[name] for name in sorted(reopened))]

    def dependents(self, name: str) -> list[str]:
        return list(self._dependents.get(name, ()))

    def built_on(self, name: str) -> list[str]:
        """The steps that have older work of this one."""
        return list(self._built_on.get(name, ()))

    def before(self, name: str) -> set[str]:
        return reach(name, lambda each: self.steps[each].spec.needs if self.binds(each) else ())

    def after(self, name: str) -> set[str]:
        return reach(
            name, lambda each: self.dependents(each) if each == name or self.binds(each) else ()
        )

    def binds(self, name: str) -> bool:
        """A dropped step orders nothing, since it has handed its blockers to its dependents."""
        return self.steps[name].status is not StepStatus.DROPPED

    def having(self, status: StepStatus) -> list[Step]:
        return [self.steps[name] for name in self._by_status[status]]

    def count(self, *statuses: StepStatus) -> int:
        return sum(len(self._by_status[status]) for status in statuses)

    @property
    def finished(self) -> bool:
        return self.count(*(each for each in StepStatus if each.satisfied)) == len(self.steps)


def reach(start: str, neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found: set[str] = set()
    edge = [start]
    while edge:
        new = [name for name in neighbours(edge.pop()) if name not in found]
        found.update(new)
        edge += new
    return found
