"""The append-only record of everything that happened, until the operator prunes it."""

import json
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import msgspec

from .database import Database
from .notices import Row

SET_ASIDE, _UNREADABLE = "record.set_aside", "event.unreadable"
_PRUNED = "history.pruned"

_PAGE_ENTRIES, _PAGE_CHARACTERS = 500, 2**18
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

    def read(self, after: int = 0, **about: str | None) -> Iterator[Entry]:
        """`about` may name a `run`, a `plan` and a `step`."""
        while page := self.page(after, **about):
            yield from page
            after = page[-1].seq

    def page(self, after: int, **about: str | None) -> list[Entry]:
        """The next few, within bounds of number and size. Empty only at the end."""
        conditions, values = _matching(about)
        query = (
            f"SELECT * FROM journal WHERE seq > ?{conditions} ORDER BY seq LIMIT {_PAGE_ENTRIES}"
        )
        page, size = [], 0
        rows = self._database.connection.execute(query, (max(min(after, _LAST), 0), *values))
        with closing(rows):
            for row in rows:
                page.append(_entry(row))
                if (size := size + len(str(row[-1]))) > _PAGE_CHARACTERS:
                    break
        return page

    def before_last(self, count: int, **about: str | None) -> int:
        """The number after which only so many are left."""
        conditions, values = _matching(about)
        query = f"SELECT seq FROM journal WHERE true{conditions} ORDER BY seq DESC LIMIT 1 OFFSET ?"
        found = self._database.connection.execute(query, (*values, min(count, _LAST))).fetchone()
        return found[0] if found else 0

    def prune(self, runs: Collection[str], plans: Collection[str]) -> None:
        """Delete their entries.

        The entry that says so comes first, since the database deletes only what lies before one.
        """
        self.append(_PRUNED, None, None, None, {"runs": len(runs), "plans": len(plans)})
        write, among = self._database.write, "IN (SELECT value FROM json_each(?))"
        write(f"DELETE FROM journal WHERE run {among}", json.dumps([*runs]))
        # With the plus, SQLite looks by the plan and not among all that have no run.
        write(f"DELETE FROM journal WHERE +run IS NULL AND plan {among}", json.dumps([*plans]))

    def prune_loose(self, cutoff: datetime) -> None:
        """Delete the old entries that are about no run or plan that is still stored."""
        self._database.write(
            "DELETE FROM journal WHERE time <= ? "
            f"AND seq < (SELECT max(seq) FROM journal WHERE kind = '{_PRUNED}') "
            "AND (run IS NULL OR run NOT IN (SELECT key FROM runs)) "
            "AND (run IS NOT NULL OR plan IS NULL OR plan NOT IN (SELECT key FROM plans))",
            cutoff.isoformat(),
        )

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


def _matching(about: dict[str, str | None]) -> tuple[str, list[str]]:
    given = {column: value for column, value in about.items() if value is not None}
    return "".join(f" AND {column} = ?" for column in given), [*given.values()]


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
