"""Reads the records from the database, and sorts out the rows that cannot be used."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import DecodeError, json

from ...recovery.database import Database
from ...recovery.notices import Row
from ...recovery.schema import Table
from ..model.alerts import Alert
from ..model.deliveries import Delivery, Parent
from ..model.graph import cycles
from ..model.plans import Message, Plan
from ..model.runs import Run, Turn
from ..model.spending import Account
from ..model.steps import Step

UNDECODABLE = (DecodeError, ValueError, RecursionError)
LOST = "This text was lost, because its record in Heeler was damaged."

_T = TypeVar("_T")


@dataclass
class Bad:
    table: Table | None
    """None for the journal, whose rows cannot be deleted."""
    key: str
    reason: str
    rows: list[Row] = field(default_factory=list)
    """Its own, if it has one, and those that mean nothing without it."""


class Loaded:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._bad: dict[tuple[Table, str], Bad] = {}
        self.runs = dict(self._read("runs", Run, lambda run: run.id))
        self.plans = dict(self._read("plans", Plan, lambda plan: plan.name))
        self.steps = dict(self._read("steps", Step, lambda step: step.address))
        self.parents = dict(self._read("parents", Parent, lambda parent: parent.id))
        self.deliveries = dict(self._read("deliveries", Delivery, lambda delivery: delivery.id))
        self.messages = dict(self._read("messages", Message, lambda message: message.id))
        self.accounts = dict(self._read("accounts", Account, lambda account: account.run))
        self.alerts = dict(self._read("alerts", Alert, lambda alert: alert.id))
        for _ in self._read("turns", Turn, None):
            pass  # They stay on disk.
        self._sort_out_cycles()
        self._sort_out_dependents()

    @property
    def bad(self) -> list[Bad]:
        return list(self._bad.values())

    def _read(
        self, table: Table, kind: type[_T], key_of: Callable[[_T], str] | None
    ) -> Iterator[tuple[str, _T]]:
        decoder = json.Decoder(kind)
        for key, body in self._database.all(table):
            row = Row(table, key, body)
            try:
                record = decoder.decode(body or b"")
                if key_of and key_of(record) != row.name:
                    raise ValueError(f"it holds `{key_of(record)}` instead")
            except UNDECODABLE as error:
                self._blame(table, row.name, str(error)).rows.append(row)
            else:
                yield row.name, record

    def _blame(self, table: Table, key: str, reason: str = "it is missing") -> Bad:
        return self._bad.setdefault((table, key), Bad(table, key, reason))

    def _sort_out_cycles(self) -> None:
        """The earliest step of each, since a blocker is usually stored before its dependents."""
        needs: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
        for step in self.steps.values():
            needs[step.plan][step.name] = step.spec.needs
        for plan, graph in needs.items():
            while found := cycles(graph):
                del graph[first := found[0][0]]
                body = json.encode(self.steps.pop(address := f"{plan}/{first}"))
                bad = self._blame("steps", address, f"it needs itself: {' → '.join(found[0])}")
                bad.rows.append(Row("steps", address.encode(), body))

    def _sort_out_dependents(self) -> None:
        going: dict[tuple[Table, str], list[tuple[Table, dict[str, Any], str]]] = defaultdict(list)
        # A parent's place is taken by a new one, which keeps what is addressed to it.
        parents = self.parents.keys() | {key for table, key in self._bad if table == "parents"}
        for address, step in self.steps.items():
            if step.plan not in self.plans:
                going["plans", step.plan].append(("steps", self.steps, address))
        for key, message in self.messages.items():
            if message.plan not in self.plans and ("/" in message.to or message.about):
                going["plans", message.plan].append(("messages", self.messages, key))
        for key, delivery in self.deliveries.items():
            if delivery.run and delivery.run not in self.runs:
                going["runs", delivery.run].append(("deliveries", self.deliveries, key))
            elif delivery.open and delivery.to not in self.runs and delivery.to not in parents:
                table = "runs" if ("runs", delivery.to) in self._bad else "parents"
                going[table, delivery.to].append(("deliveries", self.deliveries, key))
        for cause, dependents in going.items():
            self._blame(*cause).rows += [
                Row(table, key.encode(), json.encode(records.pop(key)))
                for table, records, key in dependents
            ]
