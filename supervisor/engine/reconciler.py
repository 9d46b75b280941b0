"""Runs one task at a time for each record, to close the gap between that record and the world."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Container
from contextvars import Context
from typing import NamedTuple

from ...recovery import faults

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 2.0, 16.0

log = logging.getLogger(__name__)


class _Failure(NamedTuple):
    error: str
    pause: float
    retry: asyncio.TimerHandle


class Reconciler:
    """`advance` looks at a record and does what is due. Waking it for nothing is harmless.

    A record that fails has one timer, whose pause doubles until the record next succeeds.
    `on_stuck` hears of a record that fails in the same way twice running.
    One that is no longer `among` the records, since it was pruned meanwhile, has not failed.
    """

    def __init__(
        self,
        advance: Callable[[str], Awaitable[None]],
        on_stuck: Callable[[str, Exception], None] | None = None,
        *,
        among: Container[str] | None = None,
    ) -> None:
        self._among = among
        self._advance = advance
        self._on_stuck = on_stuck
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._due: set[str] = set()
        self._failures: dict[str, _Failure] = {}

    def wake(self, key: str) -> None:
        """Something has happened to it, so even a record that has been failing is tried at once."""
        self._due.add(key)
        if key not in self._tasks:
            # Whoever wakes it must not hand down a scope in which commands are broken off.
            self._tasks[key] = asyncio.create_task(self._work(key), context=Context())

    async def attend(self, key: str, seconds: float) -> None:
        """Wake it, and wait until it is through or the time is up."""
        self.wake(key)
        await asyncio.wait([self._tasks[key]], timeout=seconds)

    def remind(self, key: str) -> None:
        """For a sweep, which brings no news: a record that has been failing waits for its timer."""
        if key not in self._failures:
            self.wake(key)

    def retry_now(self) -> None:
        """What the failing records may have been waiting for is back."""
        for key in self._failures:
            self.wake(key)

    async def _work(self, key: str) -> None:
        try:
            while key in self._due:
                self._due.discard(key)
                if failure := self._failures.get(key):
                    failure.retry.cancel()
                await self._advance(key)
                self._failures.pop(key, None)
        except Exception as error:
            if self._among is None or key in self._among:
                self._fail(key, error)
            else:
                self._failures.pop(key, None)
                self._due.discard(key)
        finally:
            del self._tasks[key]

    def _fail(self, key: str, error: Exception) -> None:
        loop, last = asyncio.get_running_loop(), self._failures.get(key)
        if not last or last.error != str(error):
            trace = None if faults.passes(error) else error
            log.error("could not advance %s: %s", key, error, exc_info=trace)
        elif self._on_stuck:
            loop.call_soon(self._on_stuck, key, error)
        pause = min(2 * last.pause, _LONGEST_RETRY_SECONDS) if last else _FIRST_RETRY_SECONDS
        # News that came during the attempt is not left to wait out a long pause.
        delay = _FIRST_RETRY_SECONDS if key in self._due else pause
        self._failures[key] = _Failure(str(error), pause, loop.call_later(delay, self.wake, key))

    def has_in_hand(self, key: str) -> bool:
        return key in self._tasks

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return list(self._tasks.values())
