"""Starts the tool server when an agent needs it, and hands it each relay's connection."""

import asyncio
import os
import socket
from contextlib import suppress
from pathlib import Path

import msgspec

from ...recovery.errors import HeelerError
from ...recovery.home import Home
from .. import peers
from ..api.mcp.relay import ADMITTED
from ..api.wire import RESTARTING, Peer, Request
from ..engine import Engine
from ..startup import python_module

_SECONDS_TO_LOAD = 60.0


def awaited(home: Home, run: str) -> Path:
    """Present while a tool waits for the run's result. Its relay comes to the next supervisor."""
    return home.run_folder(run) / "awaited"


class ToolServer:
    """It stores nothing, and the relays know what it had in hand. So it is safe to kill."""

    def __init__(self, engine: Engine) -> None:
        self._waits = engine.waits
        for run in engine.store.open_runs:
            if awaited(engine.home, run).exists():
                self._waits.reserve(run)
        self._process: asyncio.subprocess.Process | None = None
        self._channel: socket.socket | None = None
        self._handing = asyncio.Lock()

    def speaks_for(self, peer: Peer, request: Request) -> Peer:
        """Who a request is from: its sender, or the relay that the tool server names."""
        if not (request.tools and request.tools.peer):
            return peer
        if not (self._process and peer == Peer(self._process.pid)):
            raise HeelerError(RESTARTING, "Only this supervisor's tool server may name a caller.")
        return request.tools.peer

    async def admit(self, peer: Peer, writer: asyncio.StreamWriter) -> None:
        """The caller must close its own end without a further word."""
        writer.transport.pause_reading()  # pyright: ignore[reportAttributeAccessIssue]
        async with self._handing:
            if writer.is_closing():
                return
            if not await self._hand_over(peer, writer, peers.SILENT_SECONDS / 2):
                self._waits.prolong(_SECONDS_TO_LOAD)
                try:
                    await self._replace()
                    taken = await self._hand_over(peer, writer, _SECONDS_TO_LOAD)
                finally:
                    self._waits.prolong()
                if not taken:
                    raise HeelerError(
                        "no_tools",
                        "Heeler's tool server did not start.",
                        "`heeler doctor` names the log, which says why.",
                    )
        writer.write(ADMITTED + b"\n")

    async def _hand_over(self, peer: Peer, writer: asyncio.StreamWriter, seconds: float) -> bool:
        if not self._channel:
            return False
        if (connection := writer.get_extra_info("socket").fileno()) < 0:
            raise ConnectionResetError
        with suppress(OSError):  # Which a time-out is too.
            socket.send_fds(self._channel, [msgspec.json.encode(peer)], [connection])
            async with asyncio.timeout(seconds):
                return bool(await asyncio.get_running_loop().sock_recv(self._channel, 1))
        return False

    async def _replace(self) -> None:
        if self._process and self._channel:
            with suppress(ProcessLookupError):
                self._process.kill()
            self._channel.close()
        self._process = self._channel = None
        ours, theirs = socket.socketpair()
        with theirs:
            command = [*python_module("supervisor.api.mcp"), str(os.getpid())]
            self._process = await asyncio.create_subprocess_exec(*command, stdin=theirs.fileno())
        ours.setblocking(False)
        self._channel = ours
