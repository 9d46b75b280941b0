"""What `heeler mcp` becomes: it carries an agent's lines to the tool server, and the answers back.

It lasts as long as its agent, which would not start it again. So it runs under `python -I -S`,
imports nothing of Heeler's, and parses no message. It keeps each line until it is told that the
line is done, and sends those that are left again on its next connection. `lines.py` describes
that exchange, which every later version must go on speaking.
"""

# The modules that wrap these would make the process a third larger.
import _socket
import posix
import select
import sys
import time

NEW, BEGUN, OPENING, DONE = b"new", b"begun", b"opening", b"done"
GREETING = b'{"relay":true,'
ADMITTED = b"{}"

_SILENT_TICKS, _TICK_SECONDS = 8, 1.0
_MOST_TRIES, _MOST_REFUSALS = 20, 3
_INPUT, _OUTPUT = 0, 1


class _Lines:
    """Cuts a stream into lines."""

    def __init__(self) -> None:
        self._begun: list[bytes] = []

    def add(self, data: bytes) -> list[bytes]:
        *ended, rest = data.split(b"\n")
        if ended:
            ended[0], self._begun = b"".join([*self._begun, ended[0]]), []
        self._begun.append(rest)
        return ended


class _Link:
    """A connection: to the supervisor until that has admitted it, and then to the tool server."""

    def __init__(self, connection: _socket.socket, first: bytes, *, admitted: bool) -> None:
        connection.setblocking(False)
        self.connection, self.admitted = connection, admitted
        self.unsent, self.lines, self.silence = bytearray(first), _Lines(), 0


