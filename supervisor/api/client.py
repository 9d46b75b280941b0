"""Calls the supervisor, starting it if need be. Blocking: a screen calls it from a thread."""

import io
import os
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ...recovery.errors import BadInput, HeelerError
from ...recovery.home import Home
from .. import environments, peers
from ..startup import connect, start
from .declaration import Answer, Operation
from .line import Line
from .wire import RESTARTING, Reply, Request, ToolSession

_TRIES = 3
_MOST_RESTARTS = 20
_PAUSE = 0.02

OnProgress = Callable[[str], object] | None


class Disconnected(HeelerError):
    def __init__(self) -> None:
        super().__init__(
            "disconnected",
            "The supervisor ended before it answered.",
            "`heeler status` shows what was done, and `heeler doctor` names the log.",
        )


class ShutDown(HeelerError):
    def __init__(self) -> None:
        super().__init__("shut_down", "Heeler was shut down.", "Any command starts it again.")


class Client:
    def __init__(
        self,
        home: Home,
        cwd: Path | None = None,
        tools: ToolSession | None = None,
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        self.home = home
        self._tools, self._environment = tools, environment
        self.cwd = cwd or Path.cwd()
        self._open: set[socket.socket] = set()
        self._closed = False

    def another(self) -> "Client":
        """One that can be closed by itself."""
        return Client(self.home, self.cwd, self._tools, self._environment)

    def call(self, operation: Operation[Answer], on_progress: OnProgress = None) -> Answer:
        """Perform an operation. If the supervisor dies meanwhile, a repeatable one goes on."""
        for attempt in range(_TRIES if operation.repeatable else 1):
            with suppress(Disconnected):
                return next(self.stream(operation, resuming=attempt > 0, on_progress=on_progress))
        raise Disconnected

    def call_if_running(self, operation: Operation[Answer], seconds: float) -> Answer:
        """It starts no supervisor, and raises `TimeoutError` if that says nothing for so long."""
        if not (connection := connect(self.home)):
            raise ShutDown
        with connection, connection.makefile("rb") as replies:
            connection.settimeout(seconds)
            connection.sendall(self._encode(operation))
            reply = msgspec.json.decode(replies.readline(), type=Reply)
            return _answer(reply, operation.answer_type())

    def stream(
        self,
        operation: Operation[Answer],
        *,
        resuming: bool = False,
        on_progress: OnProgress = None,
    ) -> Iterator[Answer]:
        """Each answer as it comes, and then `Disconnected`.

        A call that is `resuming` an earlier one raises `ShutDown` rather than undo a shutdown.
        """
        request = self._encode(operation, progress=bool(on_progress))
        timeout = getattr(operation, "timeout", None)
        patience = peers.Patience(self.home, timeout if isinstance(timeout, int | float) else None)
        yield from self._answers(request, operation.answer_type(), resuming, on_progress, patience)

    def pass_on(self, command: str, arguments: msgspec.Raw) -> Iterator[msgspec.Raw]:
        """As `stream`, for another machine's operation, which this version need not know."""
        request = self._request(command, arguments)
        return self._answers(request, msgspec.Raw, False, None, peers.Patience(self.home))

    def _answers(
        self,
        request: bytes,
        kind: type[Answer],
        resuming: bool,
        on_progress: OnProgress,
        patience: peers.Patience,
    ) -> Iterator[Answer]:
        restarts = 0
        while not self._closed:
            try:
                yield from self._exchange(request, kind, resuming, on_progress, patience)
                break
            except HeelerError as error:
                if error.code != RESTARTING or (restarts := restarts + 1) > _MOST_RESTARTS:
                    raise
                self._await_vacancy(patience)
        raise Disconnected

    def _await_vacancy(self, patience: peers.Patience) -> None:
        """Until the outdated supervisor has closed its socket."""
        with suppress(FileNotFoundError):
            outdated = self.home.socket.stat().st_ctime_ns
            while connection := connect(self.home):
                connection.close()
                if self.home.socket.stat().st_ctime_ns != outdated:
                    return
                time.sleep(_PAUSE)
                patience.waited()

    def _exchange(
        self,
        request: bytes,
        kind: type[Answer],
        resuming: bool,
        on_progress: OnProgress,
        patience: peers.Patience,
    ) -> Iterator[Answer]:
        with (
            self._connect(resuming, patience) as connection,
            io.BufferedReader(wire := Line(connection, patience), 2**16) as replies,
        ):
            self._open.add(connection)
            try:
                wire.send(request)
                while not self._closed and (line := replies.readline()).endswith(b"\n"):
                    reply = msgspec.json.decode(line, type=Reply)
                    if reply.progress is None:
                        yield _answer(reply, kind)
                    elif on_progress:
                        on_progress(reply.progress)
            except ConnectionError:
                pass
            finally:
                self._open.discard(connection)

    def close(self) -> None:
        """End every call, in whichever thread it waits, with `Disconnected`."""
        self._closed = True
        for connection in list(self._open):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _encode(self, operation: Operation[Any], *, progress: bool = False) -> bytes:
        return self._request(operation.command, operation, progress=progress)

    def _request(self, command: str, arguments: object, *, progress: bool = False) -> bytes:
        try:
            request = Request(
                command=command,
                arguments=msgspec.Raw(msgspec.json.encode(arguments)),
                cwd=str(self.cwd),
                environment=environments.pack(self._environment),
                tools=self._tools,
                progress=progress,
            )
            return msgspec.json.encode(request) + b"\n"
        except UnicodeEncodeError:
            raise BadInput("not_text", "An argument or the folder's name is not UTF-8.") from None

    def _connect(self, resuming: bool, patience: peers.Patience) -> socket.socket:
        while not self._closed:
            if connection := connect(self.home):
                return connection
            # Nor must it bring back a state folder that somebody has removed.
            if resuming and (self.home.shutdown_marker.exists() or not self.home.state.exists()):
                raise ShutDown
            if connection := start(self.home):
                return connection
            time.sleep(_PAUSE)
            patience.waited()
        raise Disconnected


def _answer(reply: Reply, kind: type[Answer]) -> Answer:
    if reply.failure:
        raise reply.failure.error()
    return msgspec.json.decode(reply.answer, type=kind)
