"""Puts back what the supervisor and its runs need in the state folder, when it has been deleted."""

import asyncio
import logging
import os
import shlex
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from ...recovery.errors import HeelerError
from ...recovery.files import make_folder, open_private, write_whole
from ...recovery.home import Home
from .. import startup
from ..engine import Engine
from ..engine.store import Changes
from .ownership import SECONDS_TO_BE_REMOVED, Ownership, identity

_LOOK_SECONDS = 1.0
_LONGEST_LOG = 5 * 2**20

log = logging.getLogger(__name__)


class _Copy:
    """Remembers a folder of small files that nothing else could write again.

    Heeler removes those one by one, so only the loss of the whole folder is undone.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._opened: int | None = None
        self._changed = 0
        self._files: dict[Path, tuple[int, bytes]] = {}

    @property
    def lost(self) -> bool:
        return self._opened is not None and identity(self._folder) != identity(self._opened)

    def keep_up(self) -> None:
        with suppress(OSError):
            if self._opened is not None and self.lost:
                self._put_back()
                os.close(self._opened)
                self._opened = None
            if self._opened is None:
                self._opened = os.open(self._folder, os.O_RDONLY)
            if (changed := self._folder.stat().st_mtime_ns) != self._changed:
                self._files = {file: self._read(file) for file in self._folder.glob("[!.]*")}
                self._changed = changed

    def _read(self, file: Path) -> tuple[int, bytes]:
        written, known = file.stat().st_mtime_ns, self._files.get(file)
        return known if known and known[0] == written else (written, file.read_bytes())

    def _put_back(self) -> None:
        for file, (written, data) in self._files.items():
            if not file.exists():
                write_whole(file, data)
                os.utime(file, ns=(written, written))  # A contact's age shows whose pid it names.


class RuntimeFiles:
    def __init__(self, engine: Engine, ownership: Ownership) -> None:
        self._engine = engine
        self._home = home = engine.home
        self._ownership = ownership
        self._command = home.bin / "heeler"
        self._socket = identity(home.socket)
        if not ownership.has_first_lock():
            self._socket = None  # That file may be another's, on which nobody listens.
        self._copies = [_Copy(home.environments), _Copy(home.contacts)]
        # On a full disk it must still start, to show what there is and to empty the trash.
        with suppress(OSError):
            self._write_command()
        engine.store.listeners.append(self._on_change)

    async def keep(self, serve_on: Callable[[socket.socket], Awaitable[None]]) -> None:
        """Until cancelled. `serve_on` is given each new listening socket."""
        while True:
            try:
                if self._any_is_missing():
                    await asyncio.sleep(SECONDS_TO_BE_REMOVED)
                self._ownership.check()
                await self._put_back(serve_on)
            except HeelerError as error:
                log.error("ending, because it cannot listen: %s", error)
                self._engine.finished.set()
            except OSError as error:
                log.debug("could not put a file back: %s", error)
            await asyncio.sleep(_LOOK_SECONDS)

    def _on_change(self, changes: Changes) -> None:
        """A step may be about to start, with an environment that it cannot wait for."""
        if changes.runs or changes.steps:
            for copy in self._copies:
                copy.keep_up()

    def _run_folders(self) -> list[Path]:
        """An agent's hooks keep their locks there, and `heeler report` knows a run by it."""
        runs = self._engine.store.open_runs.values()
        here = (run for run in runs if run.pane and run.state.live and not run.remote)
        return [self._home.run_folder(run.id) for run in here]

    def _any_is_missing(self) -> bool:
        home = self._home
        files = [home.socket, home.lock, home.log, self._command, *self._run_folders()]
        return not all(map(identity, files)) or any(copy.lost for copy in self._copies)

    async def _put_back(self, serve_on: Callable[[socket.socket], Awaitable[None]]) -> None:
        home = self._home
        if not self._ownership.lock_again():
            self._ownership.leave()
        if not self._socket or identity(home.socket) != self._socket:
            # A new `Home` checks again that a socket folder in /tmp is the user's own.
            listener = startup.listen(Home(home.state, home.config_file))
            self._socket = identity(home.socket)
            await serve_on(listener)
        with suppress(OSError):  # A fault that lasts is logged each second.
            if home.log.stat().st_size > _LONGEST_LOG:
                home.log.replace(f"{home.log}.old")
        if not home.log.exists():
            with open_private(home.log) as file:
                for stream in (1, 2):
                    os.dup2(file.fileno(), stream)
        if not self._command.exists():
            self._write_command()
        for folder in self._run_folders():
            make_folder(folder)
        for copy in self._copies:
            copy.keep_up()

    def _write_command(self) -> None:
        command = shlex.join(startup.python_module("tui"))
        write_whole(self._command, f'#!/bin/sh\nexec {command} "$@"\n'.encode(), 0o700)
