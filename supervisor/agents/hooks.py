"""The pane's side of Heeler: the hook's command, and the rare jobs for which that starts Python.

Signals and events need no supervisor, and this imports little.
"""

import errno
import fcntl
import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from ...recovery import contacts, spool
from ...recovery.errors import HeelerError
from ...recovery.files import make_folder, write_whole
from ...recovery.home import Home
from .. import startup

IN_SANDBOX = "HEELER_IN_SANDBOX"
"""The variable that tells an agent's script that Heeler's sandbox is round it."""

_SCRIPT = str(Path(__file__).with_name("hook.sh"))


def script(agent: str, *arguments: str) -> list[str]:
    return ["/bin/sh", _SCRIPT, sys.executable, agent, *arguments]


def command(agent: str, *arguments: str) -> str:
    """For any shell. `exec` makes the agent the hook's parent.

    An upgrade of Python moves the script, and the agent's `hook.py` then finds it.
    """
    by_module = [*startup.python_module(f"supervisor.agents.{agent}.hook"), *arguments]
    direct = f"test -r {shlex.quote(_SCRIPT)} && exec {shlex.join(script(agent, *arguments))}"
    return f"{direct}; exec {shlex.join(by_module)}"


class Hook:
    """For an agent's hook that is written in Python, and speaks in signals.

    With no run, it speaks for a conversation that the user started.
    """

    def __init__(self, run: str | None, conversation: str) -> None:
        self._home = Home.locate()
        self._run = run
        self._conversation = conversation
        # In a pane, this is the run's agent, which has hooks of its own, or one that it started.
        self._foreign = not run and "HEELER_RUN" in os.environ

    def arrive(self, agent: str, pid: int, transcript: str | None, channel: dict[str, str]) -> None:
        """The conversation is open in this process, and past the start-up dialogs."""
        contact = (agent, self._conversation, pid, self._run, transcript, channel)
        if not self._foreign:
            contacts.write(self._home, contacts.Contact(*contact))
        self.signal("ready", transcript=transcript)

    def signal(self, name: str, *, at: float | None = None, **fields: object) -> None:
        """One of `model.signals`, by its name in lower case. `at` is its time, if not now."""
        signal = {"signal": name, "conversation": self._conversation}
        if self._run:
            report(self._home, self._run, signal | fields, at)
        elif not self._foreign and (self._home.artifacts / self._conversation).is_dir():
            # What the user and their own agent say to each other is not Heeler's to keep.
            kept = {key: fields[key] for key in fields.keys() & {"outcome"}}
            report(self._home, self._conversation, signal | kept, at)


def report(home: Home, run: str, signal: Mapping[str, object], at: float | None = None) -> None:
    """Leave a signal, and see that there is a supervisor to read it."""
    spool.post(home, run, signal, at)
    wake(home)


def wake(home: Home) -> None:
    """Have the spool read now, by a new supervisor if need be, unless Heeler was shut down."""
    if connection := startup.connect(home):
        connection.close()  # One that sends nothing means just that.
        if not spool.bell(home).exists():
            _ask_for_catalog(home, "")  # Any call replaces a supervisor that is too old to hear.
    elif not home.shutdown_marker.exists() and (connection := startup.start(home)):
        connection.close()


def catalog(home: Home, conversation: str) -> tuple[str, int]:
    """The text that reminds a parent of its subagents, and how many of them are open."""
    has_delegated = (home.artifacts / conversation).is_dir()
    return _ask_for_catalog(home, conversation) if has_delegated else ("", 0)


def _ask_for_catalog(home: Home, conversation: str) -> tuple[str, int]:
    from ..api.client import Client
    from ..api.tools import Catalog

    with suppress(HeelerError):
        answer = next(Client(home).stream(Catalog(conversation=conversation), resuming=True))
        return answer.text, answer.open
    return "", 0


def _print_catalog(home: Home, conversation: str) -> None:
    """As the answer to a `SessionStart` hook, which Claude Code and Codex read alike."""
    if text := catalog(home, conversation)[0]:
        context = {"hookEventName": "SessionStart", "additionalContext": text}
        print(json.dumps({"hookSpecificOutput": context}))


def _keep(home: Home, file: Path) -> None:
    """Write an event that found the disk full, once there is room. Only a run waits for that."""
    data, at = sys.stdin.buffer.read(), time.time()
    done, working = os.pipe()

    def write() -> None:
        # Those that wait take turns, and so keep their order.
        fcntl.flock(folder := os.open(file.parent, os.O_RDONLY), fcntl.LOCK_EX)
        while file.parent.is_dir():
            try:
                write_whole(file, data, at=at)
                break
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                time.sleep(0.5)
        os.close(folder)
        if file.parent == home.spool and spool.run_of(file) != spool.NO_RUN:
            wake(home)

    _detached(write)
    os.close(working)
    if spool.run_of(file) != spool.NO_RUN:
        os.read(done, 1)


def _detached(work: Callable[[], None]) -> None:
    """It outlives a hook that the agent has given up on."""
    if os.fork():
        return
    try:
        os.setsid()
        if not os.fork():
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            work()
    finally:
        os._exit(0)


def _main(home: Home, job: str, argument: str = "") -> None:
    match job:
        case "folder":
            with suppress(OSError):
                make_folder(home.spool)
            print(home.state)
        case "keep":
            _keep(home, Path(argument))
        case "catalog":
            _print_catalog(home, argument)
        case _:
            wake(home)


if __name__ == "__main__":
    _main(Home.locate(), *sys.argv[1:])
