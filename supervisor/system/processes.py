"""Process inspection: who a process is, who descends from it, and ending them all."""

import asyncio
import os
import signal
import socket
import struct
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import psutil

from ...recovery import marks
from ...recovery.home import Home
from ..environments import MARK, TAG_VARIABLE
from ..model.runs import Process

_GRACE = 2.0
_PATIENCE = 10.0
_CPU_SECONDS_OF_WORK = 0.1
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # From <sys/un.h> on macOS.
_UCRED = struct.Struct("iII")


def _identify(process: psutil.Process) -> Process:
    # The public `create_time` moves when the clock is set. This is what psutil itself tells
    # processes apart by: on Linux the time since boot, and on macOS the clock's time at the fork.
    steady = cast(Any, process)._proc.create_time(monotonic=True)
    return Process(process.pid, steady)


def identify(pid: int) -> Process | None:
    """The living process with this pid."""
    with suppress(psutil.Error, ValueError):
        if pid and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return _identify(process)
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


async def end_group(leader: int, *, ask_first: bool = True) -> None:
    """Kill a process group. Asked first, git takes its lock files away as it goes."""

    def send(number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, number)

    try:
        if ask_first:
            # A hook's own commands may have left the group, and only git's life ties them to it.
            strays = await asyncio.to_thread(below, leader)
            send(signal.SIGTERM)
            send(signal.SIGCONT)
            for _ in range(100):
                await asyncio.sleep(0.01)
                if not identify(leader):
                    break
            for process in strays:
                _send(process, signal.SIGKILL)
    finally:
        send(signal.SIGKILL)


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


def _own_home() -> Home | None:
    """Only a supervisor has one."""
    return _home_at(state) if (state := os.environ.get(MARK)) else None


@lru_cache(1)
def _home_at(state: str) -> Home:
    return Home.at(Path(state))


@contextmanager
def marks_for(environment: Mapping[str, str]) -> Iterator[list[int]]:
    """What to pass to a command, so that it can be found where its environment is hidden."""
    home = _own_home()
    descriptors = marks.opened(home, environment, TAG_VARIABLE, MARK) if home else []
    try:
        yield descriptors
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _carries(process: psutil.Process, variable: str, value: str) -> bool:
    with suppress(psutil.Error, OSError):
        if environment := process.environ():
            return environment.get(variable) == value
    with suppress(psutil.Error, OSError):
        if process.uids().real == os.getuid():
            mark = f"/{marks.name(variable, value)}"
            handed_down = (each for each in process.open_files() if each.fd >= marks.LOWEST_NUMBER)
            return any(each.path.endswith(mark) for each in handed_down)
    return False


def _may_carry(pid: int, value: str) -> bool:
    """On Linux, this rules nearly every process out at a tenth of the cost of `_carries`."""
    with suppress(OSError), open(f"/proc/{pid}/environ", "rb", buffering=0) as file:  # noqa: PTH123
        return not (environment := file.readall()) or os.fsencode(value) in environment
    return True


def _sessions() -> dict[int, int]:
    """By pid. All that Heeler starts has one, unlike the kernel's many threads."""
    found = {}
    for pid in psutil.pids():
        with suppress(OSError):
            if session := os.getsid(pid):
                found[pid] = session
    return found


def family(tag: str, root: Process | None) -> list[psutil.Process]:
    """A root, every process that carries the tag, and all their descendants.

    The tag finds those that left the tree, and so does a session that one of them leads. Heeler's
    own processes are left out with their descendants: a supervisor that a hook brought back
    descends from that hook's pane, and so does a tmux server that it started, even after that
    supervisor is gone.
    """
    root_pid = root.pid if root and alive(root) else None
    sessions = _sessions()
    suspects = {pid for pid in sessions if pid == root_pid or _may_carry(pid, tag)}
    children: dict[int, list[psutil.Process]] = defaultdict(list)
    queue: list[psutil.Process] = []
    for pid in suspects - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if (pid == root_pid or _carries(process, TAG_VARIABLE, tag)) and _running(process):
                queue.append(process)
    for pid, session in sessions.items() if queue else ():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            with process.oneshot():
                if pid == os.getpid() or process.status() == psutil.STATUS_ZOMBIE:
                    continue
                children[process.ppid()].append(process)
            children[session].append(process)
    found: dict[int, psutil.Process] = {}
    ours = os.environ.get(MARK)
    while queue:
        process = queue.pop()
        if found.setdefault(process.pid, process) is process:
            below = children.pop(process.pid, [])
            queue += [child for child in below if not (ours and _carries(child, MARK, ours))]
    return list(found.values())


async def end_family(tag: str, root: Process | None, *, keep_root: bool = False) -> list[int]:
    """Ask a family to end, then kill what is left. Returns the pids that outlive even that."""
    began = time.monotonic()
    asked: set[psutil.Process] = set()
    while True:
        found = await asyncio.to_thread(family, tag, root)
        # A child that ignores the request may be orphaned by its parent's end, and bear no tag.
        members = {*found, *(process for process in asked if _running(process))}
        # The root goes last: while it lives, orphans are handed to it and can still be found.
        others = {member for member in members if not root or member.pid != root.pid}
        targets = others if others or keep_root else members
        waited = time.monotonic() - began
        if not (targets or keep_root) and (home := _own_home()):
            with suppress(OSError):
                marks.path(home, TAG_VARIABLE, tag).unlink()
        if not targets or waited > _PATIENCE:
            return sorted(process.pid for process in targets)
        for process in targets:
            if waited > _GRACE or not others:
                _send(process, signal.SIGKILL)
            elif process not in asked:
                _send(process, signal.SIGTERM, signal.SIGHUP, signal.SIGCONT)
        asked |= targets
        for _ in range(20):
            await asyncio.sleep(0.005)
            if not any(map(_running, targets)):
                break


def _running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _send(process: psutil.Process, *signals: signal.Signals) -> None:
    with suppress(psutil.Error):
        for number in signals:
            process.send_signal(number)


def leaders(program: str, variable: str, value: str) -> list[Process]:
    """A program's processes that lead a session and have this value in their environment."""
    found = []
    for pid in (pid for pid, session in _sessions().items() if pid == session):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.name() == program and _carries(process, variable, value):
                found.append(_identify(process))
    return found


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


def kill_own_children(ending: Sequence[str]) -> None:
    """Kill this process's children whose command line ends with these words."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.cmdline()[-len(ending) :] == list(ending):
                child.kill()
