"""Runs a command without a terminal, with a time-out, and without stalling anything else."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, NamedTuple

from . import interruptions, process_trees, processes, unattended
from .interruptions import BrokenOff, Command

_TICK, _SECONDS_TO_DIE = 0.5, 5
# Each look goes through all the machine's processes.
_LOOK_SECONDS = 2
# All that a hook prints goes to the standard error of its git, and may have no end.
_ERRORS_KEPT = 2**16


class Completed(NamedTuple):
    code: int
    out: bytes
    err: bytes
    timed_out: bool


class _Collector(asyncio.SubprocessProtocol):
    def __init__(self, keep: int | None, into: IO[bytes] | None) -> None:
        self.output = {1: bytearray(), 2: bytearray()}
        self.exited = asyncio.Event()
        self.closed = asyncio.Event()
        self.failure: OSError | None = None
        self.printed = False
        self._keep, self._into = keep, into

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.printed = True
        if self._into and fd == 1:
            try:
                self._into.write(data)
            except OSError as error:
                self.failure = error
            return
        self.output[fd] += data
        if keep := self._keep or (fd == 2 and _ERRORS_KEPT):
            del self.output[fd][:-keep]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


def wait_without_threads() -> None:
    """Python 3.11 starts a thread for each command, to wait for it. Later ones do as this does."""
    if sys.platform == "linux" and sys.version_info < (3, 12):
        with suppress(AttributeError, OSError):  # An older kernel has no such descriptors.
            os.close(os.pidfd_open(os.getpid()))
            watcher = asyncio.PidfdChildWatcher()
            watcher.attach_loop(asyncio.get_running_loop())
            asyncio.set_child_watcher(watcher)


async def run(
    arguments: Sequence[str],
    *,
    cwd: Path | str,
    environment: Mapping[str, str],
    timeout: float,
    tail: int | None = None,
    feed: bytes | IO[bytes] | None = None,
    into: IO[bytes] | None = None,
    name: str | None = None,
    idle: float | None = None,
    holds_locks: bool = False,
) -> Completed:
    """With `tail`, both streams are joined and only that many of their last bytes are kept.

    `feed` is its standard input. With `into`, its output goes there and not into the answer.
    It raises `BrokenOff` if it is hurried, or if the command does nothing for `idle` seconds.
    One that `holds_locks` is asked to end before it is killed, so that it leaves none behind,
    and is not hurried while it is at work.
    """
    interruptions.check()
    with process_trees.marks_for(environment) as marks:
        transport, collector = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Collector(tail, into),
            *arguments,
            cwd=cwd,
            env={**environment, **unattended.variables(environment)},
            stdin=(subprocess.PIPE if isinstance(feed, bytes) else feed) or subprocess.DEVNULL,
            stderr=subprocess.STDOUT if tail else subprocess.PIPE,
            start_new_session=True,
            pass_fds=marks,
        )
    pipe = transport.get_pipe_transport(0)
    if isinstance(feed, bytes) and isinstance(pipe, asyncio.WriteTransport):
        pipe.write(feed)
        pipe.write_eof()
    command = Command(name or name_of(arguments), transport.get_pid())
    with closing(transport), interruptions.running(command):
        try:
            await _follow(command, collector, timeout, idle, holds_locks)
        finally:
            if timed_out := not collector.exited.is_set():
                await process_trees.end_group(command.pid, ask_first=holds_locks)
                # One that is stuck in the kernel, as on a disk that is gone, outlives even that.
                await _within(_SECONDS_TO_DIE, collector.exited)
            # A background child may hold the pipes open for ever, so their end is not awaited long.
            await _within(1, collector.closed)
    if collector.failure:
        raise collector.failure
    code = transport.get_returncode()
    # However it took the news, one that was ended has not succeeded.
    code = -signal.SIGKILL if timed_out or code is None else code
    out, err = bytes(collector.output[1]), bytes(collector.output[2])
    return Completed(code if code >= 0 else 128 - code, out, err, timed_out)


def name_of(arguments: Sequence[str]) -> str:
    is_script = list(arguments[:2]) == ["/bin/sh", "-c"]
    return arguments[2].strip().partition("\n")[0][:100] if is_script else arguments[0]


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


async def _follow(
    command: Command, collector: _Collector, timeout: float, idle: float | None, holds_locks: bool
) -> None:
    """Time is counted in ticks, so that a supervisor that was suspended blames no command."""
    activity, exited = processes.Activity(command.pid), collector.exited
    while command.age < timeout:
        if await _within(tick := min(_TICK, timeout - command.age), exited):
            return
        command.age += tick
        if collector.printed:
            command.heard, collector.printed = command.age, False
        watched = idle or (holds_locks and command.age < interruptions.LONGEST_GRACE_SECONDS)
        looks = watched and not command.age % _LOOK_SECONDS
        if looks and await asyncio.to_thread(activity.has_worked):
            command.worked = command.age
        if interruptions.outstays(command):
            what = f"was broken off after {command.age:.0f} s"
        elif idle and command.age - command.worked >= idle:
            what = f"did nothing for {idle:.0f} s, and was ended"
        else:
            continue
        who = await asyncio.to_thread(str, command)
        if not exited.is_set():
            advice = "Run it by hand to see what it waits for, and then try again."
            raise BrokenOff("broken_off", f"{who} {what}.", advice)
