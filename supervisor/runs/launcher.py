"""The first process in a run's pane: starts the agent once, and records how it ended.

tmux cannot do this alone. Its commands are too short for a prompt, its panes get the server's
environment, and it sometimes loses both the exit status and the last output.
"""

import errno
import json
import os
import select
import signal
import subprocess
import sys
import termios
import tty
from contextlib import suppress
from pathlib import Path
from types import FrameType

from ...recovery import marks
from ...recovery.errors import ran_out
from ...recovery.home import Home
from ..agents.hooks import report
from ..environments import TAG_VARIABLE, Environment

ORDERS = "launch.json"
LAUNCHED = "launched"
STOPPING = "stopping"

_PR_SET_CHILD_SUBREAPER = 36
# Output that ends in the middle of an escape sequence swallows the question.
_SECONDS_TO_ANSWER = 2
_TERMINFO = ("/etc/terminfo", "/lib/terminfo", "/usr/lib/terminfo", "/usr/share/terminfo")


class _Launcher:
    def __init__(self, home: Home, run: str) -> None:
        self._home = home
        self._run = run
        self._folder = home.run_folder(run)
        self._agent: subprocess.Popen[bytes] | None = None
        self._hung_up = False

    def run(self) -> None:
        try:
            (self._folder / LAUNCHED).touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            return
        _adopt_orphans()
        # Handlers, because an ignored signal would stay ignored in the agent.
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        try:
            agent = self._agent = self._start_agent(self._folder / ORDERS)
        except Exception as error:
            print(f"Heeler could not start the agent: {(cause := _cause(error))}", flush=True)
            ending = {"code": 127, "reason": f"could not start: {cause}"}
        else:
            # A stop that came before the agent was there has found nothing to end.
            if (self._folder / STOPPING).exists():
                os.kill(agent.pid, signal.SIGKILL)
            ending = {"code": _exit_code(agent)}
        stopped = (self._folder / STOPPING).exists()
        if not self._hung_up:
            try:
                _ask_for_status()
                all_read = _hears_status(_SECONDS_TO_ANSWER)
            except (OSError, termios.error):
                self._hang_up()
            else:
                self._report({"signal": "exit", **ending, "stopped": stopped}, needed=not stopped)
                # tmux may be frozen, and would drop the unread output of a pane that has ended.
                if not (all_read or stopped):
                    with suppress(OSError):
                        _hears_status(None)
        # Stay while the agent's children do, so that they can be found and ended.
        with suppress(ChildProcessError):
            while True:
                os.wait()

    def _start_agent(self, file: Path) -> subprocess.Popen[bytes]:
        orders = json.loads(file.read_bytes())
        file.unlink()
        environment = {"TERM": terminal_type(orders["environment"]), **orders["environment"]}
        with suppress(OSError):
            environment["GPG_TTY"] = os.ttyname(0)
        return subprocess.Popen(
            orders["command"],
            cwd=orders["cwd"],
            env=environment,
            stdin=orders["stdin"] and os.open(orders["stdin"], os.O_RDONLY),
            pass_fds=marks.opened(self._home, environment, TAG_VARIABLE),
        )

    def _on_signal(self, number: int, _frame: FrameType | None) -> None:
        if number == signal.SIGHUP:
            self._hang_up()
        # The terminal sends the other two to the agent itself.
        if number in (signal.SIGTERM, signal.SIGHUP) and self._agent:
            with suppress(ProcessLookupError):
                if self._agent.returncode is None:
                    os.kill(self._agent.pid, number)

    def _hang_up(self) -> None:
        if not self._hung_up:
            self._hung_up = True
            # Whoever ended tmux may be ending Heeler too, so this does not start a supervisor.
            self._report({"signal": "hangup"}, revive=False)

    def _report(
        self, what: dict[str, object], *, revive: bool = True, needed: bool = False
    ) -> None:
        """What is `needed` waits for room on the disk. A stop must not be held up so."""
        try:
            # Whoever removes the whole state folder does not want it back.
            if self._folder.is_dir() or self._home.database.exists():
                report(self._home, self._run, what, revive=revive, patient=needed)
        except OSError as error:
            if not ran_out(error):
                raise


def _exit_code(agent: subprocess.Popen[bytes]) -> int:
    """The orphans that end meanwhile are reaped too."""
    while True:
        pid, status = os.wait()
        if pid == agent.pid:
            agent.returncode = code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return f"{type(error).__name__}: {error}"
    hints = {
        errno.E2BIG: " (an argument or a variable is too large for this system)",
        errno.ENOEXEC: " (a script needs a #! line)",
    }
    return f"{error}{hints.get(error.errno or 0, '')}"


def terminal_type(environment: Environment) -> str:
    """tmux's own, unless the system's programs cannot look it up, as on macOS before Sonoma."""
    own = (environment.get("TERMINFO"), f"{environment.get('HOME')}/.terminfo")
    folders = [*filter(None, (*own, *environment.get("TERMINFO_DIRS", "").split(":"))), *_TERMINFO]
    for name in (os.environ["TERM"], "screen-256color"):
        # macOS names a letter's folder by its code.
        files = (f"{name[0]}/{name}", f"{ord(name[0]):x}/{name}")
        if any(os.access(f"{folder}/{file}", os.R_OK) for folder in folders for file in files):
            return name
    return os.environ["TERM"]


def _adopt_orphans() -> None:
    """Become the parent of any descendant that detaches itself."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _ask_for_status() -> None:
    """Ask the terminal for its status. It answers only after all earlier output."""
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(0, os.getpgrp())
    tty.setcbreak(0, termios.TCSAFLUSH)
    os.set_blocking(1, True)
    os.write(1, b"\x1b[5n")


def _hears_status(seconds: float | None) -> bool:
    """With no limit, the supervisor ends the wait, once it has reached tmux itself."""
    heard = b""
    while b"\x1b[0n" not in heard:
        if not select.select([0], [], [], seconds)[0]:
            return False
        if not (data := os.read(0, 1024)):
            raise OSError("the terminal is gone")
        heard += data
    return True


if __name__ == "__main__":
    _Launcher(Home.locate(), sys.argv[1]).run()
    # The run's end waits for this process, and Python takes a while to tidy up.
    os._exit(0)
