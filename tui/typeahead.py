"""Keeps keys in order, however fast they come: each meets what the one before it left.

Textual gives every widget a queue of its own, and looks a binding up only once its key has bubbled
through them all. Left to that, a letter overtakes the tab, backspace or enter before it.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, Protocol, cast, runtime_checkable

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

Typed = events.Key | events.Paste

_NOTICED = 1
"""Seconds after which the operator has seen a wait, and so means a key for what is in view."""
_STALE = 15
"""Seconds after which a held key would only be a surprise."""
_POLL = 0.01


@runtime_checkable
class Holding(Protocol):
    def holds(self, typed: Typed) -> bool:
        """Whether this is meant for what an answer, which is on its way, will bring."""
        ...


def derail(app: App[Any]) -> None:
    """A refusal or a question has come up, which the keys typed ahead were not meant for."""
    cast(Any, app).type_ahead.drop()


class TypeAhead:
    def __init__(self, app: App[Any], deliver: Callable[[Typed], Awaitable[bool]]) -> None:
        """`deliver` says whether all the effects are over by the time that it returns."""
        self._app = app
        self._deliver = deliver
        self._queue: deque[tuple[Typed, float]] = deque()
        self._working = False
        self._last = time.monotonic()

    async def take(self, typed: Typed) -> None:
        if self._working or self._held(typed):
            self._queue.append((typed, time.monotonic()))
        elif await self._send(typed):
            return
        if not self._working:
            self._working = True
            self._app.run_worker(self._work())

    def drop(self) -> None:
        self._queue.clear()

    async def _work(self) -> None:
        await self._settle()
        while self._queue:
            if self._held(self._queue[0][0]):
                await self._wait()
                await self._settle()
            if self._queue:
                typed, _ = self._queue.popleft()
                if not (await self._send(typed) or self._spelling(typed)):
                    await self._settle()
        self._working = False

    async def _send(self, typed: Typed) -> bool:
        self._last = time.monotonic()
        return await self._deliver(typed)

    def _spelling(self, sent: Typed) -> bool:
        """Letters for one field stay in order by themselves, and need no frame each."""
        pair = (sent, self._queue[0][0] if self._queue else None)
        letters = all(isinstance(each, events.Key) and each.is_printable for each in pair)
        # Not by its class, which is slow to import.
        return letters and hasattr(self._app.focused, "cursor_blink")

    def _held(self, typed: Typed) -> bool:
        return isinstance(screen := self._app.screen, Holding) and screen.holds(typed)

    async def _wait(self) -> None:
        while self._queue and self._held(self._queue[0][0]):
            if (latest := self._queue[-1])[1] > self._last + _NOTICED:
                self._queue = deque([latest])
                return
            if time.monotonic() > self._last + _STALE:
                self.drop()
            await asyncio.sleep(_POLL)

    async def _settle(self) -> None:
        """A key takes one round to reach its binding, and what that posts takes another."""
        calm = 0
        while calm < 2:
            before = self._route()
            for pump in before:
                await _caught_up(pump)
            calm = calm + 1 if before == self._route() else 0

    def _route(self) -> list[MessagePump]:
        """The way that a key bubbles, and the screens beneath, which take a dialog's answer."""
        app = self._app
        bubbling = (app.focused or app.screen).ancestors_with_self
        return [*bubbling[:-1], *app.screen_stack[:-1], app]


async def _caught_up(pump: MessagePump) -> None:
    reached = asyncio.get_running_loop().create_future()
    if pump.call_later(reached.set_result, None):
        # A widget may be removed before it gets that far.
        ended = [] if isinstance(pump, App) else [pump.task]
        await asyncio.wait([reached, *ended], return_when=asyncio.FIRST_COMPLETED)
