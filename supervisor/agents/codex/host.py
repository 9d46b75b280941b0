"""The program in a Codex run's pane. It starts the server, and then makes way for the screen."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from ....recovery.errors import HeelerError, explain
from ....recovery.files import write_whole
from ....recovery.home import Home
from .. import hooks
from . import server as servers
from .invocation import SERVING_FILE, Serving, Setup

# This shell holds the guard's pipe open, since npm's `codex` closes what it inherits.
_PIPE = 9
_SCREEN = f"""
trap : INT QUIT
/bin/sh -c 'echo $$ >&{_PIPE}; exec "$@" {_PIPE}>&-' sh "$@"
exit
"""
# Asked once, a server first finishes its turn.
_GUARD = """
trap : TERM HUP
read -r screen && read -r nothing
rm -f "$2" "$3"
kill "$screen"
for signal in TERM TERM KILL; do kill -s $signal "$1" && sleep 0.5 || exit; done
"""


async def _host(setup: Setup, folder: Path) -> None:
    socket, began = Path(setup.socket), time.time()
    async with servers.started(setup.server, socket) as pid:
        async with servers.connected(socket) as server:
            screen = await _prepare(server, setup)
        # Where the link leads, since the folder that holds the link may be deleted.
        serving = Serving(pid, str(socket.resolve()), began, os.environ.get("SHELL"))
        file = Path(setup.serving_folder or folder, SERVING_FILE)
        write_whole(file, msgspec.json.encode(serving), durable=False)
        if not setup.followed:
            hooks.wake(Home.locate())
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
            signal.signal(number, signal.SIG_DFL)
        os.dup2(_start_guard(pid, socket), _PIPE)
        os.set_inheritable(_PIPE, True)
        os.execv("/bin/sh", ["sh", "-c", _SCREEN, "sh", *screen])


async def _prepare(server: servers.Server, setup: Setup) -> list[str]:
    """Returns the screen's command."""
    if setup.skills:
        await server.call("skills/extraRoots/set", extraRoots=[setup.skills])
    given = {
        "excludeTurns": True,
        "sandbox": setup.access.get("sandbox_mode"),
        "approvalPolicy": setup.access.get("approval_policy"),
    }
    if setup.resumed:
        await server.call("thread/resume", threadId=setup.resumed, **given)
    elif setup.forked:
        copy = await server.call("thread/fork", threadId=setup.forked, cwd=str(Path.cwd()), **given)
        return [setup.screen[0], "resume", copy["thread"]["id"], *setup.screen[1:]]
    return setup.screen


def _start_guard(server: int, socket: Path) -> int:
    """It ends the server and the screen when the returned pipe closes, even with no supervisor."""
    theirs, ours = os.pipe()
    subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, "sh", str(server), socket.resolve(), socket],
        stdin=theirs,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    return ours


async def _until_told_to_end(file: Path) -> int:
    setup = msgspec.json.decode(file.read_bytes(), type=Setup)
    loop, hosting = asyncio.get_running_loop(), asyncio.create_task(_host(setup, file.parent))
    for number in (signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, lambda: hosting.cancelling() or hosting.cancel())
    # These are for the screen, which is not there yet.
    for number in (signal.SIGINT, signal.SIGQUIT):
        loop.add_signal_handler(number, lambda: None)
    try:
        await hosting
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    except (HeelerError, OSError) as error:
        with suppress(OSError):
            print(explain(error).message, flush=True)
    return 1


if __name__ == "__main__":
    sys.exit(asyncio.run(_until_told_to_end(Path(sys.argv[1]))))
