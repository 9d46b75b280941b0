"""Starts, reaches and ends Heeler's private tmux server, which may be silent or lack its socket."""

import asyncio
import os
import signal
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import libtmux
import psutil
from libtmux.exc import TmuxCommandNotFound

from ...recovery.errors import HeelerError
from .. import peers
from . import process_trees, processes, tmux_versions
from .attach import SESSION
from .tmux_versions import TmuxSilent

_PAUSE, _ASK_SECONDS, _SECONDS_TO_END = 0.02, 2, 3
_TRIES, _PAUSES_TO_ASK_AGAIN = 3, 50
_HUNG_UP = ("server exited", "lost server")
_NO_SOCKET = ("no server running", "error connecting to")
_NO_SERVER = (*_NO_SOCKET, "no current target", "can't find session", *_HUNG_UP)
_MAYBE_ANOTHER_VERSION = ("protocol version mismatch", *_HUNG_UP)

_Output = tuple[list[str], list[str]]


class NoServer(HeelerError):
    """Or one without Heeler's session."""


class TmuxServer:
    def __init__(self, socket: Path) -> None:
        self._socket = socket
        self._mismatch: tmux_versions.Mismatch | None = None
        self._threads = ThreadPoolExecutor(8, "tmux")
        self._starting, self._mending = asyncio.Lock(), asyncio.Lock()
        self._asking: asyncio.Task[TmuxSilent | None] | None = None
        self._verdict: TmuxSilent | None = None
        self._answered = 0.0
        self._opening = False
        self.silent = False
        """The last command got no answer."""
        self.pid: int | None = None
        """The server's, when it last answered."""

    async def _command(self, *words: str) -> list[str]:
        if self._mismatch and not processes.alive(self._mismatch.server):
            self._mismatch = None
        program = self._mismatch and self._mismatch.program
        out, errors = await self._reach(program, words)
        doubtful = errors and errors[0].startswith(_MAYBE_ANOTHER_VERSION) and not program
        if doubtful and (found := await asyncio.to_thread(tmux_versions.mismatch, self._socket)):
            if not found.program:
                raise found.error
            self._mismatch, program = found, found.program
            out, errors = await self._reach(program, words)
        # A server that makes its socket again hangs up on all who were queued at the old one.
        for _ in range(_TRIES):
            if errors and errors[0].startswith(_HUNG_UP):
                out, errors = await self._reach(program, words)
        if errors:
            kind = NoServer if errors[0].startswith(_NO_SERVER) else HeelerError
            raise kind("tmux", f"tmux {words[0]}: {' '.join(errors)}")
        return out

    async def _reach(self, program: str | None, words: Sequence[str]) -> _Output:
        """A missing socket does not show that the server and its panes are gone."""
        for _ in range(_TRIES):
            out, errors = await self._run(program, words)
            if not (errors and errors[0].startswith(_NO_SOCKET) and await self._listen_again()):
                self.silent, self._answered = False, time.monotonic()
                return out, errors
        raise await self._give_up()

    async def _listen_again(self) -> bool:
        """Have a server that has lost its socket make another. False if there is no server."""
        async with self._in_turn(self._mending):
            servers = await asyncio.to_thread(peers.tmux_servers, self._socket)
            # A new one has no panes. On a full disk, the signal would cost it its first socket.
            if self._opening:
                return False
            if await asyncio.to_thread(tmux_versions.listener, self._socket):
                return True
            if not servers:
                return False
            for tick in range(round(peers.SILENT_SECONDS / _PAUSE)):
                if not tick % _PAUSES_TO_ASK_AGAIN:  # There may be room for it by now.
                    with suppress(OSError, psutil.Error):
                        self._socket.parent.mkdir(mode=0o700, exist_ok=True)
                        servers[-1].send_signal(signal.SIGUSR1)
                await asyncio.sleep(_PAUSE)
                if not processes.identify(servers[-1].pid) or tmux_versions.listener(self._socket):
                    return True
            raise await self._give_up()

    async def _run(self, program: str | None, words: Sequence[str]) -> _Output:
        config = str(Path(__file__).with_name("tmux.conf"))
        server = libtmux.Server(socket_path=self._socket, config_file=config, tmux_bin=program)
        # libtmux has no time-outs, so it runs in a thread and a stuck client is killed.
        # -u keeps tmux from replacing what is not ASCII when there is no locale.
        loop = asyncio.get_running_loop()
        call = loop.run_in_executor(self._threads, server.cmd, "-u", *words)
        try:
            # In ticks, so that a supervisor that was itself suspended does not blame tmux.
            for _ in range(round(peers.SILENT_SECONDS / peers.TICK_SECONDS)):
                if (await asyncio.wait([call], timeout=peers.TICK_SECONDS))[0]:
                    break
        finally:
            unanswered = call.cancel()
        if unanswered:
            await asyncio.to_thread(process_trees.kill_own_children, words)
            raise await self._give_up()
        try:
            result = call.result()
        except TmuxCommandNotFound:
            if program:  # It went with its server just now.
                raise TmuxSilent from None
            raise HeelerError("no_tmux", "tmux is not installed.", "Install tmux 3.3+.") from None
        if result.returncode < 0:
            raise await self._give_up()
        return result.stdout, result.stderr

    async def _give_up(self) -> TmuxSilent:
        self._verdict = await asyncio.to_thread(tmux_versions.silent, self._socket)
        self.silent = True
        return self._verdict

    @asynccontextmanager
    async def _in_turn(self, lock: asyncio.Lock) -> AsyncIterator[None]:
        """Those who queue behind a silence share it, and do not each wait out one of their own."""
        earlier = self._verdict
        async with lock:
            if self._verdict and self._verdict is not earlier and self.silent:
                raise self._verdict
            yield

    async def until_silent(self) -> TmuxSilent:
        """For whoever waits for a pane, which stands still while its server does."""
        while True:
            await asyncio.sleep(_ASK_SECONDS / 2)
            if time.monotonic() - self._answered < _ASK_SECONDS:
                continue
            if not self._asking or self._asking.done():
                self._asking = asyncio.create_task(self._silence())
            if error := await asyncio.shield(self._asking):
                return error

    async def _silence(self) -> TmuxSilent | None:
        with suppress(HeelerError, OSError):
            try:
                await self._ask_pid()
            except TmuxSilent as error:
                return error
        return None

    async def server_pid(self) -> int | None:
        async with self._in_turn(self._starting):
            return await self._ask_pid()

    async def _ask_pid(self) -> int | None:
        try:
            self.pid = int((await self._command("display-message", "-p", "#{pid}"))[0])
        except NoServer:
            self.pid = None
        return self.pid

    async def ensure_server(self) -> None:
        async with self._in_turn(self._starting):
            try:
                sessions = await self._command("list-sessions", "-F", "#{session_name}")
            except NoServer:
                sessions = []
            if SESSION not in sessions:
                self._socket.parent.mkdir(mode=0o700, exist_ok=True)
                await self._open_session()
                with suppress(FileNotFoundError):  # The next command has it made again.
                    self._socket.chmod(0o600)
            if SESSION not in sessions or not self.pid:
                await self._ask_pid()

    async def _open_session(self) -> None:
        self._opening = True
        try:
            # The placeholder window keeps the session, and so the cockpit's client, alive.
            await self._command("new-session", "-d", "-s", SESSION, "-n", "placeholder")
        except HeelerError as error:
            # A new server that found no room for its socket may stay, and pass for a frozen one.
            if "error creating" in error.message:
                for server in await asyncio.to_thread(peers.tmux_servers, self._socket):
                    with suppress(psutil.Error):
                        server.kill()
            raise
        finally:
            self._opening = False

    async def kill_server(self) -> None:
        """Also any that lost its socket to a later one, or that waits for a suspended client."""
        pid = await self.server_pid()
        pids = {
            pid,
            *(each.pid for each in await asyncio.to_thread(peers.tmux_servers, self._socket)),
        }
        servers = [server for each in pids if each and (server := processes.identify(each))]
        if pid:
            await self._command("kill-server")
        for number in (signal.SIGTERM, signal.SIGKILL):
            for server in filter(processes.alive, servers):
                with suppress(ProcessLookupError):
                    os.kill(server.pid, number)
            for _ in range(round(_SECONDS_TO_END / _PAUSE)):
                if not any(map(processes.alive, servers)):
                    return
                await asyncio.sleep(_PAUSE)
