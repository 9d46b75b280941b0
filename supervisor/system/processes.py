"""Process inspection: who a process is, who descends from it, and ending them all."""

import asyncio
import os
import signal
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import psutil

from ..environments import MARK
from ..model.runs import Process

TAG_VARIABLE = "HEELER_TAG"

_GRACE = 2.0
_PATIENCE = 10.0


def _identify(process: psutil.Process) -> Process:
    if not psutil.LINUX:
        return Process(process.pid, process.create_time())
    # Linux derives a start time from the wall clock, which gets set. Time since boot is steady.
    while True:
        boot = psutil.boot_time()
        started = psutil.Process(process.pid).create_time()
        if boot == psutil.boot_time():
            return Process(process.pid, round(started - boot, 2))


def identify(pid: int) -> Process | None:
    """The living process with this pid."""
    with suppress(psutil.Error, ValueError):
        if pid and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return _identify(process)
    return None


def alive(process: Process) -> bool:
    return identify(process.pid) == process


def began_before(pid: int, moment: float) -> bool:
    """Whether a living process has had this pid since a moment on the wall clock."""
    with suppress(psutil.Error):
        # Linux rounds the time of boot, and so every start time, to a second.
        return bool(identify(pid)) and psutil.Process(pid).create_time() < moment + 1
    return False


def command_line(pid: int) -> list[str]:
    """With its program's full path first. Empty for a process that is gone."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return [process.exe(), *process.cmdline()[1:]]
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


def _carries(process: psutil.Process, variable: str, value: str) -> bool:
    with suppress(psutil.Error, OSError):
        return process.environ().get(variable) == value
    return False


def family(tag: str, root: Process | None) -> list[psutil.Process]:
    """A root, every process that carries the tag, and all their descendants.

    The tag finds those that left the tree. Heeler's own processes are left out with their
    descendants: a supervisor that a hook brought back descends from that hook's pane, and so does
    a tmux server that it started, even after that supervisor is gone.
    """
    root_pid = root.pid if root and alive(root) else None
    children: dict[int, list[psutil.Process]] = defaultdict(list)
    queue: list[psutil.Process] = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            with process.oneshot():
                if pid == os.getpid() or process.status() == psutil.STATUS_ZOMBIE:
                    continue
                children[process.ppid()].append(process)
            if pid == root_pid or _carries(process, TAG_VARIABLE, tag):
                queue.append(process)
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
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            leads = process.name() == program and os.getsid(process.pid) == process.pid
            if leads and _carries(process, variable, value):
                found.append(_identify(process))
    return found


def kill_own_children(ending: Sequence[str]) -> None:
    """Kill this process's children whose command line ends with these words."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.cmdline()[-len(ending) :] == list(ending):
                child.kill()
