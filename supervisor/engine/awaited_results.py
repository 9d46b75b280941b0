"""The runs whose next result a waiting call will return, so that no message repeats it.

Waits are not stored: one lasts only as long as the connection of its call.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_RESERVED_SECONDS = 5


class Waits:
    def __init__(self, released: Callable[[str], None]) -> None:
        self._released = released
        self._held: Counter[str] = Counter()
        self._reserved: dict[str, asyncio.TimerHandle] = {}

    def __contains__(self, run: str) -> bool:
        return run in self._held or run in self._reserved

    def reserve(self, run: str, seconds: float = _RESERVED_SECONDS) -> None:
        """Bridge the moment until a call comes to wait for it, or comes back."""
        if timer := self._reserved.get(run):
            timer.cancel()
        self._reserved[run] = asyncio.get_running_loop().call_later(seconds, self._lapse, run)

    def prolong(self, seconds: float = _RESERVED_SECONDS) -> None:
        """Each reservation, while the calls cannot come."""
        for run in list(self._reserved):
            self.reserve(run, seconds)

    def _lapse(self, run: str) -> None:
        if timer := self._reserved.pop(run, None):
            timer.cancel()
            self._released(run)

    @contextmanager
    def hold(self, run: str) -> Iterator[None]:
        self._held[run] += 1
        self._lapse(run)
        try:
            yield
        finally:
            self._held -= Counter([run])
            self._released(run)
