"""Notices that Heeler's tmux server is not the version that is installed, and finds it a client.

The server outlives an upgrade of tmux. A client of another version may then hang in control mode,
fail to attach, or say that the server has exited, and none of these names the cause.
"""

import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import HeelerError
from .. import peers
from ..model.runs import Process
from . import processes

_TIMEOUT = 5.0


class Unreachable(HeelerError):
    """The server and its panes are there, but no program at hand can talk to it."""


class TmuxSilent(HeelerError):
    """Nothing may be concluded about any pane."""

    def __init__(self, server: int | None = None) -> None:
        who, advice = "Heeler's tmux server", "`heeler doctor` shows whether it is back."
        if server:
            who += f" (pid {server})"
            advice = (
                f"`kill -CONT {server}` resumes it, and Heeler then goes on by itself. If it is "
                f"stuck, run `kill -KILL {server}`, which interrupts the agents, and then "
                "`heeler revive --all`."
            )
        super().__init__("tmux_silent", f"{who} does not answer.", advice)


class Mismatch(NamedTuple):
    server: Process
    running: str | None
    installed: str
    program: str | None
    """The server's own, while that can still be run."""
    answers: bool
    """Some client can give it plain commands."""

    @property
    def error(self) -> Unreachable:
        running = self.running or "another version"
        end = "heeler shutdown" if self.answers else f"kill {self.server.pid}"
        return Unreachable(
            "tmux_version",
            f"tmux {self.installed} is installed, but Heeler's server still runs {running}.",
            f"Run `{end}`, which interrupts the agents, and then `heeler revive --all`.",
        )


def silent(server_socket: Path) -> TmuxSilent:
    """The error for a server that does not answer. Finding its pid blocks."""
    found = listener(server_socket) or next(iter(peers.tmux_servers(server_socket)), None)
    return TmuxSilent(found.pid if found else None)


def check_answers(server_socket: Path) -> None:
    """Raises if there is a server and it is silent, for a caller that would then wait for ever."""
    try:
        _version("tmux", "-N", "-S", str(server_socket), "display-message", "-p", "#{version}")
    except subprocess.TimeoutExpired:
        raise silent(server_socket) from None


def mismatch(server_socket: Path) -> Mismatch | None:
    """None also when there is no server, or a silent one. It starts a few programs, and blocks."""
    if not (server := listener(server_socket)) or not shutil.which("tmux"):
        return None
    question = ("-N", "-S", str(server_socket), "display-message", "-p", "#{version}")
    with suppress(subprocess.TimeoutExpired):
        installed, answer = _version("tmux", "-V"), _version("tmux", *question)
        if not installed or answer == installed:
            return None
        program = processes.program(server.pid)
        own = program and _version(program, "-V")
        # A server that is on its way out answers nobody either.
        if not answer and (own == installed or listener(server_socket) != server):
            return None
        fits = bool(program and own and own == _version(program, *question))
        running = own if fits else answer
        return Mismatch(server, running, installed, program if fits else None, bool(running))
    return None


def _version(*command: str) -> str | None:
    with suppress(OSError):
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=False
        )
        if not done.returncode:
            # `-V` puts the name by which it was called first.
            return done.stdout.decode(errors="replace").strip().rpartition(" ")[2] or None
    return None


def listener(path: Path) -> Process | None:
    """The system says who listens, whatever language that speaks."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_TIMEOUT)
        connection.connect(str(path))
        return processes.identify(processes.peer_pid(connection))
    return None
