"""A plan's steps as a graph: indexed, put in order, and searched for cycles."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from .steps import HUMAN, Step, StepSpec, StepStatus

_MOST_CYCLES = 20


class Graph:
    """Indexed so that a change costs only its neighbourhood."""

    def __init__(self) -> None:
        self.steps: dict[str, Step] = {}
        self.startable: dict[str, None] = {}
        """The ready steps that need no person, in the order in which they became ready."""
        self.unsettled: dict[str, None] = {}
        """The steps that are built on older work, or are being refreshed."""
        self.gates: dict[str, None] = {}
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
        automatic = step.spec.started_by_gater or step.refreshing or step.spec.pick != HUMAN
        for index, belongs in (
            (
                self.startable,
                automatic and step.status is StepStatus.READY and not step.over_budget,
            ),
            (self.unsettled, self.binds(name) and (step.outdated or step.refreshing)),
            (self.gates, step.spec.kind == "gate"),
        ):
            if belongs:
                index[name] = None
            else:
                index.pop(name, None)
        return reshaped

    def remove(self, name: str) -> None:
        """Take back the `put` that added a step."""
        step, self._stages = self.steps.pop(name), None
        del self._by_status[step.status][name]
        for index in (self.startable, self.unsettled, self.gates):
            index.pop(name, None)
        for blocker in step.spec.needs:
            del self._dependents[blocker][name]
        for reopened in step.stale:
            del self._built_on[reopened][name]

    @property
    def stages(self) -> dict[str, int]:
        """By name, with every blocker before its dependents."""
        if self._stages is None:
            specs = [step.spec for step in self.steps.values()]
            self._stages = stage_numbers(blockers_first(specs))
        return self._stages

    def ordered(self) -> list[Step]:
        return [self.steps[name] for name in self.stages]

    def blockers(self, step: Step) -> list[Step]:
        return [self.steps[name] for name in step.spec.needs]

    def finalists(self, join: Step) -> list[Step]:
        """Those of its candidates that have finished."""
        return [s for name in join.spec.candidates if (s := self.steps[name]).status.finished]

    def awaited(self, step: Step) -> list[Step]:
        """Its blockers, and the reopened steps whose older work those are built on."""
        blockers = self.blockers(step)
        reopened = {name for blocker in blockers for name in blocker.stale} - {*step.spec.needs}
        return [*blockers, *(self.steps[name] for name in sorted(reopened))]

    def outdated(self) -> list[Step]:
        """The finished steps that are built on older work, blockers first."""
        steps = (self.steps[name] for name in sorted(self.unsettled, key=self.stages.__getitem__))
        return [step for step in steps if step.status.satisfied]

    def outdated_before(self, step: Step) -> list[Step]:
        """The step need not be in the graph yet."""
        outdated = self.outdated() if self.unsettled else []
        needs = step.spec.needs if outdated else ()
        earlier = {*needs}.union(*map(self.before, needs))
        return [each for each in outdated if each.name in earlier]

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


def stage_numbers(ordered: Iterable[StepSpec]) -> dict[str, int]:
    found: dict[str, int] = {}
    for step in ordered:
        found[step.name] = 1 + max((found[name] for name in step.needs), default=0)
    return found
