"""Opens the database, and answers calls on the socket until told to finish."""

import asyncio
import logging
import os
import signal
import socket
import sqlite3
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from inspect import isasyncgenfunction
from pathlib import Path
from typing import Any

import msgspec

from ...recovery.database import insisting
from ...recovery.errors import BadInput, HeelerError, explain, ran_out
from ...recovery.home import Home
from .. import peers, version
from ..api.declaration import OPERATIONS, Operation
from ..api.mcp import relay
from ..api.wire import LARGEST_UPLOAD, RESTARTING, SIGN_OF_LIFE, Failure, Peer, Reply, Request
from ..display.output import printed
from ..engine import Engine
from ..system import commands
from ..system.tmux import Tmux
from . import callers, sandboxed_callers
from .calls import Call
from .guests import calls_home
from .ownership import Ownership
from .reconcilers import Reconcilers
from .routes import HANDLERS
from .runtime_files import RuntimeFiles
from .storage import Storage, open_store
from .tool_server import ToolServer

LONGEST_LINE = 2 * LARGEST_UPLOAD
# A thread starts only when none is free. With Python's own handful, a few slow copies or removals
# would hold up the ending of every run.
_MOST_THREADS = 1024

log = logging.getLogger(__name__)


def serve(lock: int, listener: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    asyncio.run(_serve(Home.locate(), lock, socket.socket(fileno=listener)))


async def _serve(home: Home, lock: int, listener: socket.socket) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    commands.wait_without_threads()
    try:
        ownership = Ownership(home, lock)
        engine = Engine(home, open_store(home), Tmux(home.tmux_socket))
        ownership.watch(engine.store.database)
        storage = Storage(engine)
        files = RuntimeFiles(engine, ownership)
        reconcilers = Reconcilers(engine)
        reconcilers.begin()
    except Exception as error:
        log.error("cannot start: %s", error, exc_info=not isinstance(error, HeelerError))
        await _refuse_for_a_moment(listener, explain(error))
        return
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, engine.finished.set)
    server = Server(engine, reconcilers, ownership, storage)
    await server.listen(listener)
    chores = asyncio.gather(server.show_life(), files.keep(server.listen), storage.watch())
    await reconcilers.run()
    chores.cancel()
    await server.close()
    ownership.check()
    await storage.close()
    # Whatever is still under way is taken up again by the next supervisor, as after a crash.
    os._exit(0)


