"""The SQLite database: records by key, beside the journal.

A write that fails is refused, unless its caller insists. It is then held in memory, and saved
ahead of the next write. So nothing that is refused can ever be built on what is unsaved.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from . import connections, faults, schema
from .errors import HeelerError
from .faults import Unwritable
from .notices import Row
from .schema import Table

_INSISTING = ContextVar("insisting", default=False)


@contextmanager
def insisting(on: bool = True) -> Iterator[None]:
    """For stopping, reading and freeing space, and to record what has already happened.

    Never for the record of an intent, which must be on disk before its effect.
    """
    token = _INSISTING.set(on)
    try:
        yield
    finally:
        _INSISTING.reset(token)


def insists() -> bool:
    return _INSISTING.get()


@dataclass
class _Held:
    statements: list[tuple[str, tuple[object, ...]]] = field(default_factory=list)
    rows: dict[tuple[Table, str], bytes | None] = field(default_factory=dict)
    matters: bool = False
    """It changes a record and journals that. A note, or marking a result read, does only one."""


class Database:
    def __init__(self, path: Path) -> None:
        """One that cannot be written is opened for reading."""
        self.path = path
        self.trouble: Unwritable | None = None
        """Why the last write failed, if it did."""
        self.failures = 0
        self.before_writing: Callable[[], None] = lambda: None
        self._unsaved = _Held()
        self._holding: _Held | None = None
        self._in_transaction = False
        self._open()

    def _open(self) -> None:
        self.standing_in = False
        """The connection only reads, and perhaps from a copy."""
        try:
            with self._explained():
                self.connection = connections.writer(self.path)
        except Unwritable:
            self.standing_in = True
            with self._explained():
                self.connection = connections.stand_in(self.path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as fault:
            # Within a transaction, the caller may be writing files of its own.
            if isinstance(fault, OSError) and self._in_transaction:
                raise
            raise self.failed(fault) from fault

    def failed(self, fault: sqlite3.Error | OSError) -> HeelerError:
        if isinstance(error := faults.explained(fault, self.path), Unwritable):
            self.trouble, self.failures = error, self.failures + 1
        return error

    @property
    def unsaved(self) -> bool:
        return bool(self._unsaved.statements)

    @property
    def at_risk(self) -> bool:
        """What is unsaved is worth keeping the supervisor alive for."""
        return self._unsaved.matters

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The lock is taken at the first write, so one that writes nothing cannot fail."""
        if self._in_transaction:
            yield
        elif insists():
            with self._marked(held := _Held()):
                yield
            self._save_or_hold(held)
        else:
            with self._committed():
                yield

    @contextmanager
    def _marked(self, holding: _Held | None) -> Iterator[None]:
        self._in_transaction, self._holding = True, holding
        try:
            yield
        finally:
            self._in_transaction, self._holding = False, None

    @contextmanager
    def _committed(self) -> Iterator[None]:
        try:
            with self._marked(None), self._explained():
                yield
                if self.connection.in_transaction:
                    self._commit()
        except BaseException:
            with suppress(sqlite3.Error):
                self.connection.rollback()
                if self.trouble and self.trouble.cause == "full":
                    # The next attempt can then use the room that the log already has.
                    self.connection.execute("PRAGMA wal_checkpoint(RESTART)").fetchall()
            raise

    def _commit(self) -> None:
        self.connection.commit()
        self._unsaved, self.trouble = _Held(), None

    def _save_or_hold(self, held: _Held) -> None:
        try:
            with self._committed():
                for statement in held.statements:
                    self.writer().execute(*statement)
        except Unwritable:
            self._unsaved.statements += held.statements
            self._unsaved.rows |= held.rows
            self._unsaved.matters |= 0 < len(held.rows) < len(held.statements)

    @property
    def holding(self) -> bool:
        """The transaction in hand insists, so its writes must all go through `write`."""
        return self._holding is not None

    def writer(self) -> sqlite3.Connection:
        """The connection, with the lock taken and what was unsaved written first."""
        if self.standing_in and self.trouble:
            self.failures += 1
            raise self.trouble.with_traceback(None)
        if not self.connection.in_transaction:
            self.before_writing()
            # Once it is known to be locked, a hundred retries must not each wait for it.
            patience = 0 if self.trouble else connections.PATIENCE
            self.connection.execute(f"PRAGMA busy_timeout = {patience * 1000:.0f}")
            self.connection.execute("BEGIN IMMEDIATE")
            for statement in self._unsaved.statements:
                self.connection.execute(*statement)
        return self.connection

    def write(self, statement: str, *values: object) -> None:
        with self.transaction():
            if self._holding is None:
                self.writer().execute(statement, values)
            else:
                self._holding.statements.append((statement, values))

    def try_again(self) -> bool:
        """Whether it can be written now. What was unsaved has then been saved."""
        with suppress(Unwritable):
            if self.standing_in:
                with self._explained():
                    connection = connections.writer(self.path)
                self.connection.close()
                self.connection, self.standing_in = connection, False
            elif self.trouble and self.trouble.cause in ("read_only", "io"):
                # SQLite goes on using the descriptors that it got at first.
                self.connection.close()
                self._open()
            with self._committed():
                connection = self.writer()
                if self.trouble:  # Only a write that reaches the disk shows that there is room.
                    connection.execute(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")
        return not self.trouble

    def put(self, table: Table, key: str, body: bytes) -> None:
        upsert = f"INSERT INTO {table} VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body"
        with self.transaction():
            self.write(upsert, key, body if table == "results" else body.decode())
            if self._holding is not None:
                self._holding.rows[table, key] = body

    def delete(self, table: Table, key: str) -> None:
        with self.transaction():
            self.write(f"DELETE FROM {table} WHERE key = ?", key)
            if self._holding is not None:
                self._holding.rows[table, key] = None

    def held(self, table: Table, key: str) -> bytes | None:
        """A row that is only in memory so far."""
        # Once a write has begun, what was unsaved is in the connection, and may have been changed.
        unsaved = None if self.connection.in_transaction else self._unsaved
        for each in (self._holding, unsaved):
            if each and (table, key) in each.rows:
                return each.rows[table, key]
        return None

    def get(self, table: Table, key: str) -> bytes | None:
        if (body := self.held(table, key)) is not None:
            return body
        query = f"SELECT CAST(body AS BLOB) FROM {table} WHERE key = ?"
        found = self.connection.execute(query, (key,)).fetchone()
        return found and found[0]

    def all(self, table: Table) -> Iterator[tuple[bytes | None, bytes | None]]:
        """Every key and body, in the order of first storing. A damaged row may hold anything."""
        query = f"SELECT CAST(key AS BLOB), CAST(body AS BLOB) FROM {table} ORDER BY rowid"
        return self.connection.execute(query)

    def delete_row(self, row: Row) -> None:
        self.write(f"DELETE FROM {row.table} WHERE CAST(key AS BLOB) IS ?", row.key)

    def close(self) -> None:
        self.connection.close()
