"""Waits for a condition on the records, or for the caller's consent."""

import asyncio
from collections.abc import Callable

from ...recovery.errors import Refused, TimedOut
from .calls import Call
from .wire import UNCONFIRMED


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


def confirm(yes: bool, warning: str) -> None:
    """Refuse with a warning, which the caller shows as a question before it asks again."""
    if not yes:
        raise Refused(UNCONFIRMED, warning, "To go on, give --yes.")