async def _refuse_for_a_moment(listener: socket.socket, error: HeelerError) -> None:
    """Tell whoever started this supervisor why there is none."""
    told = asyncio.Event()

    async def tell(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readline()
        refuse(writer, error)
        writer.close()
        told.set()

    async with await asyncio.start_unix_server(tell, sock=listener, limit=LONGEST_LINE):
        with suppress(TimeoutError):
            async with asyncio.timeout(5):
                await told.wait()


class Server:
    def __init__(
        self, engine: Engine, reconcilers: Reconcilers, ownership: Ownership, storage: Storage
    ) -> None:
        self._storage = storage
        self._engine = engine
        self._ownership = ownership
        self._listening: asyncio.Server | None = None
        self._reconcilers = reconcilers
        self._tools = ToolServer(engine)
        self._writers: set[asyncio.StreamWriter] = set()

    async def listen(self, listener: socket.socket) -> None:
        """In place of any earlier socket. The calls that came in on that one go on."""
        if self._listening:
            self._listening.close()
        self._listening = await asyncio.start_unix_server(
            self.serve, sock=listener, limit=LONGEST_LINE, backlog=socket.SOMAXCONN
        )

    async def show_life(self) -> None:
        """So that a caller can tell a long wait from a supervisor that is frozen."""
        while True:
            await asyncio.sleep(peers.BEAT_SECONDS)
            for writer in self._writers:
                if not (writer.is_closing() or writer.transport.get_write_buffer_size()):
                    writer.write(SIGN_OF_LIFE)

    async def close(self) -> None:
        """Take no more calls, and let the last answers out."""
        if self._listening:
            self._listening.close()
        for _ in range(200):
            await asyncio.sleep(0.005)
            if not any(writer.transport.get_write_buffer_size() for writer in self._writers):
                return

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writers.add(writer)
        try:
            line = await reader.readline()
            self._reconcilers.read_spool()
            if line and _still_there(writer):
                peer = callers.peer_of(writer.get_extra_info("socket"))
                await self._answer(peer, line, reader, writer)
        except ConnectionError:
            pass
        except sqlite3.Error as error:
            log.warning("a call could not read the database: %s", error)
            refuse(writer, self._engine.store.database.failed(error))
        except Exception as error:
            if not (isinstance(error, HeelerError) or ran_out(error)):
                log.exception("a call failed")
            refuse(writer, explain(error))
        # The caller of `shutdown` learns that the supervisor is gone when its connection closes.
        if self._engine.finished.is_set():
            with suppress(ConnectionError):
                await reader.read()
        self._writers.discard(writer)
        writer.close()

    async def _answer(
        self, peer: Peer, line: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        if version.outdated(_version(line)) and not self._engine.shutting_down:
            # Runs do not depend on this process. The caller starts the next one.
            self._engine.finished.set()
            raise HeelerError(RESTARTING, "The supervisor is restarting after an upgrade.")
        if not self._ownership.intact():
            self._engine.finished.set()
            raise HeelerError(RESTARTING, "The supervisor is restarting: its files were deleted.")
        if (trouble := self._engine.store.database.trouble) and trouble.cause == "damaged":
            self._engine.finished.set()
            raise HeelerError(RESTARTING, "The supervisor is restarting to restore its database.")
        if line.startswith(relay.GREETING):
            await self._tools.admit(peer, writer)
            self._writers.discard(writer)  # A sign of life would now fall among another's words.
            return
        request, operation = _decode(line)
        peer = self._tools.speaks_for(peer, request)
        if peer.sandbox is not None:
            request = sandboxed_callers.as_its_run(self._engine, peer.sandbox, request)
        await self._reconcilers.follow_repositories(Path(request.cwd))
        with insisting():  # It notes a new client of the tools, which may only want to read.
            call = Call.of(self._engine, peer, request)
        if request.progress:
            call = replace(call, tell=partial(_tell, writer))
        call.check_allowed(type(operation))
        if call.caller.in_sandbox:
            sandboxed_callers.check(self._engine, call.run, operation)
            await self._engine.sandboxes.refresh(call.cwd)
        if not call.caller.is_agent:
            self._reconcilers.alerts.notifier.meet_operator(operation, call.environment)
            self._engine.hosts.meet(call.environment)
        handler = (
            calls_home.carry if calls_home.is_one(call, operation) else HANDLERS[type(operation)]
        )
        act = partial(handler, call, operation)
        answers = act() if isasyncgenfunction(act) else self._storage.perform(operation, act)
        answering = asyncio.create_task(_send(answers, writer, partial(_reply, request, operation)))
        if operation.repeatable:
            # Only these are safe to drop when their caller hangs up. The others are seen through.
            hung_up = asyncio.create_task(_hang_up(reader))
            await asyncio.wait([answering, hung_up], return_when=asyncio.FIRST_COMPLETED)
            hung_up.cancel()
            if answering.cancel():
                return
        await answering


def _still_there(writer: asyncio.StreamWriter) -> bool:
    """A caller that gave up on a frozen supervisor has said that it failed. So it must not be done.

    Writing to a connection that was hung up closes it at once.
    """
    writer.write(SIGN_OF_LIFE)
    return not writer.is_closing()


def refuse(writer: asyncio.StreamWriter, error: HeelerError) -> None:
    writer.write(msgspec.json.encode(Reply(failure=Failure.of(error))) + b"\n")


def _tell(writer: asyncio.StreamWriter, line: str) -> None:
    writer.write(msgspec.json.encode(Reply(progress=line)) + b"\n")


class _Versioned(msgspec.Struct):
    """All that is certain of a later version's request."""

    version: str = ""


def _version(line: bytes) -> str:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(line, type=_Versioned).version
    return ""


def _decode(line: bytes) -> tuple[Request, Operation[Any]]:
    try:
        request = msgspec.json.decode(line, type=Request)
        kind = OPERATIONS.get(request.command)
        if not kind or kind not in HANDLERS:
            raise BadInput("unknown_operation", f"The supervisor has no `{request.command}`.")
        return request, msgspec.json.decode(request.arguments, type=kind)
    except msgspec.DecodeError as error:
        raise BadInput("bad_request", f"The request is not valid: {error}.") from None


async def _hang_up(reader: asyncio.StreamReader) -> None:
    with suppress(ConnectionError):
        await reader.read(1)


def _reply(request: Request, operation: Operation[Any], answer: object) -> Reply:
    if request.print_as and (output := printed(operation, answer, request.print_as == "json")):
        return Reply(printed=output)
    return Reply(answer=msgspec.Raw(msgspec.json.encode(answer)))


async def _send(
    answers: Any, writer: asyncio.StreamWriter, reply: Callable[[object], Reply]
) -> None:
    async def write(answer: object) -> None:
        writer.write(msgspec.json.encode(reply(answer)) + b"\n")
        await writer.drain()

    if isinstance(answers, AsyncGenerator):
        async with aclosing(answers):
            async for answer in answers:
                await write(answer)
    else:
        await write(await answers)
