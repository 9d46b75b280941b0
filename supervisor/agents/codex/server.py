"""Talks to a Codex app server, in JSON-RPC over a WebSocket, and starts a private one."""

import asyncio
import itertools
import json
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from websockets.asyncio.client import ClientConnection, unix_connect
from websockets.exceptions import WebSocketException

from ....recovery.errors import HeelerError
from ...sandbox import untrusted
from ...version import VERSION

LONGEST_INPUT = 2**20
"""The characters that Codex takes for one turn."""

_SECONDS_TO_START, _SECONDS_TO_END = 60, 0.5
_STREAMS = (
    *("item/agentMessage/delta", "item/plan/delta", "item/commandExecution/outputDelta"),
    *("item/reasoning/summaryTextDelta", "item/reasoning/textDelta", "turn/diff/updated"),
)

Message = dict[str, Any]


class Gone(HeelerError):
    def __init__(self) -> None:
        super().__init__("codex_gone", "Codex's app server has closed the connection.")


class Server:
    """One connection, for one task at a time."""

    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection
        self._ids = itertools.count()
        self.unread: list[Message] = []

    async def call(self, method: str, **params: object) -> Message:
        number = next(self._ids)
        await self._send({"id": number, "method": method, "params": params})
        while "method" in (message := await self._receive()) or message.get("id") != number:
            self.unread.append(message)
        if error := message.get("error"):
            raise HeelerError("codex", f"Codex refused {method}: {error['message']}")
        return message["result"]

    async def event(self) -> Message:
        """The next notification, or question for a person, which has an `id`."""
        return self.unread.pop(0) if self.unread else await self._receive()

    async def answer(self, question: Message, **result: object) -> None:
        await self._send({"id": question["id"], "result": result})

    async def thread(self, thread: str) -> Message:
        return (await self.call("thread/read", threadId=thread))["thread"]

    async def start_turn(self, thread: str, text: str) -> str:
        """If a turn is under way, the text joins that one."""
        started = await self.call("turn/start", threadId=thread, input=user_input(text))
        return started["turn"]["id"]

    async def add_to_history(self, thread: str, role: str, text: str) -> None:
        item = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
        await self.call("thread/inject_items", threadId=thread, items=[item])

    async def _send(self, message: Message) -> None:
        try:
            await self._connection.send(json.dumps(message))
        except WebSocketException:
            raise Gone from None

    async def _receive(self) -> Message:
        try:
            return json.loads(await self._connection.recv())
        except WebSocketException:
            raise Gone from None


def user_input(text: str) -> list[Message]:
    return [{"type": "text", "text": text}]


@asynccontextmanager
async def connected(socket: Path) -> AsyncIterator[Server]:
    # Codex makes this a link to a short path, whatever its own length.
    socket = socket if untrusted.is_theirs(socket) else socket.resolve()
    try:
        with untrusted.socket_at(socket) as address:
            connection = await unix_connect(
                address,
                max_size=None,
                compression=None,
                ping_interval=None,
                close_timeout=_SECONDS_TO_END,
            )
    except WebSocketException:
        raise Gone from None
    try:
        server = Server(connection)
        await server.call(
            "initialize",
            clientInfo={"name": "heeler", "version": VERSION},
            capabilities={"experimentalApi": True, "optOutNotificationMethods": _STREAMS},
        )
        yield server
    finally:
        await connection.close()


@asynccontextmanager
async def started(
    command: Sequence[str], socket: Path, environment: Mapping[str, str] | None = None
) -> AsyncIterator[int]:
    """Run a server for as long as the block lasts, which is given its pid."""
    with TemporaryFile() as log:
        # In a session of its own, so that the terminal's signals reach only the screen.
        process = await asyncio.create_subprocess_exec(
            *command,
            *("--listen", f"unix://{socket}"),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_START):
                    while not socket.exists() and process.returncode is None:
                        await asyncio.sleep(0.01)
            if not socket.exists():
                log.seek(0)
                said = log.read()[-2000:].decode(errors="replace").strip()
                raise HeelerError("codex", f"Codex's app server did not start. {said}")
            yield process.pid
        finally:
            await _end(process)
            for leftover in (socket.resolve(), socket):
                leftover.unlink(missing_ok=True)


async def _end(process: asyncio.subprocess.Process) -> None:
    """Asked once, a server first finishes its turn. Asked again, it ends at once."""
    for ask in (process.terminate, process.terminate, process.kill):
        with suppress(ProcessLookupError, TimeoutError):
            ask()
            async with asyncio.timeout(_SECONDS_TO_END):
                await process.wait()
