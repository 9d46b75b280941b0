"""The database's tables, and the migrations that bring an older file up to date."""

import json
import sqlite3
from contextlib import suppress
from typing import Literal

Table = Literal[
    "runs",
    "turns",
    "results",
    "plans",
    "steps",
    "parents",
    "deliveries",
    "messages",
    "accounts",
    "alerts",
]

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
    # The ledger, which pruning leaves alone.
    """
    CREATE TABLE accounts (key TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE readings (run TEXT, time REAL, tokens INTEGER, usd REAL);
    CREATE INDEX readings_by_run ON readings (run);
    """,
    "CREATE TABLE alerts (key TEXT PRIMARY KEY, body TEXT NOT NULL);",
]


def _result_in(turn: bytes) -> bytes | None:
    """SQLite's own JSON functions would end the text at its first NUL."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return json.loads(turn)["result"].encode()


def version(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def migrate(connection: sqlite3.Connection, until: int | None = None) -> None:
    connection.create_function("result_in", 1, _result_in)
    at = version(connection)
    for number, script in enumerate(MIGRATIONS[at:until], at + 1):
        connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT")


def missing(connection: sqlite3.Connection) -> list[str]:
    """The tables that a database of its version should have, and that it lacks."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table'"
    model = sqlite3.connect(":memory:")
    migrate(model, version(connection))
    names = {*model.execute(query)} - {*connection.execute(query)}
    model.close()
    return sorted(name for (name,) in names)
