"""`heeler bridge`: on a host, it passes the calls that come over ssh on to that host's supervisor.

Many calls share its standard input and output, one JSON frame a line. It does not look into them,
so it serves a caller of any version, and it speaks to the supervisor as the host's own commands do.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from msgspec import Raw, Struct, json

from ...recovery.errors import explain
from ...recovery.home import Home
from .. import version
from .client import Client
from .wire import LARGEST_UPLOAD, Failure

GREETING = b"heeler-bridge "
"""Begins its first line. Whatever comes before that is the login shell's."""
PROTOCOLS = (1,)
"""Those that this version speaks. Frames and operations may gain fields within one."""
BEAT = b"\n"
BEAT_SECONDS = 2.0
LONGEST_FRAME = 2 * LARGEST_UPLOAD
_BEATS_OF_PATIENCE = 8


class Greeting(Struct, frozen=True):
    version: str
    protocols: tuple[int, ...]


class Ask(Struct, frozen=True, omit_defaults=True):
    id: int
    command: str | None = None
    """None hangs the call up."""
    arguments: Raw = Raw(b"{}")
    streams: bool = False


class Told(Struct, frozen=True, omit_defaults=True):
    id: int
    answer: Raw = Raw(b"null")
    failure: Failure | None = None


class Lines:
    """Splits what arrives. A long line is thus a sign of life well before its end."""

    def __init__(self) -> None:
        self.unfinished = bytearray()

    def add(self, data: bytes) -> Iterator[bytes]:
        *ends, rest = data.split(b"\n")
        for end in ends:
            line, self.unfinished = bytes(self.unfinished + end), bytearray()
            if line:
                yield line
        self.unfinished += rest


class _Bridge:
    def __init__(self) -> None:
        self._home = Home.locate()
        self._calls: dict[int, Client] = {}
        self._writing = threading.Lock()
        self._silence = 0

    def serve(self) -> NoReturn:
        self._write(b"\n" + GREETING + json.encode(Greeting(version.VERSION, PROTOCOLS)) + b"\n")
        for chore in (self._beat, self._watch):
            threading.Thread(target=chore, daemon=True).start()
        lines = Lines()
        while data := os.read(0, 2**16):
            self._silence = 0
            for line in lines.add(data):
                self._take(json.decode(line, type=Ask))
        os._exit(0)

    def _take(self, ask: Ask) -> None:
        if ask.command:
            client = self._calls[ask.id] = Client(self._home, Path("/"))
            threading.Thread(target=self._call, args=(client, ask), daemon=True).start()
        elif client := self._calls.get(ask.id):
            client.close()

    def _call(self, client: Client, ask: Ask) -> None:
        try:
            for answer in client.pass_on(ask.command or "", ask.arguments):
                self._write(json.encode(Told(ask.id, answer)) + b"\n")
                if not ask.streams:
                    break
        except Exception as error:
            self._write(json.encode(Told(ask.id, failure=Failure.of(explain(error)))) + b"\n")
        finally:
            del self._calls[ask.id]

    def _write(self, data: bytes) -> None:
        with self._writing, suppress(BrokenPipeError):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()

    def _beat(self) -> None:
        while True:
            time.sleep(BEAT_SECONDS)
            self._write(BEAT)

    def _watch(self) -> NoReturn:
        """sshd may take hours to notice a cut. After an upgrade, the caller starts the new one."""
        while self._silence < _BEATS_OF_PATIENCE and not version.outdated(version.VERSION):
            time.sleep(BEAT_SECONDS)
            self._silence += 1
        os._exit(0)


def serve() -> NoReturn:
    _Bridge().serve()
