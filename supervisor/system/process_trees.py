"""Finds all the processes of a run or a command, also those that left its tree, and ends them."""

import asyncio
import os
import signal
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import psutil

from ...recovery import marks
from ...recovery.home import Home
from ..environments import MARK, TAG_VARIABLE
from ..model.runs import Process
from .processes import alive, below, identify, identity_of

_GRACE = 2.0
_PATIENCE = 10.0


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
            its = children.pop(process.pid, [])
            queue += [child for child in its if not (ours and _carries(child, MARK, ours))]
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
        for process in _parents_first(targets):
            if waited > _GRACE or not others:
                _send(process, signal.SIGKILL)
            elif process not in asked:
                _send(process, signal.SIGTERM, signal.SIGHUP, signal.SIGCONT)
        asked |= targets
        for _ in range(20):
            await asyncio.sleep(0.005)
            if not any(map(_running, targets)):
                break


def _parents_first(members: set[psutil.Process]) -> list[psutil.Process]:
    """A shell that saw its child end first would report that, and go on with its script."""
    parents: dict[int, int] = {}
    for process in members:
        with suppress(psutil.Error):
            parents[process.pid] = process.ppid()

    def depth(process: psutil.Process) -> int:
        line = [process.pid]
        while (parent := parents.get(line[-1])) and parent not in line:
            line.append(parent)
        return len(line)

    return sorted(members, key=depth)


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
                found.append(identity_of(process))
    return found


def kill_own_children(ending: Sequence[str]) -> None:
    """Kill this process's children whose command line ends with these words."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.cmdline()[-len(ending) :] == list(ending):
                child.kill()
