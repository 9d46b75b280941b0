"""The records, in memory and in the database. Each change is stored with its journal entry."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from ...recovery.database import Database, Table
from ...recovery.journal import Journal
from ..model.deliveries import Delivery, Parent
from ..model.graph import Graph
from ..model.plans import Message, Plan
from ..model.records import Record
from ..model.runs import Run, RunState, Turn
from ..model.steps import Step

_T = TypeVar("_T")
_R = TypeVar("_R", bound=Record)


@dataclass(eq=False)
class Changes:
    """What one or more transactions touched: run ids, step addresses and parents, each in order."""

    runs: dict[str, None] = field(default_factory=dict)
    steps: dict[str, None] = field(default_factory=dict)
    parents: dict[str, None] = field(default_factory=dict)
    plans: dict[str, None] = field(default_factory=dict)
    """Those that were stored or removed, or whose graph has another shape."""

    def absorb(self, other: "Changes") -> None:
        self.runs |= other.runs
        self.steps |= other.steps
        self.plans |= other.plans


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.journal = Journal(database)
        self.listeners: list[Callable[[Changes], None]] = []
        self.consequences: list[Callable[[Run], None]] = []
        """Each is given a run that was just stored, and may add to the same transaction."""
        self.step_consequences: list[Callable[[Step, Step], None]] = []
        """The same for a step whose status was changed: as it was, and as it is."""
        self._changes: Changes | None = None
        self._written = False
        self._revision = 0
        self._committed = asyncio.Event()
        self._load()

    def _load(self) -> None:
        self.runs: dict[str, Run] = {}
        self.open_runs: dict[str, Run] = {}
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
        for body in self._database.all("messages"):
            self._index_message(json.decode(body, type=Message))
        for body in self._database.all("parents"):
            self._index_parent(self._decoded(body, Parent))
        for body in self._database.all("deliveries"):
            self._index_delivery(self._decoded(body, Delivery))
        for body in self._database.all("runs"):
            self._index_run(self._decoded(body, Run))
        for body in self._database.all("plans"):
            self._index_plan(self._decoded(body, Plan))
        for body in self._database.all("steps"):
            step = self._decoded(body, Step)
            self.graphs[step.plan].put(step)

    def _decoded(self, body: str, kind: type[_R]) -> _R:
        record = json.decode(body, type=kind)
        self._revision = max(self._revision, record.revision)
        return record

    def _index_run(self, run: Run) -> None:
        self.runs[run.id] = self.open_runs[run.id] = run
        if run.state is RunState.CLOSED:
            del self.open_runs[run.id]
        self._owned[run.owner][run.id] = None

    def _index_parent(self, parent: Parent) -> None:
        self.parents[parent.id] = self.held_parents[parent.id] = parent
        if not parent.held:
            del self.held_parents[parent.id]

    def _index_delivery(self, delivery: Delivery) -> None:
        self.deliveries[delivery.id] = self._deliveries_of[delivery.run][delivery.id] = delivery
        awaiting = self.awaiting.setdefault(delivery.to, {})
        awaiting[delivery.id] = delivery
        if not delivery.open:
            del awaiting[delivery.id]
        if not awaiting:
            del self.awaiting[delivery.to]

    def _index_message(self, message: Message) -> None:
        self.messages[message.id] = self._inboxes[message.to][message.id] = message
        self._threads[message.about or ""][message.id] = message

    def _index_plan(self, plan: Plan) -> None:
        self.plans[plan.name] = plan
        self.graphs.setdefault(plan.name, Graph())

    @contextmanager
    def transaction(self) -> Iterator[Changes]:
        """All or nothing. It may be nested, and must not await."""
        if self._changes is not None:
            yield self._changes
            return
        self._changes, self._written = Changes(), False
        changes = self._changes
        try:
            with self._database.transaction():
                yield changes
        except BaseException:
            if self._written:
                self._load()
            raise
        finally:
            self._changes = None
        if self._written:
            self._announce(changes)

    def _announce(self, changes: Changes) -> None:
        for listener in self.listeners:
            listener(changes)
        self._committed.set()
        self._committed = asyncio.Event()

    async def changed(self) -> None:
        await self._committed.wait()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.changed()

    async def within(self, seconds: float, condition: Callable[[], object]) -> None:
        """As `until`, but it goes on regardless once the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.until(condition)

    async def unless(
        self, overtaken: Callable[[], bool], work: Coroutine[Any, Any, _T]
    ) -> _T | None:
        """None if the work gave way, as it does the moment that `overtaken` holds."""
        working, watching = asyncio.create_task(work), asyncio.create_task(self.until(overtaken))
        try:
            await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
        finally:
            working.cancel()
            watching.cancel()
            await asyncio.wait([working])
        return None if working.cancelled() else working.result()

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

    def _put_revised(self, table: Table, key: str, record: _R) -> _R:
        # One count serves all, so that a step does not repeat a revision of a removed namesake's.
        if (stored := self._stored(record)) and not record.differs_from(stored):
            revision = stored.revision
        else:
            revision = self._revision = self._revision + 1
        self._put(table, key, record := replace(record, revision=revision))
        return record

    def _put(self, table: Table, key: str, record: Struct) -> None:
        self._written = True
        self._database.put(table, key, json.encode(record))

    def put_run(self, run: Run, event: str | None, **detail: Any) -> Run:
        """`event` is None only for bookkeeping that tells nothing new."""
        with self.transaction() as changes:
            run = self._put_revised("runs", run.id, run)
            if event:
                self.journal.append(event, run.id, run.plan, run.step, detail)
            self._index_run(run)
            changes.runs[run.id] = None
            for consequence in self.consequences:
                consequence(run)
        return run

    def touch(self, *runs: str) -> None:
        """Tell the listeners of a change that is not stored."""
        self._announce(Changes(runs=dict.fromkeys(runs)))

    def put_parent(self, parent: Parent, event: str | None, **detail: Any) -> Parent:
        with self.transaction() as changes:
            parent = self._put_revised("parents", parent.id, parent)
            if event:
                self.journal.append(event, parent.run, None, None, {"parent": parent.id, **detail})
            self._index_parent(parent)
            changes.parents[parent.id] = None
            changes.runs |= dict.fromkeys(r.id for r in self.owned_by(parent.id, open_only=True))
        return parent

    def put_delivery(self, delivery: Delivery, event: str | None) -> Delivery:
        parent = self.parents.get(delivery.to)
        run = delivery.run or (parent.run if parent else delivery.to)
        with self.transaction() as changes:
            delivery = self._put_revised("deliveries", delivery.id, delivery)
            if event:
                facts = ("id", "kind", "turn", "to", "trouble")
                detail = {fact: getattr(delivery, fact) for fact in facts}
                self.journal.append(event, run, None, None, detail)
            self._index_delivery(delivery)
            if run:
                changes.runs[run] = None
            if delivery.to in self.parents:
                changes.parents[delivery.to] = None
        return delivery

    def put_message(self, message: Message, event: str | None) -> None:
        step = self.find_step(message.about or "")
        with self.transaction() as changes:
            self._put("messages", message.id, message)
            if event:
                detail = {"sender": message.sender, "to": message.to, "summary": message.summary}
                self.journal.append(event, None, message.plan, step and step.name, detail)
            self._index_message(message)
            if step:
                changes.steps[step.address] = None

    def put_step(self, step: Step, event: str, **detail: Any) -> Step:
        with self.transaction() as changes:
            step = self._put_revised("steps", step.address, step)
            self.journal.append(event, step.run, step.plan, step.name, detail)
            if self.graphs[step.plan].put(step):
                changes.plans[step.plan] = None
            changes.steps[step.address] = None
        return step

    def put_plan(self, plan: Plan, event: str, **detail: Any) -> None:
        with self.transaction() as changes:
            plan = self._put_revised("plans", plan.name, plan)
            self.journal.append(event, None, plan.name, None, detail)
            self._index_plan(plan)
            changes.plans[plan.name] = None

    def remove_plan(self, name: str) -> None:
        """Its runs stay, as runs of no step. So do the messages that are for a parent."""
        with self.transaction() as changes:
            self._written = True
            for run in [run for run in self.runs.values() if run.plan == name]:
                self.put_run(replace(run, plan=None, step=None), None)
            for message in [each for each in self.messages.values() if each.plan == name]:
                del self._threads[message.about or ""][message.id]
                if message.to in self.parents:
                    self.put_message(replace(message, about=None), None)
                else:
                    self._database.delete("messages", message.id)
                    del self.messages[message.id], self._inboxes[message.to][message.id]
            for step in self.graphs.pop(name).steps.values():
                self._database.delete("steps", step.address)
                changes.steps.pop(step.address, None)
            self._database.delete("plans", self.plans.pop(name).name)
            self.journal.append("plan.removed", None, name, None, {})
            changes.plans[name] = None

    def note(self, event: str, **detail: Any) -> None:
        """Journal something that changes no record."""
        with self.transaction():
            self._written = True
            self.journal.append(event, None, None, None, detail)

    def put_turn(self, turn: Turn) -> None:
        """Turns stay on disk alone, since their texts can be large."""
        self._database.put("turns", f"{turn.run}/{turn.number}", json.encode(turn))

    def turn(self, run: str, number: int) -> Turn:
        return json.decode(self._database.get("turns", f"{run}/{number}"), type=Turn)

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
        return sum(run.state.live for run in self.open_runs.values())

    def close(self) -> None:
        self._database.close()
