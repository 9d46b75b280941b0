"""One ssh connection to a host's bridge, and the calls on it. What comes back is not trusted."""

import asyncio
import itertools
import os
import shlex
import signal
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from typing import Any

import msgspec
from msgspec import Raw, json

from ...recovery.errors import Exit, HeelerError
from .. import peers, text
from ..api import bridge
from ..api.declaration import Answer, Operation
from ..api.wire import RESTARTING, Failure
from ..model.hosts import HostSilent
from ..system import ssh
from ..version import VERSION

_LONGEST_BANNER, _LONGEST_MESSAGE = 2**20, 4000
_NOT_FOUND = (126, 127)
_UNDECODABLE = (ValueError, RecursionError, msgspec.DecodeError)
_FIND_AND_START = (
    f"for each in {ssh.PROGRAMS}; do "
    'command -v "$each" >/dev/null && exec "$each" bridge; done; exit 127'
)


class Link(asyncio.SubprocessProtocol):
    def __init__(self, route: ssh.Ssh, program: str | None) -> None:
        self.route, self.program = route, program
        self.version = ""
        self.lost: HostSilent | None = None
        self.on_lost: Callable[[], object] = lambda: None
        self.silence = 0.0
        self._transport: asyncio.SubprocessTransport | None = None
        self._lines, self._said = bridge.Lines(), b""
        self._banner = self._unread = 0
        self._settled, self._exited = asyncio.Event(), asyncio.Event()
        self._ids = itertools.count(1)
        self._calls: dict[int, asyncio.Queue[bridge.Told | None]] = {}
        self._install = f"Run `heeler hosts install {route.name}`."

    async def open(self, environment: Mapping[str, str], *, shared: bool = True) -> None:
        """Until the bridge has greeted. ssh ends with its input, and so with this process."""
        script = f"exec {_word(self.program)} bridge" if self.program else _FIND_AND_START
        try:
            self._transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                *(self.route.master(script) if shared else self.route.script(script)),
                cwd="/",
                env=ssh.environment(environment),
                start_new_session=True,
            )
        except OSError as error:
            cause = f"{error.strerror}: {error.filename}."
            raise HostSilent(self.route.name, cause, "Hosts need OpenSSH's `ssh`.") from None
        self._tick()
        await self._settled.wait()
        if self.lost:
            raise self.lost

    @property
    def is_busy(self) -> bool:
        return bool(self._calls)

    def close(self) -> None:
        """Whatever else shares the connection may finish, and then ssh ends by itself."""
        self._end(HostSilent(self.route.name, "the connection was closed."))
        if self._transport and (pipe := self._transport.get_pipe_transport(0)):
            pipe.close()

    async def finish(self) -> None:
        """For a process that is about to end, and has shared the connection with none."""
        self.drop("the connection was closed.")
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                if self._transport:
                    await self._exited.wait()
        self.connection_lost(None)

    def drop(self, cause: str, advice: str | None = None) -> None:
        if self._transport and self._transport.get_returncode() is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._transport.get_pid(), signal.SIGTERM)
                os.killpg(self._transport.get_pid(), signal.SIGCONT)
        self._end(HostSilent(self.route.name, cause, advice))

    def _end(self, error: HostSilent) -> None:
        if not self.lost:
            self.lost = error
            self._settled.set()
            for answers in self._calls.values():
                answers.put_nowait(None)
            self.on_lost()

    async def call(self, operation: Operation[Answer]) -> Answer:
        async with aclosing(self.stream(operation, streams=False)) as answers:
            return await anext(answers)

    async def stream(
        self, operation: Operation[Answer], *, streams: bool = True
    ) -> AsyncGenerator[Answer, None]:
        """Each answer as it comes. It ends only by raising."""
        number, is_open = next(self._ids), True
        answers = self._calls[number] = asyncio.Queue()
        try:
            self._send(bridge.Ask(number, operation.command, _arguments(operation), streams))
            while (answers.qsize() or not self.lost) and (told := await answers.get()):
                self._unread -= _weight(told)
                is_open = streams and not told.failure
                yield self._answer(told, operation)
            assert self.lost
            raise HostSilent(self.route.name, self.lost.cause, self.lost.next)
        finally:
            del self._calls[number]
            while answers.qsize():
                self._unread -= _weight(answers.get_nowait())
            if is_open:
                self._send(bridge.Ask(number))

    def _answer(self, told: bridge.Told, operation: Operation[Answer]) -> Answer:
        if told.failure:
            raise self._error(told.failure)
        try:
            return json.decode(told.answer, type=operation.answer_type())
        except _UNDECODABLE as error:
            cause = f"its answer to `{operation.command}` is not valid ({_short(str(error))})."
            raise HostSilent(self.route.name, cause, self._install) from None

    def _error(self, failure: Failure) -> HeelerError:
        name, message = self.route.name, _short(failure.message)
        advice = failure.next and _short(failure.next)
        if failure.code == "supervisor_silent":
            self.drop(message, advice and f"On that host: {advice}")
        if failure.code in ("supervisor_silent", "disconnected", RESTARTING):
            return HostSilent(name, message)
        if failure.code in ("unknown_operation", "bad_request"):
            versions = f"The host `{name}` has Heeler {self.version}, and this is {VERSION}."
            return HeelerError("host_outdated", f"{versions} {message}", self._install)
        error = HeelerError(text.slug(failure.code), message, advice)
        error.exit = failure.exit or Exit.FAILED
        return error

    def _send(self, ask: bridge.Ask) -> None:
        self._write(json.encode(ask) + b"\n")

    def _write(self, data: bytes) -> None:
        pipe: Any = self._transport and self._transport.get_pipe_transport(0)
        if pipe and not (self.lost or pipe.is_closing()):
            pipe.write(data)

    def _tick(self) -> None:
        """Silence is counted in ticks, so that a laptop that slept blames no host."""
        if self.silence >= (peers.SILENT_SECONDS if self.version else ssh.CONNECT_SECONDS):
            self.drop(f"it has not answered for {self.silence:.0f} s.")
        if not self.lost:
            self._write(bridge.BEAT)
            self.silence += bridge.BEAT_SECONDS
            asyncio.get_running_loop().call_later(bridge.BEAT_SECONDS, self._tick)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._said = (self._said + data)[-_LONGEST_MESSAGE:]
            return
        if self.lost:
            return
        if self.version:
            self.silence = 0
        else:
            self._banner += len(data)
        with suppress(*_UNDECODABLE):
            for line in self._lines.add(data):
                self._hear(line)
            held = len(self._lines.unfinished) + self._unread
            if held <= bridge.LONGEST_FRAME and self._banner <= _LONGEST_BANNER:
                return
        self.drop("it sent too much, or what Heeler cannot read.", self._install)

    def _hear(self, line: bytes) -> None:
        if self.version and line.startswith(b"{"):
            told = json.decode(line, type=bridge.Told)
            if answers := self._calls.get(told.id):
                self._unread += _weight(told)
                answers.put_nowait(told)
        elif not self.version and line.startswith(bridge.GREETING):
            greeting = json.decode(line.removeprefix(bridge.GREETING), type=bridge.Greeting)
            self.version, self.silence = text.one_line(greeting.version[:40]) or "?", 0
            if not {*greeting.protocols} & {*bridge.PROTOCOLS}:
                self.drop(f"its Heeler {self.version} cannot work with {VERSION}.", self._install)
            self._settled.set()

    def process_exited(self) -> None:
        self._exited.set()
        # Its last words may still be on their way, but a ProxyCommand may hold the pipe for ever.
        asyncio.get_running_loop().call_later(0.2, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        code = self._transport and self._transport.get_returncode()
        cause, advice = self.route.diagnosis(self._said)
        if not self.version and code in _NOT_FOUND and self.program:
            cause, advice = f"it has no program `{self.program}`.", "Mend `program` for that host."
        elif not self.version and code in _NOT_FOUND:
            cause, advice = "Heeler is not installed there.", self._install
        elif not self.version and b"no command `bridge`" in self._said:
            cause, advice = "its Heeler is too old to be a host.", self._install
        elif not self.version and code in range(ssh.FAILED):
            said = f" {cause}" * bool(self._said.strip())
            cause = f"ssh works, but `{self.program or 'heeler'}` exited {code} there.{said}"
            advice = "Mend `program` for that host." if self.program else self._install
        self._end(HostSilent(self.route.name, cause, advice))
        if self._transport:
            self._transport.close()


def _word(program: str) -> str:
    rest = program.removeprefix("~/")
    return f"{'~/' * (rest != program)}{shlex.quote(rest)}"


def _arguments(operation: Operation[Any]) -> Raw:
    """Without those at their defaults, so that an older host refuses only what it cannot do."""
    given = {
        field.encode_name: value
        for field in msgspec.structs.fields(operation)
        if (value := getattr(operation, field.name)) != field.default
    }
    return Raw(json.encode(given))


def _weight(told: bridge.Told | None) -> int:
    """Roughly the memory that it holds until it is read."""
    return 1000 + len(json.encode(told.failure) if told.failure else told.answer) if told else 0


def _short(said: str) -> str:
    return text.plain(said[:_LONGEST_MESSAGE])
