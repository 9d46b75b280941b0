"""Waits for a condition on the records, for as long as the caller allows."""

import asyncio
from collections.abc import Callable

from ...recovery.errors import TimedOut
from .calls import Call


async def until(
    call: Call, condition: Callable[[], object], timeout: float | None, what: str, again: str
) -> None:
    """The clock is the monotonic one, which stands still while the machine sleeps."""
    try:
        async with asyncio.timeout(timeout):
            await call.store.until(condition)
    except TimeoutError:
        raise TimedOut(
            "timeout", f"{what} after {timeout:g} s.", f"The work goes on. To wait again: {again}"
        ) from None
