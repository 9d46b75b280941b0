"""A connection to the supervisor. `heeler status` imports this, so it stays light."""

import io
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .. import peers


class Line(io.RawIOBase):
    """A connection on which every wait ends. Any byte that gets through is a sign of life."""

    def __init__(self, connection: socket.socket, patience: peers.Patience) -> None:
        connection.settimeout(peers.TICK_SECONDS)
        self._connection = connection
        self._patience = patience

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._patiently(self._connection.recv_into, buffer)

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._patiently(self._connection.send, rest) :]

    def _patiently(self, transfer: Callable[[Any], int], buffer: Any) -> int:
        # From now, since the time that the caller took over the last answer is no silence.
        self._patience.heard()
        while True:
            with suppress(TimeoutError):
                return transfer(buffer)
            self._patience.waited()
