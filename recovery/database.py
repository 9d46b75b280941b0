"""The SQLite database: records by key, beside the journal, under a schema version."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from .errors import HeelerError

Table = Literal["runs", "turns", "plans", "steps"]

# Entry N takes the schema from version N to N + 1. A released entry never changes.
MIGRATIONS = [
    """
    CREATE TABLE runs (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE turns (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE plans (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE steps (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE journal (
        seq INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        kind TEXT NOT NULL,
        run TEXT,
        plan TEXT,
        step TEXT,
        detail TEXT NOT NULL
    );
    CREATE INDEX journal_by_run ON journal (run);
    CREATE INDEX journal_by_step ON journal (plan, step);
    CREATE TRIGGER journal_keeps_rows BEFORE DELETE ON journal
        BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
    CREATE TRIGGER journal_keeps_values BEFORE UPDATE ON journal
        BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
    """,
]


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
        with self._explained():
            self.connection = sqlite3.connect(path, isolation_level=None)
            self._migrate()

    def _migrate(self) -> None:
        (version,) = self.connection.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise HeelerError(
                "newer_data",
                f"{self.path} has schema version {version}, from a newer Heeler than this one.",
                "Upgrade Heeler. The data was not touched.",
            )
        self.connection.execute("PRAGMA journal_mode = WAL")
        self.connection.execute("PRAGMA synchronous = FULL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self.connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise HeelerError(
                "storage",
                f"Cannot use {self.path}: {error}.",
                "If the disk is full, free some space and try again.",
            ) from error

    def put(self, table: Table, key: str, body: bytes) -> None:
        self.connection.execute(
            f"INSERT INTO {table} VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
            (key, body.decode()),
        )

    def get(self, table: Table, key: str) -> str:
        query = f"SELECT body FROM {table} WHERE key = ?"
        return self.connection.execute(query, (key,)).fetchone()[0]

    def all(self, table: Table) -> Iterator[str]:
        """Every body, in the order of first storing."""
        rows = self.connection.execute(f"SELECT body FROM {table} ORDER BY rowid")
        return (body for (body,) in rows)

    def close(self) -> None:
        self.connection.close()
