"""Changes the records, in memory and in the database. Each is stored with its journal entry."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import product
from typing import Any, TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from ...recovery.database import Database
from ...recovery.journal import Journal
from ...recovery.results import Results
from ...recovery.schema import Table
from ..model.alerts import Alert
from ..model.clashes import Clash
from ..model.deliveries import Delivery, Parent
from ..model.hosts import Host
from ..model.plans import Message, Plan
from ..model.records import Record
from ..model.runs import Outcome, Run, Turn
from ..model.spending import Budget
from ..model.steps import Step
from .ledger import Ledger
from .loading import LOST, UNDECODABLE, Loaded
from .records import Records

_OF_A_TURN: tuple[Table, ...] = ("turns", "results")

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
    pruned: bool = False
    """Some runs or plans have gone, which any of the above may still name."""
    alerts: bool = False
    """An alert was announced or withdrawn."""
    hosts: dict[str, None] = field(default_factory=dict)

    def absorb(self, other: "Changes") -> None:
        self.runs |= other.runs
        self.steps |= other.steps
        self.plans |= other.plans
        self.hosts |= other.hosts
        self.pruned |= other.pruned
        self.alerts |= other.alerts


class Store(Records):
    def __init__(self, database: Database) -> None:
        super().__init__()
        self.database = database
        self.journal = Journal(database)
        self.results = Results(database)
        self.ledger = Ledger(self, database, self._undo)
        self.listeners: list[Callable[[Changes], None]] = []
        self.consequences: list[Callable[[Run], None]] = []
        """Each is given a run that was just stored, and may add to the same transaction."""
        self.step_consequences: list[Callable[[Step, Step], None]] = []
        """The same for a step whose status was changed: as it was, and as it is."""
        self.clashes: dict[str, tuple[Clash, ...]] = {}
        """By step's address or run's id. They follow from git, so they are not stored."""
        self.followed: set[str] = set()
        """The runs on hosts whose records are up to date."""
        self.hosts: dict[str, Host] = {}
        """Those that this supervisor has wanted. They follow from its connections."""
        self._changes: Changes | None = None
        self._written = False
        self._revision = 0
        self._committed = asyncio.Event()
        self._load(Loaded(database))

    def _load(self, loaded: Loaded) -> None:
        self.unloaded = loaded.bad
        self.alerts = loaded.alerts
        for account in loaded.accounts.values():
            self.ledger.index(account)
        for message in loaded.messages.values():
            self._index_message(message)
        kinds: list[tuple[dict[str, Any], Callable[[Any], object]]] = [
            (loaded.parents, self._index_parent),
            (loaded.deliveries, self._index_delivery),
            (loaded.runs, self._index_run),
            (loaded.plans, self._index_plan),
            (loaded.steps, self._index_step),
        ]
        for records, index in kinds:
            for record in records.values():
                self._revision = max(self._revision, record.revision)
                index(record)

    @contextmanager
    def transaction(self) -> Iterator[Changes]:
        """All or nothing. It may be nested, and must not await."""
        if self._changes is not None:
            yield self._changes
            return
        self._changes, self._written = Changes(), False
        changes = self._changes
        self._undo.begin()
        try:
            with self.database.transaction():
                yield changes
        except BaseException:
            self._undo.take_back()
            raise
        finally:
            self._undo.end()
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
        self.database.put(table, key, json.encode(record))

    def put_run(self, run: Run, event: str | None, **detail: Any) -> Run:
        """`event` is None only for bookkeeping that tells nothing new."""
        with self.transaction() as changes:
            run = self._put_revised("runs", run.id, run)
            if event:
                self.journal.append(event, run.id, run.plan, run.step, detail)
            self._index_run(run)
            self.ledger.record(run)
            changes.runs[run.id] = None
            for consequence in self.consequences:
                consequence(run)
        return run

    def put_budget(self, run: Run, budget: Budget) -> None:
        """A plan's or a step's is part of its record."""
        with self.transaction():
            self.ledger.set_budget(run, budget)
            self.put_run(self.runs[run.id], "run.budget", usd=budget.usd, tokens=budget.tokens)

    def touch(self, *runs: str) -> None:
        """Tell the listeners of a change that is not stored. A run may have been pruned since."""
        self._announce(Changes(runs={run: None for run in runs if run in self.runs}))

    def show_clashes(self, changed: dict[str, tuple[Clash, ...]]) -> None:
        self.clashes = {name: its for name, its in (self.clashes | changed).items() if its}
        runs = dict.fromkeys(name for name in changed if name in self.runs)
        steps = dict.fromkeys(name for name in changed if self.find_step(name))
        if runs or steps:
            self._announce(Changes(runs, steps))

    def show_host(self, host: Host) -> None:
        """That is news of whatever works there, or has yet to be cleaned up there."""
        self.hosts[name := host.name] = host
        runs = (run.id for run in self.open_runs.values() if run.workspace.host == name)
        every = self.all_steps()
        steps = (s.address for s in every if (s.phase or s.on_host) and s.host == name)
        self._announce(Changes(dict.fromkeys(runs), dict.fromkeys(steps), hosts={name: None}))

    def hears(self, host: str) -> bool:
        return host in self.hosts and self.hosts[host].reachable

    def silent_since(self, host: str | None) -> datetime | None:
        return self.hosts[host].silent_since if host and host in self.hosts else None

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

    def put_alert(self, alert: Alert) -> None:
        with self.transaction() as changes:
            self._put("alerts", alert.id, alert)
            self._undo.put(self.alerts, alert.id, alert)
            changes.alerts |= alert.announced

    def remove_alert(self, alert: str) -> None:
        with self.transaction() as changes:
            self._written = True
            changes.alerts |= self.alerts[alert].announced
            self.database.delete("alerts", alert)
            self._undo.remove(self.alerts, alert)

    def put_step(self, step: Step, event: str, **detail: Any) -> Step:
        with self.transaction() as changes:
            step = self._put_revised("steps", step.address, step)
            self.journal.append(event, step.run, step.plan, step.name, detail)
            if self._index_step(step):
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
                if message.to in self.parents:
                    self._undo.remove(self._threads[message.about or ""], message.id)
                    self.put_message(replace(message, about=None), None)
                else:
                    self._delete_message(message)
            self._delete_plan(name, changes)
            self.journal.append("plan.removed", None, name, None, {})

    def _delete_plan(self, name: str, changes: Changes) -> None:
        for step in self.graphs[name].steps.values():
            self.database.delete("steps", step.address)
            changes.steps.pop(step.address, None)
        self.database.delete("plans", name)
        self._undo.remove(self.graphs, name)
        self._undo.remove(self.plans, name)
        changes.plans[name] = None

    def _delete_message(self, message: Message) -> None:
        self.database.delete("messages", message.id)
        self._unindex_message(message)

    def prune(
        self,
        runs: Set[str] = frozenset(),
        plans: Set[str] = frozenset(),
        parents: Set[str] = frozenset(),
    ) -> None:
        """Delete these, with their turns, steps, messages and deliveries. Nothing may name them."""
        with self.transaction() as changes:
            self._written = changes.pruned = True
            gone = {*parents, *(run for run in runs if self.runs[run].guest)}
            mail = {m.id: m for m in self.messages.values() if m.plan in plans or m.to in gone}
            for delivery in [*self.deliveries.values()]:
                if (
                    {delivery.run, delivery.to} & runs
                    or delivery.to in parents
                    or delivery.message in mail
                ):
                    self.database.delete("deliveries", delivery.id)
                    self._unindex_delivery(delivery)
            for message in mail.values():
                self._delete_message(message)
            for name in plans:
                self._delete_plan(name, changes)
            for run in [self.runs[run] for run in runs]:
                for table, number in product(_OF_A_TURN, range(1, run.turn + 1)):
                    self.database.delete(table, f"{run.id}/{number}")
                self.database.delete("runs", run.id)
                self._unindex_run(run)
            for parent in parents:
                self.database.delete("parents", parent)
                self._undo.remove(self.parents, parent)

    def note(self, event: str, **detail: Any) -> None:
        """Journal something that changes no record."""
        with self.transaction():
            self._written = True
            self.journal.append(event, None, None, None, detail)

    def put_turn(self, turn: Turn) -> None:
        """Turns stay on disk alone, since their texts can be large."""
        self.database.put("turns", f"{turn.run}/{turn.number}", json.encode(turn))

    def turn(self, run: str, number: int) -> Turn:
        """One whose row is damaged is made up of what the run and the journal say of it."""
        with suppress(*UNDECODABLE):
            turn = json.decode(self.database.get("turns", f"{run}/{number}") or b"", type=Turn)
            return replace(turn, run=run, number=number)
        record = self.runs[run]
        ends = (each.detail for each in self.journal.read(run=run) if each.kind == "turn.closed")
        said = next((each.get("outcome") for each in ends if each.get("turn") == number), None)
        outcome = record.outcome if number == record.turn else Outcome(said or Outcome.ABORTED)
        return Turn(run=run, number=number, prompt=LOST, opened=record.created, outcome=outcome)

    def close(self) -> None:
        self.database.close()
