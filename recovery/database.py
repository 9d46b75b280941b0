"""The SQLite database: records by key, beside the journal, under a schema version."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

from .errors import HeelerError
from .files import write_whole

Table = Literal["runs", "turns", "results", "plans", "steps", "parents", "deliveries", "messages"]

# Entry N takes the schema from version N to N + 1. A released entry never changes.
MIGRATIONS = [
    """
    CREATE TABLE runs (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE turns (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE plans (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE steps (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE parents (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE deliveries (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE messages (key TEXT PRIMARY KEY, body TEXT NOT NULL);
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
    # Results get a table of their own, in which one can be read in pieces. Pruning may delete the
    # entries before its own. The newest therefore always stays, and no number comes twice.
    """
    CREATE TABLE results (key TEXT PRIMARY KEY, body BLOB NOT NULL);
    INSERT OR IGNORE INTO results SELECT key, result_in(CAST(body AS BLOB)) FROM turns;
    UPDATE turns SET body = json_remove(body, '$.result') WHERE json_valid(body);
    CREATE INDEX journal_by_plan ON journal (plan);
    CREATE INDEX journal_prunings ON journal (seq) WHERE kind = 'history.pruned';
    DROP TRIGGER journal_keeps_rows;
    CREATE TRIGGER journal_keeps_rows BEFORE DELETE ON journal
        WHEN NOT EXISTS (SELECT 1 FROM journal WHERE kind = 'history.pruned' AND seq > old.seq)
        BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
    """,
]


def _result_in(turn: bytes) -> bytes | None:
    """SQLite's own JSON functions would end the text at its first NUL."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return json.loads(turn)["result"].encode()


class Damaged(Exception):
    pass


def set_aside(path: Path) -> Path:
    """Move a damaged database, with its write-ahead log, to a name that nothing else has."""
    aside = path.with_name(f"{path.name}.{time.time_ns()}.damaged")
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def set_aside_files(path: Path) -> list[Path]:
    return sorted(path.parent.glob(f"{path.name}.*.damaged"))


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
        with self._explained():
            version = self._inspect()
            self.connection = sqlite3.connect(path, isolation_level=None)
            self._migrate(version)

    def _inspect(self) -> int:
        """Its schema version. This only reads, so data that is refused stays as it was."""
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as reader:
            try:
                (version,) = reader.execute("PRAGMA user_version").fetchone()
                (verdict,) = reader.execute("PRAGMA quick_check(1)").fetchone()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise Damaged(str(error)) from error
                raise
        if version > len(MIGRATIONS):
            raise HeelerError(
                "newer_data",
                f"{self.path} has schema version {version}, from a newer Heeler than this one.",
                "Upgrade Heeler. The data was not touched.",
            )
        if verdict != "ok":
            raise Damaged(verdict)
        return version

    def _migrate(self, version: int) -> None:
        # This lets pruning give space back a little at a time, with no room needed for a copy.
        if outdated := self.connection.execute("PRAGMA auto_vacuum").fetchone() == (0,):
            self.connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        self.connection.execute("PRAGMA journal_size_limit = 4194304")
        # On macOS, a plain fsync leaves the data in the drive's cache.
        self.connection.execute("PRAGMA fullfsync = ON")
        self.connection.execute("PRAGMA checkpoint_fullfsync = ON")
        self.connection.execute("PRAGMA journal_mode = WAL")
        self.connection.execute("PRAGMA synchronous = FULL")
        if 0 < version < len(MIGRATIONS):
            backup = self.path.with_name(f"{self.path.name}.v{version}.backup")
            write_whole(backup, self.connection.serialize())
        self.connection.create_function("result_in", 1, _result_in)
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self.connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT")
        if outdated and version:
            # An older file must be rebuilt for it. On a full disk, that waits for the next start.
            with suppress(sqlite3.OperationalError):
                self.connection.execute("VACUUM")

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

    def delete(self, table: Table, key: str) -> None:
        self.connection.execute(f"DELETE FROM {table} WHERE key = ?", (key,))

    def get(self, table: Table, key: str) -> str:
        query = f"SELECT body FROM {table} WHERE key = ?"
        return self.connection.execute(query, (key,)).fetchone()[0]

    def all(self, table: Table) -> Iterator[str]:
        """Every body, in the order of first storing."""
        rows = self.connection.execute(f"SELECT body FROM {table} ORDER BY rowid")
        return (body for (body,) in rows)

    def close(self) -> None:
        self.connection.close()
