"""Keeps the supervisor connected to a run's private server, and notices when that has ended."""

import asyncio
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...model.signals import Exit
from ...sandbox.untrusted import open_file
from .. import vetting
from ..events import Listener
from . import server as servers
from .events import EventReader
from .invocation import SERVING_FILE, SETUP_FILE, Serving, Setup

_PAUSE, _TRIES = 0.02, 100
# A server also ends with its screen, and the launcher then has the exit status.
_SECONDS_FOR_A_LAST_WORD = 2.5
_CLOSED = (servers.Gone, ConnectionError, FileNotFoundError)


async def follow(listener: Listener) -> None:
    home, run = listener.home, listener.run
    folder = home.run_folder(run.id)
    told = Path(vetting.temporary(home, run, "/tmp") if run.sandbox else folder, SERVING_FILE)
    if not await _appears(told):
        return
    setup = msgspec.json.decode((folder / SETUP_FILE).read_bytes(), type=Setup)
    with open_file(told) as file:
        serving = msgspec.json.decode(file.read(), type=Serving)
    if run.sandbox:
        socket = vetting.temporary(home, run, serving.socket)
        serving = replace(serving, pid=vetting.pid(run), socket=socket)
    with suppress(*_CLOSED):
        async with servers.connected(Path(serving.socket)) as server:
            await EventReader(server, setup, serving, listener).follow()
    await asyncio.sleep(_SECONDS_FOR_A_LAST_WORD)
    with suppress(*_CLOSED):
        async with servers.connected(Path(serving.socket)):
            return
    listener.tell(Exit(code=1, reason="Codex's app server has ended"), "")


async def _appears(file: Path) -> bool:
    for _ in range(_TRIES):
        if file.exists():
            return True
        await asyncio.sleep(_PAUSE)
    return False
