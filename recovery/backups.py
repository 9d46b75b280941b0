"""Keeps a backup of the database, and goes back to it when the file is damaged."""

import json
import shutil
import sqlite3
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from . import connections, space
from .faults import Damaged
from .home import Home
from .schema import Table

RESTORED, AFRESH = "database.restored", "database.set_aside"
"""The kinds of the first event after damage, with a backup and without."""

_one_at_a_time = threading.Lock()


def path(home: Home) -> Path:
    return home.state / "heeler.backup"


def taken(home: Home) -> datetime | None:
    with suppress(OSError):
        return datetime.fromtimestamp(path(home).stat().st_mtime, UTC)
    return None


def take(home: Home) -> bool:
    """False if that would leave the disk low. It reads the whole database, so give it a thread."""
    with _one_at_a_time, closing(connections.reader(home.database)) as source:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if space.room(home.state).shortage(source.execute(size).fetchone()[0]):
            return False
        connections.copy(source, path(home))
    return True


def age(seconds: float) -> str:
    units = ("day", 86400), ("hour", 3600), ("minute", 60)
    unit, length = next((each for each in units if seconds >= 2 * each[1]), ("second", 1))
    return f"{(count := max(0, round(seconds / length)))} {unit}{'s' * (count != 1)}"


def row(home: Home, table: Table, key: str) -> bytes | None:
    with suppress(sqlite3.Error), closing(connections.unchanging(path(home))) as backup:
        query = f"SELECT CAST(body AS BLOB) FROM {table} WHERE key = ?"
        return next((body for (body,) in backup.execute(query, (key,))), None)
    return None


def _replacement(home: Home) -> Path:
    """While this exists, it is complete and has yet to take the database's place."""
    return home.state / "heeler.restored"


def prepare(home: Home) -> None:
    """Before the database is opened: replace it if it is damaged. Safe to interrupt."""
    if _replacement(home).exists():
        _put_in_place(home)
    elif not home.database.exists():
        if path(home).exists():
            # Deleting it is how one starts afresh. In case that was a slip, the backup stays.
            path(home).rename(kept := home.state / f"heeler.{time.time_ns()}.backup")
            _replace(home, f"it was deleted, and its last backup is kept as {kept}")
    else:
        try:
            connections.check(home.database)
            if not home.database.stat().st_size and path(home).exists():
                raise Damaged("it is empty")
        except Damaged as damage:
            _replace(home, str(damage))


def _replace(home: Home, reason: str) -> None:
    draft = home.state / ".heeler.restored.tmp"
    for suffix in ("", "-wal", "-shm"):
        Path(f"{draft}{suffix}").unlink(missing_ok=True)
    backup = _fetch(home, draft)
    detail: dict[str, object] = {"reason": reason}
    if home.database.exists():
        detail["path"] = f"{home.database}.{time.time_ns()}.damaged"
    if backup:
        seconds = max(0, round((datetime.now(UTC) - backup).total_seconds()))
        detail |= {"backup": backup.isoformat(), "age_seconds": seconds}
    with closing(connections.writer(draft)) as connection:
        # How many events came after the backup is not known. The clock, in microseconds, is beyond
        # any of their numbers, and JSON still holds it exactly.
        connection.execute(
            "INSERT INTO journal (seq, time, kind, detail) "
            "SELECT max(?, coalesce(max(seq), 0) + 1), ?, ?, ? FROM journal",
            (
                time.time_ns() // 1000,
                datetime.now(UTC).isoformat(),
                RESTORED if backup else AFRESH,
                json.dumps(detail),
            ),
        )
        connection.execute("PRAGMA journal_mode = DELETE")  # So that it is all in the one file.
    draft.rename(_replacement(home))
    _put_in_place(home)


def _fetch(home: Home, draft: Path) -> datetime | None:
    """When the backup was taken, if there is a sound one. That is then at `draft`."""
    if not (when := taken(home)):
        return None
    try:
        connections.check(path(home))
    except Damaged:
        path(home).rename(home.state / f"heeler.{time.time_ns()}.backup")
        return None
    finally:
        for suffix in ("-wal", "-shm"):
            Path(f"{path(home)}{suffix}").unlink(missing_ok=True)
    if not path(home).stat().st_size:
        return None
    if space.room(home.state).holds(2 * path(home).stat().st_size, 4):
        shutil.copy(path(home), draft)
    else:
        draft.hardlink_to(path(home))
    return when


def _put_in_place(home: Home) -> None:
    newest = "SELECT detail FROM journal ORDER BY seq DESC LIMIT 1"
    with closing(sqlite3.connect(_replacement(home))) as connection:
        (detail,) = connection.execute(newest).fetchone()
    aside = json.loads(detail).get("path", f"{home.database}.{time.time_ns()}.damaged")
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{home.database}{suffix}").rename(f"{aside}{suffix}")
    _replacement(home).rename(home.database)
    with suppress(FileNotFoundError):
        if path(home).samefile(home.database):  # There was no room for a copy.
            path(home).unlink()
