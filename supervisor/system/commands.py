"""Runs a command without a terminal, with a time-out, and without stalling anything else."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from . import processes, unattended


class Completed(NamedTuple):
    code: int
    out: bytes
    err: bytes
    timed_out: bool


class _Collector(asyncio.SubprocessProtocol):
    def __init__(self, keep: int | None) -> None:
        self.output = {1: bytearray(), 2: bytearray()}
        self.exited = asyncio.Event()
        self.closed = asyncio.Event()
        self._keep = keep

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output[fd] += data
        if self._keep:
            del self.output[fd][: -self._keep]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


async def run(
    arguments: Sequence[str],
    *,
    cwd: Path | str,
    environment: Mapping[str, str],
    timeout: float,
    tail: int | None = None,
) -> Completed:
    """With `tail`, both streams are joined and only that many of their last bytes are kept."""
    with processes.marks_for(environment) as marks:
        transport, collector = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Collector(tail),
            *arguments,
            cwd=cwd,
            env={**environment, **unattended.variables(environment)},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT if tail else subprocess.PIPE,
            start_new_session=True,
            pass_fds=marks,
        )
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await collector.exited.wait()
    finally:
        if timed_out := not collector.exited.is_set():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(transport.get_pid(), signal.SIGKILL)
            await collector.exited.wait()
        # A background child may hold the pipes open for ever, so their end is not awaited long.
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await collector.closed.wait()
        transport.close()
    code = transport.get_returncode() or 0
    out, err = bytes(collector.output[1]), bytes(collector.output[2])
    return Completed(code if code >= 0 else 128 - code, out, err, timed_out)
