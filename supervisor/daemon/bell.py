"""Listens on the named pipe that hooks and launchers ring when they have written to the spool.

A shell cannot connect to a socket. It can write to a pipe, which fails when nobody reads there.
"""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .ownership import identity


class Bell:
    def __init__(self, file: Path, on_ring: Callable[[], None]) -> None:
        self._file = file
        self._on_ring = on_ring
        self._pipe: int | None = None
        self._missed = True

    def keep_up(self) -> None:
        """One that is deleted comes back at the second look, as the whole folder may be going."""
        if self._pipe is not None and identity(self._pipe) == identity(self._file):
            return
        self._missed = not self._missed
        if not self._missed:
            with suppress(OSError):  # Hooks then use the socket, which takes them longer.
                self._open()

    def close(self) -> None:
        if self._pipe is not None and identity(self._pipe) == identity(self._file):
            with suppress(OSError):
                self._file.unlink()

    def _open(self) -> None:
        if not self._file.is_fifo():
            self._file.unlink(missing_ok=True)
            os.mkfifo(self._file, 0o600)
        loop, pipe = asyncio.get_running_loop(), os.open(self._file, os.O_RDWR | os.O_NONBLOCK)
        if self._pipe is not None:
            loop.remove_reader(self._pipe)
            os.close(self._pipe)
        self._pipe = pipe
        loop.add_reader(pipe, self._hear, pipe)

    def _hear(self, pipe: int) -> None:
        with suppress(BlockingIOError):
            os.read(pipe, 2**16)
        self._on_ring()
