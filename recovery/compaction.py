"""Gives the database's free pages back to the file system."""

from collections.abc import Iterator

from .database import Database

_PAGES_AT_ONCE = 500


def compact(database: Database) -> Iterator[None]:
    """It yields between steps, each of which is short and needs little room."""
    before = None
    while not (database.trouble or database.unsaved):
        (free,) = database.connection.execute("PRAGMA freelist_count").fetchone()
        if free in (0, before):
            # The file is cut short only when the log is copied into it.
            database.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            return
        database.connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
        before = free
        yield
