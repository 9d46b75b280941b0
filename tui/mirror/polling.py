"""Keeps the frames of one tmux server's panes fresh, by polling each as often as it deserves."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from . import commands
from .commands import Frame, Pane
from .control import Control, Reply
from .servers import STALLED, Local, OnHost

_AFTER_A_KEY = (0.001, 0.003, 0.005, 0.008, 0.014, 0.025, 0.05)
_BUSY_SECONDS = 2
_CROWD = 4
"""With more busy panes than this, those without the keyboard are looked at half as often."""
_ON_THE_WAY, _WHILE_TYPING = 2, 32
"""How many looks at a host may be unanswered. One that follows a key must not wait for any."""
_HANG_UP = 12
"""Seconds after which a silent connection to a host is given up for a new one."""
_STALE = 15
"""Seconds after which input that waits for a connection would only be a surprise."""

Input = Callable[[int | None], list[str]]
"""Makes the commands that type or paste, given their deadline."""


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
class Watched:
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


class _Look(NamedTuple):
    pane: Pane
    watched: Watched
    top: int | None
    back: int


class Poller:
    def __init__(self, server: Local | OnHost, on_frames: Callable[[list[Pane]], None]) -> None:
        self.server = server
        self.watched: dict[Pane, Watched] = {}
        self.typing: Pane | None = None
        self._on_frames = on_frames
        self._far = isinstance(server, OnHost)
        self._control: Control | None = None
        self._wake = asyncio.Event()
        self._unanswered = 0
        self._lost: float | None = None
        """Since when it has been wanted and has not answered, over any number of connections."""
        self._held: list[tuple[float, Input]] = []
        """What was typed while the connection was being made, and when."""

    @property
    def silent_for(self) -> float:
        """In seconds, or 0 unless that is longer than an answer may take."""
        since = self._lost or (self._control and self._control.waiting_since)
        return waited if since and (waited := time.monotonic() - since) > STALLED else 0

    def show(self, sizes: Mapping[Pane, tuple[int, int]]) -> None:
        self.watched = {
            pane: self.watched.get(pane) or Watched(size) for pane, size in sizes.items()
        }
        for pane, watched in self.watched.items():
            if watched.size != sizes[pane] or watched.frame is None:
                watched.size = sizes[pane]
                self._look_again(watched)

    def reclaim(self) -> None:
        for watched in self.watched.values():
            self._look_again(watched)

    def scroll(self, pane: Pane, lines: int | None) -> None:
        if (watched := self.watched.get(pane)) and (frame := watched.frame):
            top = frame.history if watched.top is None else watched.top
            following = lines is None or max(0, top + lines) >= frame.history
            watched.top = None if following else max(0, top + (lines or 0))
            self._look_again(watched)

    def send(self, pane: Pane, request: Input) -> bool:
        """Returns False if it was dropped, because the server does not answer."""
        if self._far and self.silent_for:
            return False
        if control := self._ready():
            self._type(control, control.waiting_since or time.monotonic(), request)
        elif self._held_too_long():
            return False
        else:
            self._held.append((time.monotonic(), request))
        if watched := self.watched.get(pane):
            watched.typed, watched.top = time.monotonic(), None
            self._look_again(watched, watched.typed + _AFTER_A_KEY[0])
        return True

    async def run(self) -> None:
        """Until cancelled. tmux may be absent, die and come back."""
        while True:
            if not self.watched:
                self.server.trouble, self._lost = "", None
            while not self.watched:
                await self._sleep(None)
            self._lost = self._lost or time.monotonic()
            try:
                if control := await self.server.connect():
                    self._control, self.server.trouble = control, ""
                    self.reclaim()
                    while control.connected and not (self._far and _has_hung(control)):
                        await self._look(control)
            finally:
                if self._control:
                    self._lost = self._lost or self._control.waiting_since or time.monotonic()
                    self._control.close()
                self._control = None
            if not self._far:
                self._lost = None  # Its panes have ended with it, which the supervisor tells.
            await asyncio.sleep(self.server.pause)

    def _ready(self) -> Control | None:
        """The connection, once it takes input. What has waited for that goes first."""
        control = self._control
        if not (control and control.connected) or (self._far and control.clock is None):
            return None
        if self._held and not self._held_too_long():
            for _, request in self._held:
                self._type(control, self._held[0][0], request)
        self._held.clear()
        return control

    def _held_too_long(self) -> bool:
        return bool(self._held) and time.monotonic() - self._held[0][0] > _STALE

    def _type(self, control: Control, since: float, request: Input) -> None:
        # A link that has just gone quiet may deliver it much later. All that is typed into one
        # silence has one deadline, so that no command arrives without its beginning.
        clock = control.clock if self._far else None
        control.request(request(None if clock is None else math.ceil(clock + since + STALLED) + 1))

    def _look_again(self, watched: Watched, when: float = 0.0) -> None:
        watched.doubted = time.monotonic()
        watched.due = min(watched.due, when)
        self._wake.set()

    def _has_room(self) -> bool:
        if not (self._far and self._unanswered):
            return not self._unanswered
        recently = time.monotonic() - _BUSY_SECONDS
        typing = any(watched.typed > recently for watched in self.watched.values())
        return self._unanswered < (_WHILE_TYPING if typing else _ON_THE_WAY)

    async def _look(self, control: Control) -> None:
        if not self._has_room():
            await self._sleep(STALLED)
            return
        soonest = min((watched.due for watched in self.watched.values()), default=None)
        if soonest is None:
            self._lost = None
        await self._sleep(None if soonest is None else soonest - time.monotonic())
        now = time.monotonic()
        due = [
            _Look(pane, watched, watched.top, _back(watched))
            for pane, watched in self.watched.items()
            if watched.due <= now + 0.0005
        ]
        if not due:
            return
        busy = sum(now - watched.changed < _BUSY_SECONDS for watched in self.watched.values())
        request: list[str] = []
        for pane, watched, _, back in due:
            in_a_crowd = busy > _CROWD and pane != self.typing
            watched.due = next_look(now, watched.changed, watched.typed, in_a_crowd=in_a_crowd)
            request += commands.capture(pane, back, watched.size[1])
        self._unanswered += 1
        control.request(request).add_done_callback(partial(self._answered, control, due, now))

    def _answered(
        self,
        control: Control,
        due: list[_Look],
        asked: float,
        answer: asyncio.Future[list[Reply] | None],
    ) -> None:
        self._unanswered -= 1
        self._wake.set()
        if (replies := answer.result()) is None:
            if self._far:
                self._lost = self._lost or asked
            return
        if len(replies) != 2 * len(due):
            return
        self._lost = None
        self._ready()
        changed: list[Pane] = []
        for at, look in enumerate(due):
            frame = commands.frame(look.pane, replies[2 * at], replies[2 * at + 1], look.back)
            if frame and _take(control, look, frame, asked):
                changed.append(look.pane)
        if changed:
            self._on_frames(changed)

    async def _sleep(self, seconds: float | None) -> None:
        self._wake.clear()
        if seconds is None:
            await self._wake.wait()
        elif seconds > 0:
            alarm = asyncio.get_running_loop().call_later(seconds, self._wake.set)
            await self._wake.wait()
            alarm.cancel()


def _take(control: Control, look: _Look, frame: Frame, asked: float) -> bool:
    """Returns whether the frame is news."""
    watched = look.watched
    if frame.attached:
        watched.doubted = asked
    elif watched.doubted <= asked:
        watched.doubted = math.inf
        if frame.window != watched.size:
            control.request([commands.resize(look.pane, *watched.size)])
            watched.due = 0.0
    before = watched.frame
    if before and frame.back and look.top == watched.captured:
        # A page of history holds still, though tmux counts from a bottom that output moves.
        frame = frame._replace(lines=before.lines)
    watched.captured = look.top if frame.back else None
    if frame != before:
        watched.frame, watched.changed = frame, time.monotonic()
    return frame != before


def _has_hung(control: Control) -> bool:
    return time.monotonic() - (control.waiting_since or math.inf) > _HANG_UP


def _back(watched: Watched) -> int:
    if watched.top is None or watched.frame is None:
        return 0
    return max(0, watched.frame.history - watched.top)
