"""Keeps keys in order, however fast they come: each meets what the one before it left.

Textual gives every widget a queue of its own, and looks a binding up only once its key has bubbled
through them all. Left to that, a letter overtakes the tab, backspace or enter before it.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

Typed = events.Key | events.Paste

_NOTICED = 1
"""Seconds without a key, in which the operator sees a wait."""
_STALE = 15
"""Seconds after which a held key would only be a surprise."""
_POLL = 0.01


@runtime_checkable
class Holding(Protocol):
    def holds(self, typed: Typed) -> bool:
        """Whether this is meant for what an answer, which is on its way, will bring."""
        ...


class _Queued(NamedTuple):
    typed: Typed
    after_pause: bool


def drop_typeahead(app: App[Any]) -> None:
    """A refusal or a question has come up, which the keys typed ahead were not meant for."""
    cast(Any, app).type_ahead.drop()


class TypeAhead:
    def __init__(self, app: App[Any], deliver: Callable[[Typed], Awaitable[bool]]) -> None:
        """`deliver` says whether all the effects are over by the time that it returns."""
        self._app = app
        self._deliver = deliver
        self._queue: deque[_Queued] = deque()
        self._working = False
        self._last = math.inf
        """When the latest key was typed. The first follows no pause, however slow the start."""

    async def take(self, typed: Typed) -> None:
        after_pause, self._last = typed.time > self._last + _NOTICED, typed.time
        if self._working or self._held(typed):
            self._queue.append(_Queued(typed, after_pause))
        elif await self._deliver(typed):
            return
        if not self._working:
            self._working = True
            self._app.run_worker(self._work())

    def drop(self) -> None:
        self._queue.clear()

    async def _work(self) -> None:
        await self._settle()
        while self._queue:
            if self._held(self._queue[0].typed):
                await self._wait()
                await self._settle()
            if self._queue:
                typed = self._queue.popleft().typed
                if not (await self._deliver(typed) or self._spelling(typed)):
                    await self._settle()
        self._working = False

    def _spelling(self, sent: Typed) -> bool:
        """Letters for one field stay in order by themselves, and need no frame each."""
        pair = (sent, self._queue[0].typed if self._queue else None)
        letters = all(isinstance(each, events.Key) and each.is_printable for each in pair)
        # Not by its class, which is slow to import.
        return letters and hasattr(self._app.focused, "cursor_blink")

    def _held(self, typed: Typed) -> bool:
        return isinstance(screen := self._app.screen, Holding) and screen.holds(typed)

    async def _wait(self) -> None:
        """Until the answer, or a key after a pause: that one is meant for what is in view."""
        began = time.monotonic()
        # A dialog's wait was there during the pause. A screen's may have begun only just now.
        patience = 0 if self._app.screen.is_modal else _NOTICED
        while self._queue and self._held(self._queue[0].typed):
            waited = time.monotonic() - began
            if waited >= patience and any(each.after_pause for each in self._queue):
                while not self._queue[0].after_pause:
                    self._queue.popleft()
                return
            if waited > _STALE:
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
