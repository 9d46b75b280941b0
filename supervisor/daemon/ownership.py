"""Keeps this supervisor the only writer of its state folder, whatever is deleted under it.

A lock on a file ends with that file, so the one that counts is on the folder itself. Heeler 0.1.0
knows only `supervisor.lock`, and so that is held too: whoever loses it gives way.
"""

import fcntl
import logging
import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from ...recovery.database import Database
from ...recovery.files import open_private, write_whole
from ...recovery.home import Home
from .. import peers

_SECONDS_TO_MAKE_WAY = 5.0
SECONDS_TO_BE_REMOVED = 0.5
"""The whole folder may be on its way out. Putting a file back would make its removal fail."""

log = logging.getLogger(__name__)

Identity = tuple[int, int]


def identity(file: Path | int) -> Identity | None:
    """Its number is reused once a file is gone, so this tells apart only files that are open."""
    with suppress(FileNotFoundError, NotADirectoryError):
        found = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
        return found.st_dev, found.st_ino
    return None


def _locked(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


class Ownership:
    def __init__(self, home: Home, lock: int) -> None:
        """Waits for every earlier supervisor to end, and raises if one does not."""
        self._home = home
        self._lock, self._locked_again = lock, False
        self._folder = os.open(home.state, os.O_RDONLY)
        self._database: Database | None = None
        self._connection: sqlite3.Connection | None = None
        self._file: Identity | None = None
        self._logs: dict[Path, Identity] = {}
        # One that has lost its lock and socket may not have noticed, or be too old to look.
        earlier = peers.supervisors(home)
        for process in earlier:
            with suppress(psutil.Error):
                process.terminate()
        for _ in range(round(_SECONDS_TO_MAKE_WAY / 0.02)):
            if not (earlier and peers.supervisors(home)) and _locked(self._folder):
                return
            time.sleep(0.02)
        raise peers.silent_supervisor(home)

    def watch(self, database: Database) -> None:
        self._database, self._file = database, identity(database.path)
        database.before_writing = self.check
        self._logs_are_there()

    def intact(self) -> bool:
        """What it writes reaches the state folder's database, and nobody else may write there."""
        in_place = self._has_folder() and identity(self._home.database) == self._file
        if not (in_place and self._logs_are_there()):
            return False
        return identity(self._home.lock) in (None, identity(self._lock)) or self.lock_again()

    def lock_again(self) -> bool:
        """Hold `supervisor.lock`, which may have been deleted. False if another process does."""
        if identity(self._home.lock) != identity(self._lock):
            with open_private(self._home.lock) as file:
                if not _locked(file.fileno()):
                    return False
                os.dup2(file.fileno(), self._lock, inheritable=False)
                self._locked_again = True
        return True

    def has_first_lock(self) -> bool:
        """Otherwise another caller may have made a lock and a socket, to start a supervisor."""
        return not self._locked_again and identity(self._home.lock) == identity(self._lock)

    def check(self) -> None:
        """Before each write. It ends the process rather than let one go astray."""
        if not self.intact():
            self.leave()

    def leave(self) -> NoReturn:
        """End as in a crash, which the next supervisor takes up. A deleted database is put back."""
        try:
            self._save_database()
        except Exception as error:
            log.error("could not put the deleted database back: %s", error)
        log.warning("ending, because its database or its lock was deleted or replaced")
        os._exit(0)

    def _has_folder(self) -> bool:
        return identity(self._home.state) == identity(self._folder)

    def _logs_are_there(self) -> bool:
        """SQLite's files beside the database. Each new connection may make them afresh."""
        if self._database and self._database.standing_in:
            return True  # Nothing is written, and they come and go with each attempt to.
        if self._database and self._database.connection is not self._connection:
            self._connection = self._database.connection
            files = (Path(f"{self._database.path}{suffix}") for suffix in ("-wal", "-shm"))
            self._logs = {file: found for file in files if (found := identity(file))}
        return all(identity(file) == was for file, was in self._logs.items())

    def _save_database(self) -> None:
        """The connection outlives its files, and still reads all that they held."""
        file = self._home.database
        if not file.exists():
            time.sleep(SECONDS_TO_BE_REMOVED)
        # Whoever removes the whole folder, or brings another database, means it.
        if not (self._connection and self._has_folder() and identity(file) in (None, self._file)):
            return
        if file.exists():
            if self._logs_are_there():
                return
            self._connection.execute("PRAGMA wal_checkpoint(FULL)").fetchall()
        contents = None if file.exists() else self._connection.serialize()
        for each in self._logs:
            each.unlink(missing_ok=True)
        if contents:
            write_whole(file, contents)
