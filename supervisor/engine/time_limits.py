"""The time that a workspace may take to get ready, and what else makes that work give way."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..system import interruptions
from .store import Store


def timed_out(seconds: float) -> str:
    return f"It timed out after {seconds:g} s"


class TimeLimit:
    def __init__(self, overtaken: Callable[[], bool]) -> None:
        self.overtaken = overtaken
        self.expired: str | None = None
        """Once the time is up, a sentence that says so."""
        self._began = time.monotonic()

    def gives_way(self) -> bool:
        return bool(self.expired) or self.overtaken()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._began


@contextmanager
def time_limit(
    store: Store, seconds: float | None, overtaken: Callable[[], bool]
) -> Iterator[TimeLimit]:
    """Give `gives_way` to `Store.unless`. The commands that then tidy up have only their grace."""
    limit = TimeLimit(overtaken)
    with interruptions.scope(limit.gives_way) as scope:

        def expire(seconds: float) -> None:
            doing = f", in `{scope.oldest.name}`" if scope.oldest else ""
            limit.expired = f"{timed_out(seconds)} while it was being prepared{doing}."
            store.touch()

        loop = asyncio.get_running_loop()
        timer = loop.call_later(seconds, expire, seconds) if seconds else None
        try:
            yield limit
        finally:
            if timer:
                timer.cancel()
