"""A real terminal for a test to type into and read: a pane of a tmux server of its own."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from support.heeler import PROGRAM, alive
from support.waiting import until

_PATIENCE = 60
_LOOK_ANYWAY = 0.5
_STAND_ASIDE = """
import fcntl, os, signal, termios
signal.signal(signal.SIGHUP, signal.SIG_IGN)
fcntl.ioctl(0, termios.TIOCNOTTY)
os.execv("/bin/sleep", ["sleep", "3600"])
"""
_CONFIGURATION = """
set -s escape-time 0
set -s extended-keys on
set -g status off
set -g remain-on-exit on
set -g remain-on-exit-format ""
set -g default-terminal tmux-256color
"""


class Terminal:
    """Use it in a `with`, which ends the program and the server."""

    def __init__(self, command, *, cwd, env, size=(120, 40)):
        # Not under tmp_path, which is too long for a socket.
        self._folder = Path(tempfile.mkdtemp(prefix="terminal-", dir="/tmp"))
        self._env = {name: value for name, value in env.items() if name != "TMUX"}
        self._env |= {"LANG": "C.UTF-8", "COLORTERM": "truecolor"}
        self.socket = self._folder / "tmux.sock"
        configuration = self._folder / "tmux.conf"
        configuration.write_text(_CONFIGURATION)
        self._output = self._folder / "output"
        self._output.touch()
        pids = self.tmux(
            *("-f", configuration, "new-session", "-d", "-x", size[0], "-y", size[1]),
            *("-P", "-F", "#{pid} #{pane_pid}", "env", *command),
            *(";", "pipe-pane", f"exec cat >> {self._output}"),
            cwd=cwd,
        )
        self._server, self.process = (psutil.Process(int(pid)) for pid in pids.split())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        try:
            self.until(lambda: not alive(self.process.pid), "the program to end with its terminal")
        finally:
            with suppress(psutil.NoSuchProcess):
                self.process.kill()
            shutil.rmtree(self._folder)

    def close(self):
        """Close the terminal under the program, as closing its window would."""
        if alive(self._server.pid):
            self.tmux("kill-server")
            self.until(lambda: not alive(self._server.pid), "the terminal to close")

    def tmux(self, *arguments, cwd=None, stdin=None):
        return subprocess.run(
            ["tmux", "-u", "-S", os.fspath(self.socket), *map(str, arguments)],
            cwd=cwd,
            env=self._env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            check=True,
            timeout=_PATIENCE,
        ).stdout

    def press(self, *keys):
        """Keys by their tmux names: Enter, Escape, C-], PPage, j."""
        self.tmux("send-keys", *keys)

    def type(self, text):
        """Exactly these characters, so also any escape sequence that a key would send."""
        self.tmux("send-keys", "-H", *text.encode().hex(" ").split())

    def paste(self, text):
        self.tmux("load-buffer", "-", ";", "paste-buffer", "-d", "-p", stdin=text)

    def fill(self, keys, heading, text):
        """Open a dialog with these keys, wait for its heading, and type into it."""
        self.type(keys)
        self.see(heading)
        self.type(text)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def screen(self, *, color=False):
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if color else []))

    def see(self, *texts, without=()):
        """Wait until the screen has all these texts and none of the others, and return it."""

        def matching():
            screen = self.screen()
            wanted = all(text in screen for text in texts)
            return screen if wanted and not any(text in screen for text in without) else None

        return self._until_shown(matching, f"{texts} without {without}")

    def see_styled(self, pattern):
        """Wait until the screen, with its escape sequences, has this pattern, and return it."""
        return self._until_shown(
            lambda: re.search(pattern, self.screen(color=True)), pattern
        ).string

    def until(self, condition, what="a condition", **options):
        """Wait for something true and return it. A failure shows the screen."""
        return until(
            condition,
            lambda: f"{what}:\n{self.screen() if alive(self._server.pid) else ''}",
            **options,
        )

    def _until_shown(self, condition, what):
        """Each look at the screen starts a process, so it looks again only after more output."""
        written = 0

        def look():
            nonlocal written
            written = self._output.stat().st_size
            return condition()

        def more_output(_):
            # tmux also changes the screen by itself, as when it is resized.
            anyway = time.monotonic() + _LOOK_ANYWAY
            until(lambda: self._output.stat().st_size > written or time.monotonic() > anyway)

        return self.until(look, what, pause=more_output)


class _ForkedTerminal(Terminal):
    """Its program is a fork, which takes the terminal over from the pane's own process."""

    def __init__(self, forks, settings, arguments, *, cwd, **options):
        super().__init__([*settings, sys.executable, "-ISc", _STAND_ASIDE], cwd=cwd, **options)
        self._stand_in = self.process
        try:
            self.until(lambda: self._stand_in.name() == "sleep", "the pane to give up its terminal")
            name = self.tmux("display", "-p", "#{pane_tty}").strip()
            device = os.open(name, os.O_RDWR | os.O_NOCTTY)
            # A process has its new name a moment before it has its variables.
            env = self.until(self._stand_in.environ, "the pane's variables")
            self.process = forks.start_on_terminal(arguments, env=env, cwd=cwd, terminal=device)
            os.close(device)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        try:
            self.close()
        finally:
            # It has no terminal whose closing would end it.
            with suppress(psutil.NoSuchProcess):
                self._stand_in.kill()
            super().__exit__()


def open_heeler(heeler, *arguments, size=(120, 40), env=None, fork=False):
    """The `heeler` program in a terminal, in the `heeler` fixture's repository.

    With `fork` it is a fork, if the fixture takes short cuts and the system is Linux, which alone
    lets the leader of a session give up its terminal.
    """
    options = {"cwd": heeler.repo, "env": heeler.environment | (env or {}), "size": size}
    # tmux sets some variables itself, such as SHELL.
    settings = [f"{name}={value}" for name, value in (env or {}).items()]
    if fork and heeler.forks and sys.platform == "linux":
        return _ForkedTerminal(heeler.forks, settings, arguments, **options)
    return Terminal([*settings, PROGRAM, *arguments], **options)