class Relay:
    def __init__(self, address: str, version: str, integrated: bool, stand_in: list[str]) -> None:
        self._address, self._stand_in = address, stand_in
        self._greeting = GREETING + b'"version":"%s"}\n' % version.encode()
        environment = b"\0".join(b"%s=%s" % pair for pair in posix.environ.items())
        fields = (posix.urandom(16).hex(), str(int(integrated)), environment.hex())
        self._introduction = "\t".join(fields).encode() + b"\n"
        self._kept: dict[int, list[bytes]] = {}
        self._count = self._tries = self._refusals = 0
        self._input: _Lines | None = _Lines()
        self._output = bytearray()
        self._link: _Link | None = None

    def run(self) -> None:
        while self._input or self._link or self._output:
            if not self._waiting():
                self._tries = self._refusals = 0
            elif self._input and not self._link:
                self._connect()
            self._carry()

    def _waiting(self) -> bool:
        return any(note != OPENING for note, _ in self._kept.values())

    def _carry(self) -> None:
        link = self._link
        peer = link.connection.fileno() if link else -1
        reading = [_INPUT] * bool(self._input) + [peer] * bool(link)
        writing = [_OUTPUT] * bool(self._output) + [peer] * bool(link and link.unsent)
        expecting = self._waiting() or not self._input
        timeout = _TICK_SECONDS if expecting else None
        readable, writable, _ = select.select(reading, writing, [], timeout)
        if _OUTPUT in writable:
            # So much never blocks, and the pipe's mode is the agent's business.
            del self._output[: posix.write(_OUTPUT, self._output[: select.PIPE_BUF])]
        if link and peer in writable:
            self._send(link)
        if link and peer in readable:
            self._receive(link)
        if _INPUT in readable:
            self._read_input()
        if link and not (readable or writable):
            self._note_silence(link)

    def _read_input(self) -> None:
        assert self._input
        data = posix.read(_INPUT, 2**16)
        for line in filter(None, self._input.add(data or b"\n")):
            self._count += 1
            self._kept[self._count] = [NEW, b"%s\t%s" % (_folder().hex().encode(), line)]
            if self._link and self._link.admitted:
                self._link.unsent += self._framed(self._count)
        if not data:
            self._input = None
            if not self._link:
                self._connect()  # For a last line that had no end.
            elif self._link.admitted:
                self._link.unsent += b"\n"

    def _framed(self, key: int) -> bytes:
        return b"%d\t%s\t%s\n" % (key, *self._kept[key])

    def _all_kept(self) -> bytes:
        return b"".join(map(self._framed, self._kept))

    def _send(self, link: _Link) -> None:
        try:
            del link.unsent[: link.connection.send(link.unsent[: 2**16])]
        except BlockingIOError:
            pass
        except OSError:
            link.unsent.clear()  # What it said before it went is still to be read.

    def _receive(self, link: _Link) -> None:
        try:
            data = link.connection.recv(2**16)
        except OSError:
            data = b""
        link.silence = 0
        for line in link.lines.add(data):
            if link.admitted:
                self._obey(line)
            elif line.strip() == ADMITTED:
                link.admitted = True
                link.unsent += self._introduction + self._all_kept() + b"\n" * (not self._input)
            else:
                self._hang_up()
                self._refusals += 1
                self._ask_stand_in(line if self._refusals >= _MOST_REFUSALS else b"")
                return
        if not data:
            self._hang_up()

    def _obey(self, line: bytes) -> None:
        number, note, message = line.split(b"\t", 2)
        if note == DONE:
            if self._kept.pop(int(number), None):
                self._tries = self._refusals = 0
        elif int(number) in self._kept:
            self._kept[int(number)][0] = note
        if message:
            self._output += message + b"\n"

    def _note_silence(self, link: _Link) -> None:
        """Counted in waits, so that time for which this process was suspended is none."""
        link.silence += 1
        if not link.admitted and link.silence > 1:
            # It knows how long to wait for a supervisor, and what to say of a frozen one.
            self._ask_stand_in()
            if not (self._input and self._waiting()) or link.silence >= _SILENT_TICKS:
                self._hang_up()
        elif link.silence >= _SILENT_TICKS:
            # The server may be waking just now, and begin any of them.
            for kept in self._kept.values():
                kept[0] = BEGUN if kept[0] == NEW else kept[0]
            self._hang_up()

    def _hang_up(self) -> None:
        if self._link:
            self._link.connection.close()
        self._link = None

    def _connect(self) -> None:
        while self._waiting():
            self._tries += 1
            if self._tries > 2 * _MOST_TRIES:
                sys.exit("heeler: Its tools cannot be reached. Is Heeler still installed?")
            connection = _socket.socket(_socket.AF_UNIX)
            connection.setblocking(False)
            # A deleted socket in /tmp may have been replaced by another user's.
            if (
                self._tries <= _MOST_TRIES
                and not connection.connect_ex(self._address)
                and _is_own(self._address)
            ):
                self._link = _Link(connection, self._greeting, admitted=False)
                return
            connection.close()
            self._ask_stand_in(ADMITTED if self._tries > _MOST_TRIES else b"")

    def _ask_stand_in(self, refusal: bytes = b"") -> None:
        """It starts a supervisor, or else answers the lines. With a refusal, it only answers."""
        ours, theirs = _socket.socketpair()
        streams = [(posix.POSIX_SPAWN_DUP2, theirs.fileno(), each) for each in (_INPUT, _OUTPUT)]
        command, lines, status = self._stand_in, _Lines(), 1
        try:
            try:
                pid = posix.posix_spawn(command[0], command, posix.environ, file_actions=streams)
            finally:
                theirs.close()
            try:
                ours.sendall(refusal + b"\n" + self._all_kept() + b"\n")
                while data := ours.recv(2**16):
                    for line in lines.add(data):
                        self._obey(line)
            finally:
                status = posix.waitpid(pid, 0)[1]
        except OSError:
            pass
        ours.close()
        if status:
            time.sleep(_TICK_SECONDS)  # An upgrade may be replacing its files.


def _folder() -> bytes:
    try:
        return posix.getcwdb()
    except OSError:
        return b""


def _is_own(file: str) -> bool:
    try:
        return posix.stat(file).st_uid == posix.geteuid()
    except OSError:
        return False


def main() -> None:
    address, version, integrated, *stand_in = sys.argv[2:]
    try:  # noqa: SIM105 (contextlib is large)
        Relay(address, version, integrated == "integrated", stand_in).run()
    except (ConnectionError, KeyboardInterrupt):
        pass
