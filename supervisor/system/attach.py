"""Hands the terminal to a run's real tmux window until the person comes back."""

import os
import secrets
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from ..model.hosts import HostSilent

if TYPE_CHECKING:
    from .ssh import Ssh

SESSION = "heeler"
TAG_OPTION = "@heeler_tag"
ALIVE = "#{&&:#{pane_pid},#{==:#{pane_dead},0}}"
"""A format that says whether a pane takes input. Pasting into a dead one crashes tmux 3.3a."""
# Leaves the other screen, shows the cursor, and ends reports of the mouse, focus, pastes and keys.
_AS_BEFORE_TMUX = (
    b"\x1b[r\x1b[m\x1b[?1049l\x1b[?25h\x1b[?1;1000;1002;1003;1004;1006;2004l\x1b>\x1b[>4m"
)


def attach(socket: Path, window: str) -> int:
    """Block until the person presses ctrl+] or the run ends. Returns tmux's exit status."""
    from . import tmux_versions  # It brings psutil, which the cockpit's start can do without.

    environment = {name: value for name, value in os.environ.items() if name != "TMUX"}
    tmux_versions.check_answers(socket)
    found = tmux_versions.mismatch(socket)
    command = [(found and found.program) or "tmux", *_arguments(str(socket), window)]
    status = subprocess.run(command, env=environment, check=False).returncode
    if status and found and not found.program:
        raise found.error
    return status


def attach_over(route: "Ssh", socket: str, window: str) -> int:
    """The same for a window on a host. It also ends when the link does."""
    from .ssh import FAILED, environment

    command = route.command("tmux", *_arguments(socket, window), terminal=True)
    status = subprocess.run(command, env=environment(os.environ), check=False).returncode
    if status == FAILED:
        os.write(1, _AS_BEFORE_TMUX)
        raise HostSilent(route.name, "the connection closed.", "Its run goes on there.")
    return status


def _arguments(socket: str, window: str) -> list[str]:
    # A session of its own, holding that one window: other clients keep their view, and the
    # session ends with the window instead of moving on to some other agent.
    view = f"view-{secrets.token_hex(4)}"
    commands = [
        ["new-session", "-s", view],
        ["set-option", "-t", view, "destroy-unattached", "on"],
        ["link-window", "-k", "-s", f"{SESSION}:{window}", "-t", f"{view}:0"],
        # The cockpit pins a window to its tile's size, which would hold against this terminal.
        ["set-option", "-wu", "-t", f"{view}:0", "window-size"],
    ]
    words = [word for command in commands for word in (*command, ";")][:-1]
    return ["-u", "-N", "-S", socket, *words]
