"""How the mirror connects to a tmux server: this machine's, or a host's."""

import asyncio
import math
import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...supervisor.api.views import HostView
from ...supervisor.system.attach import SESSION
from ..hosts import route
from .control import Control

STALLED = 3.0
"""A server that has left a request unanswered for this long is silent."""
_RECONNECT, _LONGEST_PAUSE = 0.5, 8.0
_SLOW_TO_ATTACH, _SLOW_OVER_SSH = 0.5, 20.0
# Without `no-output`, a client that reads slowly makes tmux stop reading from the agents.
_ATTACH = ("-C", "attach", "-E", "-f", "no-output,ignore-size", "-t", f"={SESSION}")


class Local:
    def __init__(self, socket: Path) -> None:
        self._socket = socket
        self.trouble = ""
        """Why no client can attach."""

    @property
    def pause(self) -> float:
        return STALLED if self.trouble else _RECONNECT

    async def connect(self) -> Control | None:
        """A client of another version than the server's may fail, or else hang."""
        control = await self._open("tmux", _SLOW_TO_ATTACH)
        if control or not self._socket.exists():
            return control
        from ...supervisor.system import tmux_versions  # psutil would slow the first frame.

        found = await asyncio.to_thread(tmux_versions.mismatch, self._socket)
        self.trouble = found.error.in_full if found and not found.program else ""
        if found:
            return await self._open(found.program or "tmux", STALLED)
        # A server that is only silent shows as stalled, until it answers or ends.
        return await self._open("tmux", None)

    async def _open(self, program: str, patience: float | None) -> Control | None:
        command = [program, "-u", "-N", "-S", str(self._socket), *_ATTACH]
        environment = {name: value for name, value in os.environ.items() if name != "TMUX"}
        return await _attached(Control(), command, environment, patience)


class OnHost:
    def __init__(self, sockets: Path, host: HostView) -> None:
        self._sockets, self._host = sockets, host
        self.trouble = ""
        self.pause = _RECONNECT
        self._last = -math.inf

    async def connect(self) -> Control | None:
        from ...supervisor.system import ssh

        client = shlex.join(["tmux", "-u", "-N", "-S", self._host.tmux_socket or "", *_ATTACH])
        # A client whose output nobody reads never detaches, so the second `cat` outlasts the link.
        command = route(self._sockets, self._host).script(f"{client} | {{ cat; cat >/dev/null; }}")
        began = asyncio.get_running_loop().time()
        control = Control(trusted=False)
        attached = await _attached(control, command, ssh.environment(os.environ), _SLOW_OVER_SSH)
        is_again = began - self._last < 2 * _LONGEST_PAUSE
        self.pause = min(2 * self.pause, _LONGEST_PAUSE) if is_again else _RECONNECT
        self._last = began
        return attached


async def _attached(
    control: Control, command: Sequence[str], environment: Mapping[str, str], patience: float | None
) -> Control | None:
    attached = False
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                attached = await control.open(command, environment)
    finally:
        if not attached:
            control.close()
    return control if attached else None
