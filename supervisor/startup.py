"""Reaches the supervisor's socket, and starts the supervisor when nobody listens there."""

import fcntl
import socket
import sys
import time

from ..recovery.errors import HeelerError
from ..recovery.files import make_folder, open_private
from ..recovery.home import Home
from . import environments

_PATIENCE = 30.0


def python_module(module: str) -> list[str]:
    """The command that runs one of Heeler's modules, which no folder of the user's can shadow."""
    return [sys.executable, "-P", "-m", f"heeler.{module}"]


def connect(home: Home) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(str(home.socket))
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def connect_or_start(home: Home) -> socket.socket:
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        if connection := connect(home) or start(home):
            return connection
        time.sleep(0.02)
    raise HeelerError(
        "no_supervisor",
        f"A supervisor holds {home.lock} but does not listen on {home.socket}.",
        f"See {home.log}.",
    )


def start(home: Home) -> socket.socket | None:
    """Start a supervisor and connect to it, unless another holds the lock.

    The lock and the listening socket are made here and handed down. So racing callers start one
    process between them, and their requests queue up while it loads.
    """
    import subprocess

    make_folder(home.state)
    with open_private(home.lock) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
        home.shutdown_marker.unlink(missing_ok=True)
        make_folder(home.sockets)
        home.socket.unlink(missing_ok=True)
        with (
            socket.socket(socket.AF_UNIX) as listener,
            open_private(home.log) as log,
        ):
            listener.bind(str(home.socket))
            home.socket.chmod(0o600)
            listener.listen(socket.SOMAXCONN)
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
                check=False,
            )
            return connect(home)
