"""Opens the database: to check it, to copy it, to write, or failing that only to read."""

import errno
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from . import faults, schema, space
from .errors import HeelerError
from .files import open_private, sync

PATIENCE = 0.02
"""The seconds for which a connection waits for a lock. It does so on the event loop."""


def _connect(path: Path, options: str) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?{options}"
    return _tolerant(sqlite3.connect(uri, uri=True, isolation_level=None, timeout=PATIENCE))


def _tolerant(connection: sqlite3.Connection) -> sqlite3.Connection:
    # Otherwise one byte that is not UTF-8 would fail the whole query.
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


@contextmanager
def _closed_on_failure(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    try:
        yield connection
    except BaseException:
        connection.close()
        raise


def reader(path: Path) -> sqlite3.Connection:
    """It takes part in SQLite's locking, and so needs the two files beside the database."""
    with _closed_on_failure(_connect(path, "mode=ro")) as connection:
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
    return connection


def unchanging(path: Path) -> sqlite3.Connection:
    """It reads the one file, and takes no lock."""
    return _connect(path, "mode=ro&immutable=1")


def any_reader(path: Path) -> sqlite3.Connection:
    """Also where those files cannot be made, or another process has locked even readers out."""
    if not path.exists():
        return _tolerant(sqlite3.connect(":memory:", isolation_level=None))
    with suppress(sqlite3.OperationalError):
        return reader(path)
    log = Path(f"{path}-wal")
    if not (log.exists() and log.stat().st_size):
        return unchanging(path)
    with tempfile.TemporaryDirectory(dir=space.for_scratch()) as folder:
        for file in (path, log):
            shutil.copyfile(file, Path(folder, file.name))
        return reader(Path(folder, path.name))


def check(path: Path) -> None:
    """Raises `Damaged`. This only reads, so data that is refused stays as it was."""
    try:
        with closing(any_reader(path)) as connection:
            if (version := schema.version(connection)) > len(schema.MIGRATIONS):
                raise HeelerError(
                    "newer_data",
                    f"{path} has schema version {version}, from a newer Heeler than this one.",
                    "Upgrade Heeler. The data was not touched.",
                )
            _check_whole(connection)
    except (sqlite3.Error, OSError) as error:
        # A plain error here means a header or a schema that SQLite cannot make sense of.
        if faults.is_damage(error) or getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_ERROR:
            raise faults.Damaged(str(error)) from error
        raise faults.explained(error, path) from error


def _check_whole(connection: sqlite3.Connection) -> None:
    (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise faults.Damaged(" ".join(verdict.split()))
    if tables := schema.missing(connection):
        raise faults.Damaged(f"it has no table {', '.join(tables)}")


def copy(source: sqlite3.Connection, target: Path) -> None:
    """A checked copy takes the target's place, or else that stays as it was."""
    draft = target.with_name(f".{target.name}.tmp")
    draft.unlink(missing_ok=True)
    try:
        with open_private(draft) as file:
            with closing(_connect(draft, "mode=rw&nolock=1")) as connection:
                connection.execute("PRAGMA journal_mode = OFF")
                _back_up(source, connection)
            with closing(unchanging(draft)) as connection:
                _check_whole(connection)
            sync(file)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _back_up(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    # Python would wait for a lock without end. Within a read that has begun, there is none to get.
    source.execute("BEGIN")
    try:
        schema.version(source)
        source.backup(target)
    finally:
        source.rollback()


def writer(path: Path) -> sqlite3.Connection:
    """With the newest schema."""
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    with _closed_on_failure(_connect(path, "mode=rw")) as connection:
        # This lets pruning give space back a little at a time, with no room needed for a copy.
        if rebuild := connection.execute("PRAGMA auto_vacuum").fetchone() == (0,):
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        # The log is used again from its start after a megabyte, which matters on a small disk.
        connection.execute("PRAGMA wal_autocheckpoint = 256")
        connection.execute("PRAGMA journal_size_limit = 2097152")
        # On macOS, a plain fsync leaves the data in the drive's cache.
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA checkpoint_fullfsync = ON")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.executescript("BEGIN IMMEDIATE; ROLLBACK")
        if 0 < (version := schema.version(connection)) < len(schema.MIGRATIONS):
            if not space.room(path).holds(path.stat().st_size, 1):
                raise OSError(errno.ENOSPC, "no room for a backup")
            copy(connection, path.with_name(f"{path.name}.v{version}.backup"))
        schema.migrate(connection)
        if rebuild and version:
            # An older file must be rebuilt for it. On a full disk, that waits for the next start.
            with suppress(sqlite3.OperationalError):
                connection.execute("VACUUM")
    return connection


def stand_in(path: Path) -> sqlite3.Connection:
    """Serves reads until `writer` succeeds. An older schema is brought up to date in memory."""
    with _closed_on_failure(any_reader(path)) as source:
        if schema.version(source) == len(schema.MIGRATIONS):
            return source
        memory = _tolerant(sqlite3.connect(":memory:", isolation_level=None))
        with _closed_on_failure(memory):
            _back_up(source, memory)
            schema.migrate(memory)
    source.close()
    return memory
