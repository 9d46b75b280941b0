"""One lasting connection to tmux in control mode.

libtmux starts a process for each command and blocks until it ends, which is too slow for thirty
captures a second. Its own control mode is a private helper for tests, and reads no replies.
"""

import asyncio
import secrets
import socket
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple, cast

_MOST_IN_FLIGHT = 4096
_LONGEST_ANSWER, _LARGE_READ, _BYTES_A_SECOND = 2**21, 2**15, 2**21
"""For a host, which may send anything."""
_ESCAPES = {code: f"\\{code:03o}" for code in (*range(1, 32), 127, *b'"\\$~')}


def quote(text: str) -> str:
    """One word of a tmux command, whatever it holds."""
    return f'"{text.translate(_ESCAPES)}"'


class Reply(NamedTuple):
    ok: bool
    lines: list[str]


class Parser:
    """Cuts tmux's output into replies and notifications."""

    def __init__(self) -> None:
        self._rest = b""
        self._endings: tuple[str, str] | None = None
        self._lines: list[str] = []

    def feed(self, data: bytes) -> list[Reply | str]:
        whole, newline, self._rest = (self._rest + data).rpartition(b"\n")
        found: list[Reply | str] = []
        for line in whole.decode(errors="replace").split("\n") if newline else ():
            if self._endings is None:
                if line.startswith("%begin "):
                    # A pane may show `%end` too, so only the same time and number end a reply.
                    self._endings = (f"%end{line[6:]}", f"%error{line[6:]}")
                else:
                    found.append(line)
            elif line in self._endings:
                found.append(Reply(line == self._endings[0], self._lines))
                self._endings, self._lines = None, []
            else:
                self._lines.append(line)
        return found


class Control(asyncio.Protocol):
    """A request answers None once the connection is gone."""

    def __init__(self, *, trusted: bool = True) -> None:
        self._trusted = trusted
        self._parser = Parser()
        self._attached: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting: deque[tuple[float, asyncio.Future[list[Reply] | None]]] = deque()
        self._received = 0
        """Bytes, since a request was last answered."""
        self.clock: float | None = None
        """What to add to `time.monotonic()` for the server's own time, as of its last answer."""
        self._replies: list[Reply] = []
        self._marker = secrets.token_hex(8)
        self._transport: asyncio.Transport | None = None
        self._processes = ExitStack()

    @property
    def connected(self) -> bool:
        return self._transport is not None

    @property
    def waiting_since(self) -> float | None:
        """When the oldest request that has no answer was sent."""
        return self._waiting[0][0] if self._waiting else None

    async def open(self, command: Sequence[str], environment: Mapping[str, str]) -> bool:
        """`command` runs tmux's client, here or through ssh."""
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                self._start_client(command, environment, theirs.fileno())
        except OSError:
            ours.close()
            self.close()
            return False
        await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=ours)
        return await self._attached

    def request(self, commands: Sequence[str]) -> asyncio.Future[list[Reply] | None]:
        """Send commands at once, so that they keep the order of the calls."""
        answer: asyncio.Future[list[Reply] | None] = asyncio.get_running_loop().create_future()
        if self._transport is None or len(self._waiting) >= _MOST_IN_FLIGHT:
            answer.set_result(None)
            return answer
        self._waiting.append((time.monotonic(), answer))
        # `if` gives one reply or several, so a marker says where a request's replies end.
        self._transport.write(
            "\n".join([*commands, f'display -p "{self._marker} %s"\n']).encode(errors="replace")
        )
        return answer

    def close(self) -> None:
        if transport := self._transport:
            self._transport = None
            transport.abort()
        self._processes.close()
        if not self._attached.done():
            self._attached.set_result(False)
        while self._waiting:
            self._answer(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def data_received(self, data: bytes) -> None:
        if not (self._trusted or self._admit(len(data))):
            return
        for item in self._parser.feed(data):
            if isinstance(item, str):
                # A command sent any earlier may run before the client has a session.
                if item.startswith("%session-changed") and not self._attached.done():
                    self._attached.set_result(True)
                elif item.startswith("%exit"):
                    self.close()
            elif not self._waiting:
                continue
            elif len(item.lines) == 1 and item.lines[0].startswith(self._marker):
                if (seconds := item.lines[0].partition(" ")[2][:12]).isdecimal():
                    self.clock = int(seconds) - time.monotonic()
                self._answer(self._replies)
            else:
                self._replies.append(item)

    def _admit(self, size: int) -> bool:
        """Neither memory nor the screen's time may go to a host that floods."""
        self._received += size
        if self._received > _LONGEST_ANSWER:
            self.close()
        elif size > _LARGE_READ and (transport := self._transport):
            transport.pause_reading()
            asyncio.get_running_loop().call_later(size / _BYTES_A_SECOND, transport.resume_reading)
        return self.connected

    def _answer(self, replies: list[Reply] | None) -> None:
        self._replies, self._received = [], 0
        if not (answer := self._waiting.popleft()[1]).done():
            answer.set_result(replies)

    def _start_client(
        self, command: Sequence[str], environment: Mapping[str, str], channel: int
    ) -> None:
        # When its reader is killed, tmux's client stays attached and keeps the server from ever
        # exiting. So it shares a process group with a shell that kills the group once our end of
        # a pipe closes, however this process ends.
        reaper = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0
        )
        self._processes.enter_context(reaper)
        client = subprocess.Popen(
            command,
            stdin=channel,
            stdout=channel,
            stderr=subprocess.DEVNULL,
            env=environment,
            process_group=reaper.pid,
        )
        self._processes.enter_context(client)
        self._processes.callback(client.kill)
