"""The records in memory, with the indexes by which they are found."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

from ..model.deliveries import Delivery, Parent
from ..model.graph import Graph
from ..model.plans import Message, Plan
from ..model.records import Record
from ..model.runs import Run, RunState
from ..model.steps import Step
from .undo import Undo

_R = TypeVar("_R", bound=Record)


class Records:
    """Every change to an index goes through `_undo`, so that a failed write can be taken back."""

    def __init__(self) -> None:
        self._undo = Undo()
        self.runs: dict[str, Run] = {}
        self.open_runs: dict[str, Run] = {}
        self.limited_runs: dict[str, Run] = {}
        """Those at a usage limit, also if they have ended, or if its time has passed."""
        self.best_informed: dict[str, Run] = {}
        """By agent, the run that was the last to tell of its allowances."""
        self.plans: dict[str, Plan] = {}
        self.graphs: dict[str, Graph] = {}
        self.parents: dict[str, Parent] = {}
        self.held_parents: dict[str, Parent] = {}
        self.deliveries: dict[str, Delivery] = {}
        self.awaiting: dict[str, dict[str, Delivery]] = {}
        """The open deliveries, by receiver."""
        self._owned: dict[str, dict[str, None]] = defaultdict(dict)
        self._deliveries_of: dict[str, dict[str, Delivery]] = defaultdict(dict)
        self.messages: dict[str, Message] = {}
        self._inboxes: dict[str, dict[str, Message]] = defaultdict(dict)
        self._threads: dict[str, dict[str, Message]] = defaultdict(dict)

    def _list(self, index: dict[str, Any], key: str, record: object, belongs: bool) -> None:
        if belongs:
            self._undo.put(index, key, record)
        else:
            self._undo.remove(index, key)

    def _index_run(self, run: Run) -> None:
        self._undo.put(self.runs, run.id, run)
        self._list(self.open_runs, run.id, run, run.state is not RunState.CLOSED)
        self._undo.put(self._owned[run.owner], run.id, None)
        self._list(self.limited_runs, run.id, run, bool(run.limit and not run.limit.over))
        if told := run.allowances_told:
            known = self.best_informed.get(run.agent, run).allowances_told or told
            if told >= known:
                self._undo.put(self.best_informed, run.agent, run)

    def _unindex_run(self, run: Run) -> None:
        self._undo.remove(self.runs, run.id)
        self._undo.remove(self.limited_runs, run.id)
        self._undo.remove(self._owned[run.owner], run.id)
        self._undo.remove(self._deliveries_of, run.id)

    def _index_parent(self, parent: Parent) -> None:
        self._undo.put(self.parents, parent.id, parent)
        self._list(self.held_parents, parent.id, parent, parent.held)

    def _index_delivery(self, delivery: Delivery) -> None:
        self._undo.put(self.deliveries, delivery.id, delivery)
        self._undo.put(self._deliveries_of[delivery.run], delivery.id, delivery)
        awaiting = self.awaiting.get(delivery.to, {})
        self._list(awaiting, delivery.id, delivery, delivery.open)
        self._list(self.awaiting, delivery.to, awaiting, bool(awaiting))

    def _unindex_delivery(self, delivery: Delivery) -> None:
        self._undo.remove(self.deliveries, delivery.id)
        self._undo.remove(self._deliveries_of.get(delivery.run, {}), delivery.id)
        self._undo.remove(awaiting := self.awaiting.get(delivery.to, {}), delivery.id)
        self._list(self.awaiting, delivery.to, awaiting, bool(awaiting))

    def _index_message(self, message: Message) -> None:
        for index in self._indexes_of(message):
            self._undo.put(index, message.id, message)

    def _unindex_message(self, message: Message) -> None:
        for index in self._indexes_of(message):
            self._undo.remove(index, message.id)

    def _indexes_of(self, message: Message) -> list[dict[str, Message]]:
        return [self.messages, self._inboxes[message.to], self._threads[message.about or ""]]

    def _index_plan(self, plan: Plan) -> None:
        self._undo.put(self.plans, plan.name, plan)
        if plan.name not in self.graphs:
            self._undo.put(self.graphs, plan.name, Graph())

    def _index_step(self, step: Step) -> bool:
        """Returns whether its graph's shape has changed."""
        graph = self.graphs[step.plan]
        if step.name in graph.startable:
            self._undo.keep_order(graph.startable)
        earlier = graph.steps.get(step.name)
        self._undo.add(partial(graph.put, earlier) if earlier else partial(graph.remove, step.name))
        return graph.put(step)

    def unchanged(self, record: _R) -> _R | None:
        """The record as it is stored now, or None if it has changed or gone since it was read.

        Ask this after an await, and go on with the answer, which has the latest notes.
        """
        stored = self._stored(record)
        return stored if stored and stored.revision == record.revision else None

    def _stored(self, record: Record) -> Any:
        match record:
            case Run():
                return self.runs.get(record.id)
            case Step():
                return self.find_step(record.address)
            case Plan():
                return self.plans.get(record.name)
            case Parent():
                return self.parents.get(record.id)
            case Delivery():
                return self.deliveries.get(record.id)
            case _:
                raise TypeError(record)

    def step(self, address: str) -> Step:
        plan, _, name = address.partition("/")
        return self.graphs[plan].steps[name]

    def find_step(self, address: str) -> Step | None:
        plan, _, name = address.partition("/")
        return self.graphs[plan].steps.get(name) if plan in self.graphs else None

    def inbox(self, to: str) -> list[Message]:
        return list(self._inboxes.get(to, {}).values())

    def about(self, address: str) -> list[Message]:
        return list(self._threads.get(address, {}).values())

    def latest(self, run: Run) -> Run:
        """Itself, or the run in which it goes on after being revived."""
        while run.successor:
            run = self.runs[run.successor]
        return run

    def step_of(self, run: Run) -> Step | None:
        return self.graphs[run.plan].steps[run.step] if run.plan and run.step else None

    def step_served_by(self, run: Run) -> Step | None:
        """The one that it works on, or reviews."""
        return self.step_of(run) or self.find_step(run.reviews or "")

    def all_steps(self) -> Iterator[Step]:
        return (step for graph in self.graphs.values() for step in graph.steps.values())

    def bases(self, step: Step) -> list[str]:
        """The branches that its work is bound for: its plan's, and that of each plan above."""
        plan = self.plans[step.plan]
        base = plan.base if step.repo == plan.repo else plan.bases.get(step.repo)
        return [*filter(None, [base]), *(self.bases(self.step(plan.goal)) if plan.goal else ())]

    def owned_by(self, owner: str, *, open_only: bool = False) -> list[Run]:
        among = self.open_runs if open_only else self.runs
        return [among[run] for run in self._owned.get(owner, ()) if run in among]

    def deliveries_of(self, run: str) -> list[Delivery]:
        return list(self._deliveries_of.get(run, {}).values())

    def open_deliveries(self, to: str) -> list[Delivery]:
        return list(self.awaiting.get(to, {}).values())

    def live_runs(self) -> int:
        """On this machine."""
        return sum(run.state.live and not run.remote for run in self.open_runs.values())
