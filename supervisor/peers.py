"""Finds Heeler's lasting processes without their sockets, and gives up on one that is silent."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..recovery.errors import Exit, HeelerError
from ..recovery.home import Home
from .environments import MARK

if TYPE_CHECKING:
    import psutil

SILENT_SECONDS = 8.0
"""How long a peer may give no sign of life."""
BEAT_SECONDS = 1.0
"""How often the supervisor gives one on each connection."""
TICK_SECONDS = 0.25
_CPU_SECONDS_OF_WORK, _MOST_REPRIEVES = 0.1, 30


class SupervisorSilent(HeelerError):
    pass


class Patience:
    """Adds up the supervisor's silence, one short wait at a time.

    A wait that took far longer than it asked for means that this process was suspended, or that
    the machine slept. That says nothing of the supervisor, so it counts for little.
    """

    def __init__(self, home: Home, timeout: float | None = None) -> None:
        """`timeout` is the command's own, which a supervisor that is running keeps by itself."""
        self._home = home
        self._timeout = timeout
        self._began = self._looked = time.monotonic()
        self._silence = 0.0
        self._cpu: float | None = None
        self._reprieves = 0

    def heard(self) -> None:
        self._looked, self._silence = time.monotonic(), 0.0
        self._cpu, self._reprieves = None, 0

    def waited(self) -> None:
        """Call it after each wait that brought nothing. It raises once that is enough."""
        now = time.monotonic()
        self._silence += min(now - self._looked, 2 * TICK_SECONDS)
        self._looked = now
        self._allow_for_work()
        overdue = self._timeout is not None and now - self._began > self._timeout
        if self._silence >= SILENT_SECONDS or (
            overdue
            and self._silence > BEAT_SECONDS
            and any(map(_suspended, _in_charge(self._home)))
        ):
            error = silent_supervisor(self._home)
            if overdue:
                error.code, error.exit = "timeout", Exit.TIMED_OUT
            raise error

    def _allow_for_work(self) -> None:
        """Loading a long history, or storing a huge plan, leaves it no moment to say anything."""
        due = SILENT_SECONDS / 2 if self._cpu is None else SILENT_SECONDS
        if self._silence < due or self._reprieves >= _MOST_REPRIEVES:
            return
        before, self._cpu = self._cpu, sum(map(_cpu_seconds, _in_charge(self._home)))
        if before is not None and self._cpu > before + _CPU_SECONDS_OF_WORK:
            self._silence, self._reprieves = SILENT_SECONDS / 2, self._reprieves + 1


def silent_supervisor(home: Home) -> SupervisorSilent:
    who, state = "The supervisor", "does not answer"
    advice = f"End the process that holds {home.lock}, and try again."
    if found := _in_charge(home):
        process = next(filter(_suspended, found), found[0])
        who = f"The supervisor (pid {process.pid})"
        state = "is suspended, and does not answer" if _suspended(process) else state
        advice = (
            f"`kill -CONT {process.pid}` resumes it. If it is stuck, `kill -KILL {process.pid}` "
            "loses nothing: the agents go on, and the next command starts another."
        )
    return SupervisorSilent("supervisor_silent", f"{who} {state}.", advice)


def supervisors(home: Home) -> list["psutil.Process"]:
    """Those of any version that were started for this state folder, other than this process."""
    import psutil

    found = []
    for process in _own_processes(lambda _, session: session != 0):
        with suppress(psutil.Error, OSError):
            is_one = process.cmdline()[-4:-2] == ["-m", "heeler.supervisor.daemon"]
            if is_one and process.environ().get(MARK) == str(home.state):
                found.append(process)
    return found


def tmux_servers(socket: Path) -> list["psutil.Process"]:
    """Those that Heeler started on this socket, even if the file is gone.

    A server keeps the command line of the client that started it, and unlike that leads a session.
    So does a pane's process for its first moment, but that is the server's child.
    """
    import psutil

    parents: dict[psutil.Process, int] = {}
    for process in _own_processes(lambda pid, session: pid == session):
        with suppress(psutil.Error, OSError):
            if {f"-S{socket}", "new-session", "placeholder"} <= {*process.cmdline()}:
                parents[process] = process.ppid()
    pids = {process.pid for process in parents}
    return [process for process, parent in parents.items() if parent not in pids]


def _in_charge(home: Home) -> list["psutil.Process"]:
    """The supervisor, or else a command that was about to start one and holds its lock."""
    import psutil

    found = supervisors(home)
    for process in () if found else _own_processes(lambda *_: True):
        with suppress(psutil.Error, OSError):
            if any(file.path == str(home.lock) for file in process.open_files()):
                found.append(process)
    return found


def _suspended(process: "psutil.Process") -> bool:
    import psutil

    with suppress(psutil.Error):
        return process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
    return False


def _cpu_seconds(process: "psutil.Process") -> float:
    import psutil

    with suppress(psutil.Error):
        return 0 if _suspended(process) else sum(process.cpu_times()[:2])
    return 0


def _own_processes(fits: Callable[[int, int], bool]) -> Iterator["psutil.Process"]:
    """Chosen by pid and session, which is quick. The kernel's many threads are in none."""
    import psutil  # Every command imports this module, and few get this far.

    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if pid == os.getpid() or not fits(pid, os.getsid(pid)):
                continue
            if (process := psutil.Process(pid)).uids().real == os.getuid():
                yield process
