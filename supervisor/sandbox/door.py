"""A sandbox's only way to Heeler: a socket and a spool of its own, which speak for one run.

They are mounted where the real ones would be, so the commands inside need not know. The socket
outlives any supervisor, and starts the next.
"""

import ctypes
import os
import re
import socket
import stat
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock

from ...recovery.files import make_folder
from ...recovery.home import Home
from .. import startup
from . import connections
from .keeper_input import HOOK_DIGITS, Mount

_NAME = b"\0heeler-sandbox/"
_SECONDS_TO_START = 30
_MOVED_IN = 0x80


def run_behind(connection: socket.socket) -> str | None:
    """For the supervisor. None if the connection comes from no sandbox, and empty for no run.

    A door names its own end of the connection, which nothing that is sent through it can change.
    """
    with suppress(OSError):
        if isinstance(name := connection.getpeername(), bytes) and name.startswith(_NAME):
            return name.removeprefix(_NAME).partition(b"/")[0].decode()
    return None


class Door:
    def __init__(self, home: Home, run: str, folder: Path, *, signals: bool) -> None:
        self._home, self._run, self._signals = home, run, signals
        self._sockets = make_folder(folder / "sockets")
        self._spool = make_folder(folder / "spool")
        self._held = folder / "signal"
        self._passing = Lock()
        self._listener = socket.socket(socket.AF_UNIX)
        # By its folder's descriptor, because its path may be too long for a socket's.
        descriptor = os.open(self._sockets, os.O_PATH)
        self._listener.bind(f"/proc/self/fd/{descriptor}/{home.socket.name}")
        self._listener.listen(socket.SOMAXCONN)

    def mounts(self) -> list[Mount]:
        spool = [Mount("write", str(self._home.spool), str(self._spool))] * self._signals
        return [Mount("read", str(self._home.sockets), str(self._sockets)), *spool]

    def open(self) -> None:
        connections.serve(self._listener, self._answer)
        if self._signals:
            connections.in_background(self._watch)

    def _answer(self, inside: socket.socket) -> None:
        self.pass_signals()
        # A client that is told of a restart waits until the socket is another.
        (self._sockets / self._home.socket.name).chmod(0o600)
        if outside := self._reach_supervisor():
            with outside:
                connections.join(inside, outside)

    def _reach_supervisor(self) -> socket.socket | None:
        deadline = time.monotonic() + _SECONDS_TO_START
        while time.monotonic() < deadline:
            connection = socket.socket(socket.AF_UNIX)
            connection.bind(_NAME + f"{self._run}/{os.urandom(8).hex()}".encode())
            if not connection.connect_ex(str(self._home.socket)):
                return connection
            connection.close()
            if self._home.shutdown_marker.exists() or not self._home.database.exists():
                break
            if started := startup.start(self._home):
                started.close()
            else:
                time.sleep(0.02)
        return None

    def _watch(self) -> None:
        libc = ctypes.CDLL(None)
        events = libc.inotify_init1(os.O_CLOEXEC)
        watched = libc.inotify_add_watch(events, bytes(self._spool), _MOVED_IN) >= 0
        while True:
            with suppress(OSError):
                if self.pass_signals() and (connection := self._reach_supervisor()):
                    connection.close()
            # A user has only so many watches.
            os.read(events, 2**14) if watched else time.sleep(0.1)

    def pass_signals(self) -> bool:
        """Move the run's own to the real spool, oldest first. Returns whether there were any."""
        passed = False
        with self._passing:
            own = rf"{re.escape(self._run)}\.([0-9]{{20}}\.[0-9]+\.json|[0-9]+\.hook)"
            files = (file for file in self._spool.iterdir() if re.fullmatch(own, file.name))
            for file in sorted(files, key=_written):
                passed |= self._pass(file)
        return passed

    def _pass(self, file: Path) -> bool:
        """It is looked at only once it is out of the sandbox's reach."""
        with suppress(OSError):
            held = file.rename(self._held.with_suffix(f".{(unique := time.monotonic_ns())}"))
            if stat.S_ISREG((facts := held.lstat()).st_mode):
                held.chmod(0o600)
                if not 0 < facts.st_mtime <= time.time():
                    os.utime(held)
                # The pids in a sandbox soon come round again.
                hook = file.stem.rpartition(".")[2].zfill(HOOK_DIGITS)[-HOOK_DIGITS:]
                name = f"{self._run}.{unique}{hook}.hook" if file.suffix == ".hook" else file.name
                held.rename(make_folder(self._home.spool) / name)
                return True
        return False


def _written(file: Path) -> int:
    with suppress(OSError):
        return file.lstat().st_mtime_ns
    return 0
