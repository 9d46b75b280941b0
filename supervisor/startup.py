"""Reaches the supervisor's socket, and starts the supervisor when nobody listens there."""

import fcntl
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

from ..recovery import reserve
from ..recovery.files import make_folder, open_private
from ..recovery.home import Home
from . import environments

_SECONDS_TO_FORK = 10.0


def python_module(module: str) -> list[str]:
    """The command that runs one of Heeler's modules, which no folder of the user's can shadow."""
    return [sys.executable, "-P", "-m", f"heeler.{module}"]


def connect(home: Home) -> socket.socket | None:
    """It never waits, as it otherwise would once a frozen supervisor's queue is full."""
    connection = socket.socket(socket.AF_UNIX)
    connection.setblocking(False)
    try:
        connection.connect(str(home.socket))
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError, BlockingIOError):
        connection.close()
        return None
    connection.setblocking(True)
    return connection


def listen(home: Home) -> socket.socket:
    """Only for the holder of the lock."""
    make_folder(home.sockets)
    home.socket.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(home.socket))
        with suppress(FileNotFoundError):  # It is made again, as at any later deletion.
            home.socket.chmod(0o600)
        listener.listen(socket.SOMAXCONN)
        return listener.dup()


def is_held(path: Path) -> bool:
    """Whether a process has locked this: the state folder, or the lock file."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def start(home: Home) -> socket.socket | None:
    """Start a supervisor and connect to it, unless another holds the lock.

    The lock and the listening socket are made here and handed down. So racing callers start one
    process between them, and their requests queue up while it loads.
    """
    import subprocess

    # A supervisor that holds the folder makes its lock file and its socket again by itself.
    if is_held(make_folder(home.state)):
        return None
    reserve.draw(home, 6)  # For its socket, and for SQLite's files.
    with open_private(home.lock) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
        home.shutdown_marker.unlink(missing_ok=True)
        with (
            listen(home) as listener,
            open_private(home.log) as log,
            suppress(subprocess.TimeoutExpired),
        ):
            handed = (lock.fileno(), listener.fileno())
            subprocess.run(
                [*python_module("supervisor.daemon"), *map(str, handed)],
                env=environments.clean(home),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=handed,
                start_new_session=True,
                timeout=_SECONDS_TO_FORK,
                check=False,
            )
            return connect(home)
    return None
