"""The tool server: it takes relays from its supervisor, and ends with that or with the last one."""

import asyncio
import logging
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, cast

import msgspec
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ....recovery.home import Home
from ... import peers
from ...version import VERSION
from ..wire import LARGEST_UPLOAD, SIGN_OF_LIFE, Peer
from .calls import Calls, Supervisor
from .lines import Introduction
from .session import Session

# Each call has a thread while it waits. Python's own handful would let waits hold up a `stop`.
_MOST_CALLS = 1024
# One step's agent often follows another's at once.
_SECONDS_TO_LINGER = 2.0

log = logging.getLogger(__name__)


class _ToolServer:
    def __init__(self, supervisor: Supervisor, channel: socket.socket) -> None:
        self._supervisor, self._channel = supervisor, channel
        self._tasks: set[asyncio.Task[None]] = set()
        self._sessions: set[Session] = set()
        self._lingering: asyncio.TimerHandle | None = None

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_MOST_CALLS))
        loop.add_reader(self._channel, self._take_relay)
        await self._supervisor.ending.wait()
        # An answer that the supervisor gave as it ended must still reach its agent.
        deadline = time.monotonic() + peers.SILENT_SECONDS / 2
        while any(session.busy for session in self._sessions) and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        os._exit(0)

    def _take_relay(self) -> None:
        peer, descriptors = b"", []
        with suppress(ConnectionError):
            peer, descriptors, _, _ = socket.recv_fds(self._channel, 2**12, 1)
            self._channel.send(SIGN_OF_LIFE)
        if not descriptors:
            asyncio.get_running_loop().remove_reader(self._channel)
            self._supervisor.ending.set()
            return
        if self._lingering:
            self._lingering.cancel()
        connection = socket.socket(fileno=descriptors[0])
        task = asyncio.create_task(self._serve(connection, msgspec.json.decode(peer, type=Peer)))
        self._tasks.add(task)
        task.add_done_callback(self._part)

    def _part(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (fault := task.exception()):
            log.error("an agent's tools failed", exc_info=fault)
        if not self._tasks:
            end = self._supervisor.ending.set
            self._lingering = asyncio.get_running_loop().call_later(_SECONDS_TO_LINGER, end)

    async def _serve(self, connection: socket.socket, peer: Peer) -> None:
        reader, writer = await asyncio.open_unix_connection(
            sock=connection, limit=2 * LARGEST_UPLOAD
        )
        with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError):
            introduction = Introduction.read(await reader.readuntil())
            session = Session(reader, writer)
            calls = Calls(self._supervisor, session, peer, introduction)
            server = Server(
                "heeler", version=VERSION, on_list_tools=calls.offer, on_call_tool=calls.call
            )
            self._sessions.add(session)
            showing_life = asyncio.create_task(session.show_life())
            try:
                streams = cast(Any, session)
                async with stdio_server(streams, streams) as (requests, replies):
                    await server.run(requests, replies, server.create_initialization_options())
            finally:
                showing_life.cancel()
                self._sessions.discard(session)


def serve(supervisor: int) -> None:
    """Its standard input is a socket, on which that process sends each relay's connection."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    channel = socket.socket(fileno=os.dup(0))
    asyncio.run(_ToolServer(Supervisor(Home.locate(), supervisor), channel).run())
