"""One relay's connection, as the pair of streams that the SDK reads and writes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from ... import peers
from ..wire import SIGN_OF_LIFE
from .lines import Envelope, Line, order
from .relay import DONE, OPENING

_HANDSHAKE = ("initialize", "notifications/initialized")


class Session:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        writer.transport.set_write_buffer_limits(0)
        self.requests: dict[object, Line] = {}
        """Those that have no answer yet, by id."""

    @property
    def busy(self) -> bool:
        in_hand = any(not line.left for line in self.requests.values())
        return in_hand or bool(self._writer.transport.get_write_buffer_size())

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(ConnectionError):
            while (data := await self._reader.readline()).endswith(b"\n") and data != b"\n":
                line = Line.read(data)
                if not line.is_request:
                    self._settle(line)
                    dropped = self.requests.pop(line.cancels, None)
                else:
                    dropped = self.requests.get(line.envelope.id)
                    self.requests[line.envelope.id] = line
                if dropped:
                    self._settle(dropped)
                yield line.message

    async def write(self, text: str) -> None:
        envelope, message = Envelope.of(text), text.rstrip("\n").encode()
        if envelope.method or not (line := self.requests.pop(envelope.id, None)):
            self._say(order(0, DONE, message))
        else:
            self._settle(line, b"" if line.note == OPENING else message)

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()

    async def note(self, line: Line, note: bytes) -> None:
        """Returns once the relay is sure to learn of it, and raises if the relay has gone."""
        self._say(order(line.key, note))
        await self._writer.drain()
        if self._writer.is_closing():
            raise ConnectionResetError

    async def show_life(self) -> None:
        while True:
            await asyncio.sleep(peers.BEAT_SECONDS)
            if self.requests:
                self._say(SIGN_OF_LIFE)

    def _settle(self, line: Line, answer: bytes = b"") -> None:
        self._say(order(line.key, OPENING if line.envelope.method in _HANDSHAKE else DONE, answer))

    def _say(self, data: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(data)
