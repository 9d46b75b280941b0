"""The program in a Codex run's pane. It runs the server and the screen, and ends them together."""

import asyncio
import signal
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from ....recovery.errors import HeelerError, explain
from . import server as servers
from .events import EventReader
from .invocation import Setup


async def _host(setup: Setup) -> int:
    socket = Path(setup.socket)
    async with servers.started(setup.server, socket) as pid, servers.connected(socket) as server:
        if setup.skills:
            await server.call("skills/extraRoots/set", extraRoots=[setup.skills])
        command = setup.screen
        given = {
            "excludeTurns": True,
            "sandbox": setup.access.get("sandbox_mode"),
            "approvalPolicy": setup.access.get("approval_policy"),
        }
        if setup.resumed:
            await server.call("thread/resume", threadId=setup.resumed, **given)
        elif setup.forked:
            here = str(Path.cwd())
            copy = await server.call("thread/fork", threadId=setup.forked, cwd=here, **given)
            command = [command[0], "resume", copy["thread"]["id"], *command[1:]]
        screen = await asyncio.create_subprocess_exec(*command)
        reader = EventReader(server, setup, pid)
        following = asyncio.create_task(reader.follow())
        try:
            tasks = (following, asyncio.create_task(screen.wait()))
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if following.done():
                following.result()
            code = await screen.wait()
            return code if code >= 0 else 128 - code
        finally:
            following.cancel()
            await servers.end(screen)


async def _until_told_to_end(setup: Setup) -> int:
    loop, hosting = asyncio.get_running_loop(), asyncio.create_task(_host(setup))
    for number in (signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, lambda: hosting.cancelling() or hosting.cancel())
    # The terminal sends these to the screen too, which decides.
    for number in (signal.SIGINT, signal.SIGQUIT):
        loop.add_signal_handler(number, lambda: None)
    try:
        return await hosting
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    except (HeelerError, OSError) as error:
        with suppress(OSError):
            print(explain(error).message, flush=True)
        return 1


if __name__ == "__main__":
    _setup = msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=Setup)
    sys.exit(asyncio.run(_until_told_to_end(_setup)))
