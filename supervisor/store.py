"""The records, in memory and in the database. Each change is stored with its journal entry."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from msgspec import json

from ..recovery.database import Database
from ..recovery.journal import Journal
from .plans.graph import Graph
from .plans.records import Plan, Step
from .runs.records import Run, Turn
from .runs.states import RunState


@dataclass(eq=False)
class Changes:
    """What one or more transactions touched: run ids, and step addresses, each in order."""

    runs: dict[str, None] = field(default_factory=dict)
    steps: dict[str, None] = field(default_factory=dict)

    def absorb(self, other: "Changes") -> None:
        self.runs |= other.runs
        self.steps |= other.steps


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.journal = Journal(database)
        self.listeners: list[Callable[[Changes], None]] = []
        self._changes: Changes | None = None
        self._written = False
        self._committed = asyncio.Event()
        self._load()

    def _load(self) -> None:
        self.runs: dict[str, Run] = {}
        self.open_runs: dict[str, Run] = {}
        self.plans: dict[str, Plan] = {}
        self.graphs: dict[str, Graph] = {}
        for body in self._database.all("runs"):
            self._index_run(json.decode(body, type=Run))
        for body in self._database.all("plans"):
            self._index_plan(json.decode(body, type=Plan))
        for body in self._database.all("steps"):
            step = json.decode(body, type=Step)
            self.graphs[step.plan].put(step)

    def _index_run(self, run: Run) -> None:
        self.runs[run.id] = self.open_runs[run.id] = run
        if run.state is RunState.CLOSED:
            del self.open_runs[run.id]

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

    def put_run(self, run: Run, event: str | None, **detail: Any) -> Run:
        """`event` is None only for bookkeeping that tells nothing new."""
        with self.transaction() as changes:
            self._written = True
            self._database.put("runs", run.id, json.encode(run))
            if event:
                self.journal.append(event, run.id, run.plan, run.step, detail)
            self._index_run(run)
            changes.runs[run.id] = None
        return run

    def put_step(self, step: Step, event: str, **detail: Any) -> Step:
        with self.transaction() as changes:
            self._written = True
            self._database.put("steps", step.address, json.encode(step))
            self.journal.append(event, step.run, step.plan, step.name, detail)
            self.graphs[step.plan].put(step)
            changes.steps[step.address] = None
        return step

    def put_plan(self, plan: Plan, event: str, **detail: Any) -> None:
        with self.transaction():
            self._written = True
            self._database.put("plans", plan.name, json.encode(plan))
            self.journal.append(event, None, plan.name, None, detail)
            self._index_plan(plan)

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

    def step_of(self, run: Run) -> Step | None:
        return self.graphs[run.plan].steps[run.step] if run.plan and run.step else None

    def live_runs(self) -> int:
        return sum(run.state.live for run in self.open_runs.values())
