"""Runs one task at a time for each record, to close the gap between that record and the world."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

_RETRY_SECONDS = 2.0

log = logging.getLogger(__name__)


class Reconciler:
    """`advance` looks at a record and does what is due. Waking it for nothing is harmless.

    `on_stuck` hears of a record that fails in the same way twice running.
    """

    def __init__(
        self,
        advance: Callable[[str], Awaitable[None]],
        on_stuck: Callable[[str, Exception], None] | None = None,
    ) -> None:
        self._advance = advance
        self._on_stuck = on_stuck
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._due: set[str] = set()
        self._failures: dict[str, Exception] = {}

    def wake(self, key: str) -> None:
        self._due.add(key)
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._work(key))

    async def _work(self, key: str) -> None:
        try:
            while key in self._due:
                self._due.discard(key)
                await self._advance(key)
            self._failures.pop(key, None)
        except Exception as error:
            loop = asyncio.get_running_loop()
            if str(error) != str(self._failures.get(key)):
                log.exception("could not advance %s", key)
            elif self._on_stuck:
                loop.call_soon(self._on_stuck, key, error)
            self._failures[key] = error
            loop.call_later(_RETRY_SECONDS, self.wake, key)
        finally:
            del self._tasks[key]

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return list(self._tasks.values())
