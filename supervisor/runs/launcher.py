"""The first process in a run's pane: starts the agent once, and records how it ended.

tmux cannot do this alone. Its commands are too short for a prompt, its panes get the server's
environment, and it sometimes loses both the exit status and the last output.

There is one for each run, for as long as that lasts. So it is loaded outside its package, and uses
only what is built into Python: `os`, `json` or `ctypes` would each add to its 3 MB and its start.
"""

import _signal as signal  # pyright: ignore[reportMissingImports]
import errno
import marshal
import posix
import select
import sys
import termios
import time

ORDERS = "launch.orders"
LAUNCHED = "launched"
STOPPING = "stopping"

_PR_SET_CHILD_SUBREAPER = 36
# Output that ends in the middle of an escape sequence swallows the question.
_SECONDS_TO_ANSWER = 2
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_WAKE = [sys.executable, "-P", "-m", "heeler.supervisor.agents.hooks", "wake"]
_LONGEST_PAUSE = 60


class _Launcher:
    def __init__(self, state: str, run: str) -> None:
        self._state = state
        self._run = run
        self._folder = f"{state}/runs/{run}"
        self._agent: int | None = None
        self._hung_up = 0
        """When its terminal closed, in nanoseconds."""
        self._misses = 0

    def run(self) -> None:
        try:
            posix.close(_create(f"{self._folder}/{LAUNCHED}", posix.O_EXCL))
        except FileExistsError:
            return
        # Handlers, because an ignored signal would stay ignored in the agent.
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        try:
            self._start_agent()
        except Exception as error:
            print(f"Heeler could not start the agent: {(cause := _cause(error))}", flush=True)
            ending = f'"code": 127, "reason": {_quoted(f"could not start: {cause}")}'
        else:
            # A stop that came before the agent was there has found nothing to end.
            if self._is_stopping():
                self._pass_on(signal.SIGKILL)
            ending = f'"code": {self._exit_code()}'
        if not self._hung_up:
            signal.alarm(0)
            self._report_exit(ending, stopped=self._is_stopping())
        # Stay while the agent's children do, so that they can be found and ended.
        try:
            while True:
                posix.wait()
        except ChildProcessError:
            pass

    def _is_stopping(self) -> bool:
        return _exists(f"{self._folder}/{STOPPING}")

    def _start_agent(self) -> None:
        with open(file := f"{self._folder}/{ORDERS}", "rb") as opened:
            orders = marshal.load(opened)
        posix.unlink(file)
        if orders["adopts_orphans"]:
            _adopt_orphans()
        self._agent = _spawn(orders)
        if orders["keeps_supervisor"]:
            signal.signal(signal.SIGALRM, self._look_for_supervisor)
            signal.alarm(1)

    def _exit_code(self) -> int:
        """The orphans that end meanwhile are reaped too."""
        while True:
            pid, status = posix.wait()
            if pid == self._agent:
                self._agent, code = None, posix.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code

    def _on_signal(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self._hang_up()
        # The terminal sends the other two to the agent itself.
        if number in (signal.SIGTERM, signal.SIGHUP):
            self._pass_on(number)

    def _pass_on(self, number: int) -> None:
        try:
            if self._agent:
                posix.kill(self._agent, number)
        except ProcessLookupError:
            pass

    def _hang_up(self) -> None:
        if not self._hung_up:
            self._hung_up = time.time_ns()
            signal.alarm(0)
            signal.signal(signal.SIGALRM, lambda *_: self._report_hang_up())
            self._report_hang_up()

    def _report_hang_up(self) -> None:
        """Until there is room for that: while this process lives, nothing else would show it."""
        # Whoever ended tmux may be ending Heeler too, so this does not start a supervisor.
        if self._post('{"signal": "hangup"}', self._hung_up):
            self._ring()
        elif _exists(self._folder):
            signal.alarm(1)

    def _report_exit(self, ending: str, *, stopped: bool) -> None:
        try:
            _ask_for_status()
            all_read = _hears_status(_SECONDS_TO_ANSWER)
        except (OSError, termios.error):
            self._hang_up()
            return
        said = f'{{"signal": "exit", {ending}, "stopped": {str(stopped).lower()}}}'
        if self._post(said, time.time_ns(), needed=not stopped) and not self._ring():
            self._revive()
        try:
            # tmux may be frozen, and would drop the unread output of a pane that has ended.
            if not (all_read or stopped):
                _hears_status(None)
        except OSError:
            pass

    def _post(self, said: str, at: int, *, needed: bool = False) -> bool:
        """As `spool.post` does. What is `needed` waits for room, which a stop must not do."""
        spool, name = f"{self._state}/spool", f"{self._run}.{at:020}.{posix.getpid()}"
        # Whoever removes the whole state folder does not want it back.
        while _exists(self._folder) or _exists(f"{self._state}/heeler.db"):
            try:
                _make_folder(spool)
                with open(_create(f"{spool}/.{name}", posix.O_TRUNC), "wb") as draft:
                    draft.write(said.encode(errors="replace"))
                    draft.flush()
                    if needed:
                        posix.fsync(draft.fileno())
                posix.rename(f"{spool}/.{name}", f"{spool}/{name}.json")
                return True
            except OSError as error:
                if error.errno not in _NO_ROOM:
                    raise
                if not needed:
                    break
                time.sleep(0.5)
        return False

    def _ring(self, sound: bytes = b"\n") -> bool:
        """Whether a supervisor listens. With a sound, it reads the spool now."""
        try:
            flags = posix.O_WRONLY | posix.O_NONBLOCK
            with open(posix.open(f"{self._state}/bell", flags), "wb", buffering=0) as bell:
                bell.write(sound)
        except OSError:
            return False
        return True

    def _revive(self) -> None:
        if _exists(self._folder) and not _exists(f"{self._state}/shut-down"):
            quiet = [(posix.POSIX_SPAWN_OPEN, n, "/dev/null", posix.O_RDWR, 0) for n in range(3)]
            posix.posix_spawn(_WAKE[0], _WAKE, posix.environ, file_actions=quiet)

    def _look_for_supervisor(self, _number: int, _frame: object) -> None:
        """One miss may be a restart. A supervisor that cannot start is tried less and less."""
        if self._hung_up:
            return
        self._misses = 0 if self._ring(b"") else self._misses + 1
        signal.alarm(min(max(1, self._misses), _LONGEST_PAUSE))
        if self._misses > 1:
            self._revive()


def _spawn(orders: dict) -> int:
    environment, command = orders["environment"], orders["command"]
    environment.setdefault(b"TERM", terminal_type(orders["terminfo"]).encode())
    if posix.isatty(0):
        environment[b"GPG_TTY"] = posix.ttyname(0).encode()
    files = {0: posix.open(orders["stdin"], posix.O_RDONLY)} if orders["stdin"] else {}
    try:
        folder, mark, number = orders["mark"]
        _make_folder(folder)
        files[number] = posix.open(mark, posix.O_RDONLY | posix.O_CREAT, 0o600)
    except OSError:
        pass  # A full disk must not stop a command that would free some room.
    actions = [(posix.POSIX_SPAWN_DUP2, opened, number) for number, opened in files.items()]
    here = posix.getcwd()
    posix.chdir(orders["cwd"])
    try:
        program = _find(command[0], environment.get(b"PATH", b"/bin:/usr/bin"))
        usual = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these.
        return posix.posix_spawn(
            program, command, environment, file_actions=actions, setsigdef=usual
        )
    finally:
        posix.chdir(here)


def _find(program: bytes, path: bytes) -> str:
    places = [b"%b/%b" % (folder or b".", program) for folder in path.split(b":")]
    for place in () if b"/" in program else places:
        if posix.access(place, posix.X_OK) and not _exists(place + b"/"):
            return place.decode(sys.getfilesystemencoding(), "surrogateescape")
    name = program.decode(sys.getfilesystemencoding(), "surrogateescape")
    if "/" not in name:
        raise FileNotFoundError(errno.ENOENT, posix.strerror(errno.ENOENT), name)
    return name


def _exists(path: str | bytes) -> bool:
    return posix.access(path, posix.F_OK)


def _create(path: str, flags: int) -> int:
    return posix.open(path, posix.O_WRONLY | posix.O_CREAT | flags, 0o600)


def _make_folder(path: str) -> None:
    try:
        posix.mkdir(path, 0o700)
    except FileExistsError:
        return


def _quoted(text: str) -> str:
    """As a JSON string."""
    escapes = {code: f"\\u{code:04x}" for code in (*range(32), *b'"\\')}
    return f'"{text.translate(escapes)}"'


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return f"{type(error).__name__}: {error}"
    hints = {
        errno.E2BIG: " (an argument or a variable is too large for this system)",
        errno.ENOEXEC: " (a script needs a #! line)",
    }
    return f"{error}{hints.get(error.errno or 0, '')}"


def terminal_type(folders: list[str]) -> str:
    """tmux's own, unless the system's programs cannot look it up, as on macOS before Sonoma."""
    own = posix.environ[b"TERM"].decode()
    for name in (own, "screen-256color"):
        # macOS names a letter's folder by its code.
        files = (f"{name[0]}/{name}", f"{ord(name[0]):x}/{name}")
        if any(_exists(f"{folder}/{file}") for folder in folders for file in files):
            return name
    return own


def _adopt_orphans() -> None:
    """Become the parent of any descendant that detaches itself. Only Linux can."""
    import _ctypes

    function = type("Function", (_ctypes.CFuncPtr,), {"_flags_": _ctypes.FUNCFLAG_CDECL})
    function(_ctypes.dlsym(_ctypes.dlopen(None), "prctl"))(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # pyright: ignore


def _ask_for_status() -> None:
    """Ask the terminal for its status. It answers only after all earlier output."""
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    posix.tcsetpgrp(0, posix.getpgrp())
    *_, local, _, _, special = mode = termios.tcgetattr(0)
    mode[3] = local & ~(termios.ECHO | termios.ICANON)
    special[termios.VMIN], special[termios.VTIME] = 1, 0
    termios.tcsetattr(0, termios.TCSAFLUSH, mode)
    posix.set_blocking(1, True)
    posix.write(1, b"\x1b[5n")


def _hears_status(seconds: float | None) -> bool:
    """With no limit, the supervisor ends the wait, once it has reached tmux itself."""
    heard = b""
    while b"\x1b[0n" not in heard:
        if not select.select([0], [], [], seconds)[0]:
            return False
        if not (data := posix.read(0, 1024)):
            raise OSError("the terminal is gone")
        heard += data
    return True


def main(state: str, run: str) -> None:
    _Launcher(state, run).run()
    # The run's end waits for this process, and Python takes a while to tidy up.
    posix._exit(0)


if __name__ == "__main__":
    # Heeler 0.1.0's supervisor starts it so, until a command replaces that after an upgrade.
    posix.execv(_WAKE[0], [*_WAKE[:3], "heeler.supervisor.runs.launcher_input", *sys.argv[1:]])
