"""Opens the database, and runs the server and the supervision until told to finish."""

import asyncio
import logging
import os
import signal
import socket
from contextlib import suppress

import msgspec

from ..recovery.database import Damaged, Database, set_aside
from ..recovery.errors import HeelerError, explain
from ..recovery.home import Home
from .api.server import LONGEST_LINE, Server, refuse
from .engine import Engine
from .store import Store
from .supervision import Supervision
from .system.tmux import Tmux

log = logging.getLogger(__name__)


def serve(listener: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    asyncio.run(_serve(Home.locate(), socket.socket(fileno=listener)))


async def _serve(home: Home, listener: socket.socket) -> None:
    try:
        engine = Engine(home, _open_store(home), Tmux(home.tmux_socket))
        supervision = Supervision(engine)
        supervision.begin()
    except Exception as error:
        log.error("cannot start: %s", error, exc_info=not isinstance(error, HeelerError))
        await _refuse_for_a_moment(listener, explain(error))
        return
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, engine.finished.set)
    server = Server(engine, supervision.read_spool)
    listening = await asyncio.start_unix_server(
        server.serve, sock=listener, limit=LONGEST_LINE, backlog=socket.SOMAXCONN
    )
    await supervision.run()
    listening.close()
    await server.flush()
    engine.store.close()
    # Whatever is still under way is taken up again by the next supervisor, as after a crash.
    os._exit(0)


def _open_store(home: Home) -> Store:
    try:
        return Store(Database(home.database))
    except (Damaged, msgspec.DecodeError) as error:
        aside = set_aside(home.database)
        store = Store(Database(home.database))
        store.note("database.set_aside", path=str(aside), reason=str(error))
        return store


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
