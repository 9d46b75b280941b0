"""A plan's steps in memory, indexed so that a change costs only its neighbourhood."""

from collections import defaultdict

from .records import Step
from .states import PlanState, StepStatus


class Graph:
    def __init__(self) -> None:
        self.steps: dict[str, Step] = {}
        """Every blocker comes before its dependents."""
        self.startable: dict[str, None] = {}
        """The ready steps that need no person, in the order in which they became ready."""
        self._dependents: dict[str, list[str]] = defaultdict(list)
        self._by_status: dict[StepStatus, set[str]] = defaultdict(set)

    def put(self, step: Step) -> None:
        if earlier := self.steps.get(step.name):
            self._by_status[earlier.status].discard(step.name)
        else:
            for blocker in step.spec.needs:
                self._dependents[blocker].append(step.name)
        self.steps[step.name] = step
        self._by_status[step.status].add(step.name)
        if step.status is StepStatus.READY and step.spec.kind != "gate":
            self.startable[step.name] = None
        else:
            self.startable.pop(step.name, None)

    def blockers(self, step: Step) -> list[Step]:
        return [self.steps[name] for name in step.spec.needs]

    def dependents(self, name: str) -> list[str]:
        return self._dependents.get(name, [])

    def having(self, status: StepStatus) -> list[Step]:
        return [self.steps[name] for name in self._by_status[status]]

    def count(self, status: StepStatus) -> int:
        return len(self._by_status[status])

    @property
    def state(self) -> PlanState:
        if self.startable or self.count(StepStatus.WORKING):
            return PlanState.RUNNING
        if self.count(StepStatus.READY) or self.count(StepStatus.BLOCKED):
            return PlanState.NEEDS_OPERATOR
        return PlanState.HELD if self.count(StepStatus.FAILED) else PlanState.DONE
