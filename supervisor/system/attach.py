"""Hands the terminal to a run's real tmux window until the person comes back."""

import os
import secrets
import subprocess
from pathlib import Path

SESSION = "heeler"
TAG_OPTION = "@heeler_tag"
ALIVE = "#{&&:#{pane_pid},#{==:#{pane_dead},0}}"
"""A format that says whether a pane takes input. Pasting into a dead one crashes tmux 3.3a."""


def attach(socket: Path, window: str) -> int:
    """Block until the person presses ctrl+] or the run ends. Returns tmux's exit status."""
    from . import tmux_versions  # It brings psutil, which the cockpit's start can do without.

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
    arguments = [word for command in commands for word in (*command, ";")][:-1]
    environment = {name: value for name, value in os.environ.items() if name != "TMUX"}
    tmux_versions.check_answers(socket)
    found = tmux_versions.mismatch(socket)
    tmux = [(found and found.program) or "tmux", "-u", "-N", "-S", str(socket)]
    status = subprocess.run([*tmux, *arguments], env=environment, check=False).returncode
    if status and found and not found.program:
        raise found.error
    return status
