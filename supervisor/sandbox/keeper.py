"""Runs one command in a sandbox, and stays outside as its proxy and its door to Heeler.

    python -m heeler.supervisor.sandbox.keeper ORDERS COMMAND...

It ends as the command does. If it is killed, so is everything inside.
"""

import fcntl
import marshal
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...recovery.files import make_folder
from ...recovery.home import Home
from ..environments import TAG_VARIABLE
from . import connections, keeper_input, mounts, proxy
from .door import Door
from .inside import landlock_covers_sockets
from .keeper_input import Mount, Orders
from .logins import Loan

NOT_STARTED = 125

_ENDINGS = (signal.SIGTERM, signal.SIGHUP)
_INSIDE = (sys.executable, "-I", "-S", str(Path(__file__).with_name("inside.py")))


class _Started(NamedTuple):
    bubblewrap: subprocess.Popen[bytes]
    handed: list[int]
    """The command's pidfd, and then its listening sockets. Empty if it did not get that far."""


def _apart() -> None:
    """bubblewrap would end at once, and leave the command no time to tidy up."""
    os.setpgid(0, 0)
    for number in (*_ENDINGS, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)


def _start(wanted: Orders, words: list[str], for_inside: object) -> _Started:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            inside = (*_INSIDE, str(theirs.fileno()))
            process = subprocess.Popen(
                [wanted.program, *words, "--chdir", wanted.cwd, "--", *inside],
                env={TAG_VARIABLE: os.environ.get(TAG_VARIABLE, "")},
                cwd="/",
                pass_fds=[theirs.fileno()],
                preexec_fn=_apart,
            )
        with suppress(ConnectionError):
            ours.sendall(marshal.dumps(for_inside))  # pyright: ignore[reportArgumentType]
            ours.shutdown(socket.SHUT_WR)
            return _Started(process, socket.recv_fds(ours, 1, 250)[1])
    return _Started(process, [])


def _without_later_sockets(wanted: Orders, shown: list[Mount]) -> list[Mount]:
    """In the home folder. That needs bubblewrap 0.11, and no other mount below it."""
    if not (user := wanted.environment.get("HOME")):
        return shown
    user = os.path.realpath(user)
    words = mounts.arguments([Mount("veil", user, user)], ())
    trial = [wanted.program, *words, "/bin/sh", "-c", ":"]
    if subprocess.run(trial, env={}, input=b"", capture_output=True, check=False).returncode:
        return shown
    return mounts.veiled(shown, user, wanted.changing)


def _keep(home: Home, wanted: Orders, command: list[str], folder: Path) -> int:
    door = None if wanted.run is None else Door(home, wanted.run, folder, signals=wanted.signals)
    temporary = Mount("write", "/tmp", str(make_folder(folder / "tmp")))
    shown = [temporary, *wanted.mounts, *(door.mounts() if door else ())]
    covered = landlock_covers_sockets()
    shown = shown if covered else _without_later_sockets(wanted, shown)
    named = (each.target for each in wanted.mounts if each.kind in ("read", "write"))
    sockets = [*mounts.only_sockets(named), *([str(home.sockets)] if door else [])]
    environment = {**wanted.environment, **proxy.variables(wanted.domains)}
    environment |= {name: os.environ[name] for name in os.environ.keys() & {"TERM", TAG_VARIABLE}}
    ports = proxy.local_ports(wanted.domains)
    while True:
        hidden = set[str]() if covered else mounts.bound_sockets()
        words = mounts.arguments(shown, hidden)
        bubblewrap, handed = _start(wanted, words, (command, environment, ports, sockets))
        if handed:
            break
        bubblewrap.wait()
        # A socket that has gone meanwhile cannot be mounted over.
        if hidden == {*mounts.only_sockets(hidden)}:
            _say("The sandbox could not start, so nothing was run. `heeler doctor` checks it.")
            return NOT_STARTED
    process, *listeners = handed

    def pass_on(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(process, number)

    for number in _ENDINGS:
        signal.signal(number, pass_on)
    network = proxy.Proxy(wanted.domains, wanted.proxies)
    answers = (*(partial(proxy.forward, port) for port in ports), network.answer)
    for listener, answer in zip(listeners, answers, strict=True):
        connections.serve(socket.socket(fileno=listener), answer)
    if door:
        door.open()
    code = bubblewrap.wait()
    if door:
        with suppress(OSError):
            door.pass_signals()
    for domain in [*network.denied]:
        _say(proxy.refusal(domain))
    return code if code >= 0 else 128 - code


def _say(line: str) -> None:
    # The terminal is the command's, and would stop a writer in the background.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
    with suppress(OSError):
        print(line, file=sys.stderr, flush=True)


def _main(file: str, *command: str) -> int:
    home, wanted = Home.locate(), keeper_input.take(Path(file))
    name = wanted.run if wanted.run and wanted.signals else os.urandom(8).hex()
    folder = make_folder(home.live_sandboxes / name)
    # What is not locked was left by a keeper that was killed.
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)
    loans = [*map(Loan, wanted.logins)]
    try:
        for loan in loans:
            loan.exchange()
            connections.in_background(loan.keep_up)
        return _keep(home, wanted, [*command], folder)
    finally:
        for loan in loans:
            loan.end()
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    # Its threads wait for connections for ever.
    os._exit(_main(*sys.argv[1:]))
