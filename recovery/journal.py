"""The append-only record of everything that happened."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from .database import Database
from .notices import Row

SET_ASIDE, _UNREADABLE = "record.set_aside", "event.unreadable"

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
        self._database = database

    def append(
        self, kind: str, run: str | None, plan: str | None, step: str | None, detail: dict[str, Any]
    ) -> None:
        """Call this inside the transaction that stores the change it describes."""
        known = {key: value for key, value in detail.items() if value is not None}
        self._database.write(
            "INSERT INTO journal (time, kind, run, plan, step, detail) VALUES (?, ?, ?, ?, ?, ?)",
            *(now().isoformat(), kind, run, plan, step, msgspec.json.encode(known).decode()),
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
        rows = self._database.connection.execute(
            f"SELECT * FROM journal WHERE seq > ?{conditions} ORDER BY seq",
            (max(min(after, _LAST), 0), *given.values()),
        )
        return list(map(_entry, rows))

    def last(self) -> Entry | None:
        rows = self._database.connection.execute("SELECT * FROM journal ORDER BY seq DESC LIMIT 1")
        return next(map(_entry, rows.fetchall()), None)

    def damaged(self) -> list[Row]:
        """Those that no later entry has reported. SQLite looks, since it is so much quicker."""
        execute = self._database.connection.execute
        rows = execute(
            "SELECT * FROM journal WHERE julianday(time) IS NULL OR typeof(kind) != 'text' "
            "OR NOT (typeof(detail) = 'text' AND json_valid(detail) AND detail LIKE '{%')"
        ).fetchall()
        if not (rows := [row for row in rows if _entry(row).kind == _UNREADABLE]):
            return []
        reports = map(_entry, execute("SELECT * FROM journal WHERE kind = ?", (SET_ASIDE,)))
        told = {each.detail.get("key") for each in reports if each.detail.get("table") == "journal"}
        return [
            Row("journal", str(row[0]).encode(), repr(row).encode())
            for row in rows
            if str(row[0]) not in told
        ]


def _entry(row: tuple[Any, ...]) -> Entry:
    """A damaged one keeps its number, so that whoever reads on from there misses nothing."""
    seq, time, kind, run, plan, step, raw = row
    try:
        detail = msgspec.json.decode(raw, type=dict[str, Any])
        named = {type(kind), type(run or ""), type(plan or ""), type(step or "")} == {str}
        if named and (time := datetime.fromisoformat(time)).tzinfo:
            return Entry(seq, time, kind, run, plan, step, detail)
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
        pass
    return Entry(seq, datetime.fromtimestamp(0, UTC), _UNREADABLE, None, None, None, {})
