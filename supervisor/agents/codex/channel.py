"""Hands a message to a Codex conversation, through its server if that listens, else its queue."""

import asyncio
import os
import uuid
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ....recovery.contacts import Contact
from ....recovery.errors import HeelerError
from ...sandbox.untrusted import open_file
from ...system import processes
from ..json_lines import entries
from . import server as servers
from .server import Server
from .transcript import Line, open_turn

_SHARED_SOCKET = "app-server-control/app-server-control.sock"


async def send(contact: Contact, text: str) -> None:
    if contact.run:
        await _start_turn(Path(contact.channel["socket"]), contact, text)
        return
    command = processes.command_line(contact.pid)
    if not command:
        raise servers.Gone
    listens = (word.partition("unix://") for word in command if "app-server" in command)
    if (path := next((path for _, scheme, path in listens if scheme), None)) is None:
        await _queue(command[0], contact, text)
    else:
        await _start_turn(
            Path(path or Path(contact.channel["home"], _SHARED_SOCKET)), contact, text
        )


async def interrupt(contact: Contact) -> None:
    thread = contact.conversation
    if turn := await asyncio.to_thread(open_turn, Path(contact.transcript or "")):
        async with servers.connected(Path(contact.channel["socket"])) as server:
            await server.call("turn/interrupt", threadId=thread, turnId=turn)
            # The command that it was running outlives the turn.
            await server.call("thread/backgroundTerminals/clean", threadId=thread)


async def _start_turn(socket: Path, contact: Contact, text: str) -> None:
    async with servers.connected(socket) as server:
        await _until_free(server, contact)
        transcript = Path(contact.transcript or "")
        offset = transcript.stat().st_size
        # If Codex ends now, it may have the message. The courier then looks in its transcript.
        with suppress(servers.Gone):
            turn = await server.start_turn(contact.conversation, text)
            if not await _taken(server, transcript, offset, turn, text):
                raise HeelerError("codex", "Codex ended the turn without taking the message")


async def _until_free(server: Server, contact: Contact) -> None:
    """A message that joins a turn cuts the model's answer short, and Esc would throw it away."""
    busy = contact.channel.get("busy")
    while True:
        if (await server.thread(contact.conversation))["status"]["type"] == "active":
            await server.event()
        elif busy and Path(busy).exists():
            await asyncio.sleep(0.01)
        else:
            return


async def _taken(server: Server, transcript: Path, offset: int, turn: str, text: str) -> bool:
    """A person may have begun a turn just before, or a hook of theirs may refuse the message."""
    while True:
        lines = await asyncio.to_thread(_lines_after, transcript, offset)
        offset += sum(map(len, lines))
        for line in entries(lines, Line):
            if line.payload.is_prompt(text):
                return True
            if line.payload.outcome and line.payload.turn_id == turn:
                return False
        with suppress(TimeoutError):
            async with asyncio.timeout(0.02):
                await server.event()


def _lines_after(transcript: Path, offset: int) -> list[bytes]:
    with open_file(transcript) as file:
        file.seek(offset)
        return [line for line in file if line.endswith(b"\n")]


async def _queue(program: str, contact: Contact, text: str) -> None:
    """For a Codex with no socket, as after `-c` or `--no-daemon`. Esc pauses the queue.

    This is what `codex queue` does, without the message in an argument list.
    """
    environment = {**os.environ, "CODEX_HOME": contact.channel["home"]}
    with TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        async with (
            servers.started([program, "app-server"], socket, environment),
            servers.connected(socket) as server,
        ):
            await server.call(
                "thread/queue/add",
                threadId=contact.conversation,
                clientUserMessageId=str(uuid.uuid4()),
                input=servers.user_input(text),
            )
