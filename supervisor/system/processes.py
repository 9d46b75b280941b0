"""Looks at processes: who one is, who descends from it, and whether it is at work."""

import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import psutil

from ..model.runs import Process

_CPU_SECONDS_OF_WORK = 0.1
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # From <sys/un.h> on macOS.
_UCRED = struct.Struct("iII")


def identity_of(process: psutil.Process) -> Process:
    # The public `create_time` moves when the clock is set. This is what psutil itself tells
    # processes apart by: on Linux the time since boot, and on macOS the clock's time at the fork.
    steady = cast(Any, process)._proc.create_time(monotonic=True)
    return Process(process.pid, steady)


def identify(pid: int) -> Process | None:
    """The living process with this pid."""
    with suppress(psutil.Error, ValueError):
        if pid and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return identity_of(process)
    return None


def alive(process: Process) -> bool:
    if not (found := identify(process.pid)):
        return False
    # On macOS, Heeler 0.1.0 stored a time that was late by as many whole seconds as the clock had
    # been corrected. A pid's next holder starts later, and not at the same microsecond.
    late = process.started - found.started
    return not late or (not psutil.LINUX and late > 0.5 and abs(late - round(late)) < 5e-7)


def began_before(pid: int, moment: float) -> bool:
    """Whether a living process has had this pid since a moment on the wall clock."""
    process = identify(pid)
    return bool(process and _began_before(process, moment))


@lru_cache(1024)
def _began_before(process: Process, moment: float) -> bool:
    """Remembered, because on Linux the answer would change when the clock is set."""
    # Linux rounds the time of boot to a second.
    return process.started + (psutil.boot_time() if psutil.LINUX else 0) < moment + 1


def peer_pid(connection: socket.socket) -> int:
    """Of a unix socket's other end, as it is here even if that has a pid namespace of its own."""
    if sys.platform == "darwin":
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _UCRED.size)
    return _UCRED.unpack(credentials)[0]


def command_line(pid: int, *, as_given: bool = False) -> list[str]:
    """With its program's full path first, unless `as_given`. Empty for a process that is gone."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return process.cmdline() if as_given else [process.exe(), *process.cmdline()[1:]]
    return []


def program(pid: int) -> str | None:
    """A path that runs a process's program. On Linux it does so even after an upgrade."""
    if psutil.LINUX:
        return f"/proc/{pid}/exe"
    return next(iter(command_line(pid)), None)


def ancestry(pid: int) -> Iterator[int]:
    """A pid, then its parent's, and so on."""
    with suppress(psutil.Error):
        while pid > 1:
            yield pid
            pid = psutil.Process(pid).ppid()


def below(pid: int) -> list[psutil.Process]:
    """Its descendants, beginning with a child."""
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


class Activity:
    """Tells a command that is slow from one that waits for something."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._children: set[int] | None = None
        self._cpu = 0.0

    def has_worked(self) -> bool:
        """Since it last had: it has used the processor, or gone on to another child."""
        children, cpu = set(), 0.0
        for pid in (self._pid, *(process.pid for process in below(self._pid))):
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                cpu += sum(process.cpu_times()[:2])
                children |= {pid} if process.ppid() == self._pid else set()
        worked = self._children not in (None, children) or cpu >= self._cpu + _CPU_SECONDS_OF_WORK
        self._children, self._cpu = children, cpu if worked else min(cpu, self._cpu)
        return worked


def working_folders(*names: str) -> dict[int, Path]:
    """Of the processes that go by one of these names, by pid."""
    found = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            # On macOS, a script that sets its title changes only its arguments.
            name = process.name()
            if name in names or (name == "node" and "".join(process.cmdline()[:1]) in names):
                found[process.pid] = Path(process.cwd())
    return found


def script_folders(program: str) -> dict[int, Path]:
    """The same for a script of Node's. Of one that has started itself again, only the child."""
    found = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            words = [Path(word).name for word in process.cmdline() if not word.startswith("-")]
            if words[:2] in (["node", program], ["node", f"{program}.js"]):
                found[process.pid] = process.ppid(), Path(process.cwd())
    parents = {parent for parent, _ in found.values()}
    return {pid: folder for pid, (_, folder) in found.items() if pid not in parents}
