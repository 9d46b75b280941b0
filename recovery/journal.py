"""The append-only record of everything that happened."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from .database import Database

_LAST = 2**63 - 1
"""The largest number that SQLite takes."""


class Entry(msgspec.Struct, frozen=True):
    seq: int
    time: datetime
    kind: str
    run: str | None
    plan: str | None
    step: str | None
    detail: dict[str, Any]


def now() -> datetime:
    return datetime.now(UTC)


class Journal:
    def __init__(self, database: Database) -> None:
        self._connection = database.connection

    def append(
        self, kind: str, run: str | None, plan: str | None, step: str | None, detail: dict[str, Any]
    ) -> None:
        """Call this inside the transaction that stores the change it describes."""
        known = {key: value for key, value in detail.items() if value is not None}
        self._connection.execute(
            "INSERT INTO journal (time, kind, run, plan, step, detail) VALUES (?, ?, ?, ?, ?, ?)",
            (now().isoformat(), kind, run, plan, step, msgspec.json.encode(known).decode()),
        )

    def read(
        self,
        after: int = 0,
        run: str | None = None,
        plan: str | None = None,
        step: str | None = None,
    ) -> list[Entry]:
        wanted = {"run": run, "plan": plan, "step": step}
        given = {column: value for column, value in wanted.items() if value is not None}
        conditions = "".join(f" AND {column} = ?" for column in given)
        rows = self._connection.execute(
            f"SELECT * FROM journal WHERE seq > ?{conditions} ORDER BY seq",
            (max(min(after, _LAST), 0), *given.values()),
        )
        return [
            Entry(
                seq, datetime.fromisoformat(time), kind, run, plan, step, msgspec.json.decode(raw)
            )
            for seq, time, kind, run, plan, step, raw in rows
        ]
