"""Keeps the visible panes' frames fresh, by polling each as often as it deserves."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import commands
from .commands import Frame, Pane
from .control import Control

_AFTER_A_KEY = (0.001, 0.003, 0.005, 0.008, 0.014, 0.025, 0.05)
_BUSY_SECONDS = 2
_CROWD = 4
"""With more busy panes than this, those without the keyboard are looked at half as often."""
_RECONNECT = 0.5
_SLOW_TO_ATTACH = 0.5
_STALLED = 3.0
_SILENT = "tmux does not answer. `heeler doctor` names its process, and what to do."


def next_look(now: float, changed: float, typed: float, *, in_a_crowd: bool = False) -> float:
    """When to capture a pane again, given when it last changed and last got a key."""
    for delay in _AFTER_A_KEY:
        if now < typed + delay:
            return typed + delay
    quiet = now - max(changed, typed)
    if now - typed < _BUSY_SECONDS:
        period = 1 / 30
    elif quiet < _BUSY_SECONDS and not in_a_crowd:
        period = 0.1
    else:
        period = 0.2 if quiet < 10 else 0.4
    # On a common beat, panes share one round trip and one repaint.
    return (math.floor(now / period + 0.01) + 1) * period


@dataclass
class _Watched:
    size: tuple[int, int]
    doubted: float = 0.0
    """Since when it may have another size, which only a frame asked for later can settle.

    It is then given this size once. Insisting would start a fight with a second cockpit.
    """
    frame: Frame | None = None
    top: int | None = None
    """The line of history at the top of the tile, or None to follow the screen."""
    captured: int | None = None
    """What `top` was when the frame was taken."""
    due: float = 0.0
    changed: float = 0.0
    typed: float = -math.inf


class Mirror:
    def __init__(self, server: Path) -> None:
        self.on_frames: Callable[[list[Pane]], None] = lambda panes: None
        """Is given the panes whose frames have changed."""
        self.typing: Pane | None = None
        """The pane that has the keyboard."""
        self._server = server
        self._watched: dict[Pane, _Watched] = {}
        self._control: Control | None = None
        self._wake = asyncio.Event()
        self._asked: float | None = None
        self._unreachable = ""

    @property
    def trouble(self) -> str:
        """Why the tiles are blank or stand still, if they do."""
        return self._unreachable or (_SILENT if self.stalled else "")

    @property
    def stalled(self) -> bool:
        """tmux is there, but does not answer."""
        return self._asked is not None and time.monotonic() - self._asked > _STALLED

    def show(self, sizes: Mapping[Pane, tuple[int, int]]) -> None:
        """Follow these panes, at these sizes, and no others."""
        self._watched = {
            pane: self._watched.get(pane) or _Watched(size) for pane, size in sizes.items()
        }
        for pane, watched in self._watched.items():
            if watched.size != sizes[pane] or watched.frame is None:
                watched.size = sizes[pane]
                self._look_again(watched)

    def frame(self, pane: Pane) -> Frame | None:
        return watched.frame if (watched := self._watched.get(pane)) else None

    def reclaim(self) -> None:
        """Size every window again, after something else has."""
        for watched in self._watched.values():
            self._look_again(watched)

    def press(self, pane: Pane, sequence: str) -> None:
        self._send(pane, [commands.press(pane, sequence)])

    def paste(self, pane: Pane, text: str) -> None:
        self._send(pane, commands.paste(pane, text, f"cockpit-{os.getpid()}"))

    def scroll(self, pane: Pane, lines: int | None) -> None:
        """Move through a pane's history, upwards if negative. None returns to its screen."""
        if (watched := self._watched.get(pane)) and (frame := watched.frame):
            top = frame.history if watched.top is None else watched.top
            following = lines is None or max(0, top + lines) >= frame.history
            watched.top = None if following else max(0, top + (lines or 0))
            self._look_again(watched)

    async def run(self) -> None:
        """Until cancelled. tmux may be absent, die and come back."""
        while True:
            if not self._watched:
                self._unreachable = ""
            while not self._watched:
                await self._sleep(None)
            try:
                self._asked = time.monotonic()
                if control := await self._connect():
                    self._control, self._unreachable = control, ""
                    self.reclaim()
                    while control.connected:
                        await self._look(control)
            finally:
                if self._control:
                    self._control.close()
                self._control = self._asked = None
            await asyncio.sleep(_STALLED if self._unreachable else _RECONNECT)

    async def _connect(self) -> Control | None:
        """A client of another version than the server's may fail, or else hang."""
        control = await self._open("tmux", _SLOW_TO_ATTACH)
        if control or not self._server.exists():
            return control
        from ...supervisor.system import tmux_versions  # psutil would slow the first frame.

        found = await asyncio.to_thread(tmux_versions.mismatch, self._server)
        self._unreachable = found.error.in_full if found and not found.program else ""
        if found:
            return await self._open(found.program or "tmux", _STALLED)
        # A server that is only silent shows as stalled, until it answers or ends.
        return await self._open("tmux", None)

    async def _open(self, program: str, patience: float | None) -> Control | None:
        control, attached = Control(), False
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    attached = await control.open(self._server, program)
        finally:
            if not attached:
                control.close()
        return control if attached else None

    def _send(self, pane: Pane, request: list[str]) -> None:
        if self._control:
            self._control.request(request)
        if watched := self._watched.get(pane):
            watched.typed, watched.top = time.monotonic(), None
            self._look_again(watched, watched.typed + _AFTER_A_KEY[0])

    def _look_again(self, watched: _Watched, when: float = 0.0) -> None:
        watched.doubted = time.monotonic()
        watched.due = min(watched.due, when)
        self._wake.set()

    async def _look(self, control: Control) -> None:
        self._asked = None
        soonest = min((watched.due for watched in self._watched.values()), default=None)
        await self._sleep(None if soonest is None else soonest - time.monotonic())
        now = time.monotonic()
        due = [
            (pane, watched, _back(watched))
            for pane, watched in self._watched.items()
            if watched.due <= now + 0.0005
        ]
        if not due:
            return
        busy = sum(now - watched.changed < _BUSY_SECONDS for watched in self._watched.values())
        request: list[str] = []
        for pane, watched, back in due:
            in_a_crowd = busy > _CROWD and pane != self.typing
            watched.due = next_look(now, watched.changed, watched.typed, in_a_crowd=in_a_crowd)
            request += commands.capture(pane, back, watched.size[1])
        self._asked = now
        replies = await control.request(request)
        if replies is None or len(replies) != len(request):
            return
        changed: list[Pane] = []
        for at, (pane, watched, back) in enumerate(due):
            frame = commands.frame(pane, replies[2 * at], replies[2 * at + 1], back)
            if frame and self._take(control, pane, watched, frame, asked=now):
                changed.append(pane)
        if changed:
            self.on_frames(changed)

    def _take(
        self, control: Control, pane: Pane, watched: _Watched, frame: Frame, asked: float
    ) -> bool:
        """Returns whether the frame is news."""
        if frame.attached:
            watched.doubted = asked
        elif watched.doubted <= asked:
            watched.doubted = math.inf
            if frame.window != watched.size:
                control.request([commands.resize(pane, *watched.size)])
                watched.due = 0.0
        before = watched.frame
        if before and frame.back and watched.top == watched.captured:
            # A page of history holds still, though tmux counts from a bottom that output moves.
            frame = frame._replace(lines=before.lines)
        watched.captured = before.history - frame.back if before and frame.back else None
        if frame != before:
            watched.frame, watched.changed = frame, time.monotonic()
        return frame != before

    async def _sleep(self, seconds: float | None) -> None:
        self._wake.clear()
        if seconds is None:
            await self._wake.wait()
        elif seconds > 0:
            alarm = asyncio.get_running_loop().call_later(seconds, self._wake.set)
            await self._wake.wait()
            alarm.cancel()


def _back(watched: _Watched) -> int:
    if watched.top is None or watched.frame is None:
        return 0
    return max(0, watched.frame.history - watched.top)
