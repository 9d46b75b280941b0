"""The panes on Heeler's private tmux server: one window for each run.

libtmux runs the commands, but its Session, Window and Pane objects would not serve. They act on
an id, which a new server may have given to another run, where each command here checks the pane's
tag too. They also take a client that was killed for the answer "no", and each lookup starts
further tmux processes.
"""

import secrets
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import environments
from .attach import ALIVE, SESSION, TAG_OPTION
from .tmux_server import NoServer, TmuxServer

_PANE = f"#{{pane_id}} #{{window_id}} #{{pane_pid}} #{{pane_dead}} #{{{TAG_OPTION}}}"
_SCREEN = ("capture-pane", "-p", "-e")
_HISTORY = (
    ("display-message", "-p", "#{history_size} #{history_limit}"),
    ("capture-pane", "-p", "-J", "-S", "-"),
)


class FoundPane(NamedTuple):
    id: str
    window: str
    pid: int
    """0 once tmux has forgotten it."""
    dead: bool
    tag: str


class Ending(NamedTuple):
    """tmux sometimes loses both the code and the signal."""

    code: str
    signal: str
    screen: list[str]


def _pane(line: str) -> FoundPane:
    pane, window, pid, dead, tag = line.split(" ", 4)
    # From 3.8, a pane loses its pid as it dies, and is called dead only a little later.
    return FoundPane(pane, window, int(pid or 0), dead == "1" or not pid, tag)


def _numbers(line: str) -> list[int]:
    """tmux prints nothing for a format that it has no value for."""
    return [int(word or 0) for word in line.split(" ")]


def _history(lines: list[str]) -> str:
    size, limit = _numbers(lines[0])
    text = "\n".join(line.rstrip() for line in lines[1:]).strip("\n")
    # A full history loses its oldest tenth.
    return text if size < limit * 0.9 else f"[earlier output may have scrolled away]\n{text}"


class Tmux(TmuxServer):
    async def open_window(self, name: str, tag: str, command: Sequence[str]) -> FoundPane:
        """`name` must be plain: tmux expands formats in it, and `#(…)` executes."""
        words = (
            *("new-window", "-d", "-t", f"={SESSION}:", "-n", name, "-P", "-F", _PANE),
            *("-e", f"{environments.TAG_VARIABLE}={tag}", *command, ";"),
            *("set-option", "-p", "-t", f"={SESSION}:={name}", TAG_OPTION, tag),
        )
        if self.pid:
            with suppress(NoServer):
                return _pane((await self._command(*words))[0])._replace(tag=tag)
        await self.ensure_server()
        return _pane((await self._command(*words))[0])._replace(tag=tag)

    async def find(self, tag: str) -> FoundPane | None:
        """Pane ids are reused after a restart, so only the tag tells whose a pane is."""
        return next((pane for pane in await self.panes() if pane.tag == tag), None)

    async def panes(self) -> list[FoundPane]:
        try:
            return [_pane(line) for line in await self._command("list-panes", "-a", "-F", _PANE)]
        except NoServer:
            return []

    async def _in(
        self, pane: FoundPane, *commands: Sequence[str], living: bool = False
    ) -> list[str] | None:
        """Runs commands on a pane; None if it is gone, or with `living` if it is dead.

        Since it was found, a new server may have given its id to another run's pane. So tmux
        compares the tag, in the same breath.
        """
        aimed = [(name, "-t", pane.id, *rest) for name, *rest in commands]
        script = " ; ".join(map(shlex.join, [("display-message", "-p", "there"), *aimed]))
        still_its = f"#{{==:#{{pane_id}} #{{{TAG_OPTION}}},{pane.id} {pane.tag}}}"
        if living:
            still_its = f"#{{&&:{still_its},{ALIVE}}}"
        with suppress(NoServer):
            if lines := await self._command("if-shell", "-F", "-t", pane.id, still_its, script):
                return lines[1:]
        return None

    async def screen(self, pane: FoundPane) -> str | None:
        """What a pane shows, with its colours; None if it is gone."""
        lines = await self._in(pane, _SCREEN)
        return None if lines is None else "\n".join(lines)

    async def printed(self, pane: FoundPane) -> str | None:
        """A pane's history and screen as plain text, with wrapped lines joined again."""
        lines = await self._in(pane, *_HISTORY)
        return _history(lines) if lines else None

    async def screen_and_printed(self, pane: FoundPane) -> tuple[str, str] | None:
        """Both, for the price of one process."""
        divider = secrets.token_hex(16)
        if not (
            lines := await self._in(pane, _SCREEN, ("display-message", "-p", divider), *_HISTORY)
        ):
            return None
        at = lines.index(divider)
        return "\n".join(lines[:at]).rstrip("\n"), _history(lines[at + 1 :])

    async def ending(self, pane: FoundPane) -> Ending | None:
        """How its process ended; None while tmux has yet to notice, or if the pane is gone."""
        formats = "#{pane_dead} #{pane_dead_status} #{pane_dead_signal}"
        lines = await self._in(pane, ("display-message", "-p", formats), ("capture-pane", "-pJ"))
        dead, code, number = lines[0].split(" ") if lines else ("", "", "")
        return Ending(code, number, lines[1:]) if lines and dead == "1" else None

    async def cursor_line(self, pane: FoundPane) -> str | None:
        """The line that the cursor is on; None while the pane is in copy mode, or gone."""
        lines = await self._in(
            pane, ("display-message", "-p", "#{pane_in_mode} #{cursor_y}"), ("capture-pane", "-p")
        )
        if not lines:
            return None
        in_mode, y = _numbers(lines[0])
        return None if in_mode else "".join(lines[1 + y : 2 + y])

    async def terminal(self, pane: FoundPane) -> str | None:
        """The path of its terminal device; None if it is dead or gone."""
        lines = await self._in(pane, ("display-message", "-p", "#{pane_tty}"), living=True)
        return lines[0] if lines else None

    async def submit(self, pane: FoundPane, file: Path) -> bool:
        """Paste a file's text, and press Enter. False if the pane is gone."""
        buffer = f"message{pane.id}"
        with suppress(NoServer):
            await self._command("load-buffer", "-b", buffer, str(file).replace("#", "##"))
        paste = ("paste-buffer", "-d", "-p", "-b", buffer)
        return await self._in(pane, paste, ("send-keys", "Enter"), living=True) is not None

    async def press(self, pane: FoundPane, key: str) -> None:
        """One key, by tmux's name for it."""
        await self._in(pane, ("send-keys", key), living=True)

    async def close_pane(self, pane: FoundPane) -> None:
        """Its window goes with it, unless a person has split a pane of their own off."""
        await self._in(pane, ("kill-pane",))
