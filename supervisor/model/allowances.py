"""What an agent's account may use, and the limit that a run meets once that is used up."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from msgspec import Struct

LONGEST_WAIT = timedelta(days=366)
"""A later reset is a slip, such as a time in milliseconds."""

_FIRST_PAUSE, _LONGEST_PAUSE = 15, 1800


class Allowance(Struct, frozen=True, kw_only=True):
    """As the agent tells it."""

    window: str
    """Its length, such as `5h` or `7d`."""
    used_percent: float
    resets: float | None = None
    """In seconds since the epoch."""


class Limit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A turn ended because an allowance was used up."""

    until: datetime
    """The reset, or the next try if no reset is known."""
    guessed: bool = False
    worked: float = 0
    """The seconds of its pane's age that were not spent in waiting."""
    over: bool = False
    """Its conversation has been told to go on, or its agent is known to work again."""


def limit_at(at: datetime, resets: float | None, in_a_row: int, worked: float) -> Limit:
    """A reset that has passed is believed once. After that it says no more than none at all."""
    left = None if resets is None else resets - at.timestamp()
    if resets and left is not None and left < LONGEST_WAIT.total_seconds():
        if left > 0:
            return Limit(until=datetime.fromtimestamp(resets, UTC), worked=worked)
        if in_a_row == 1:
            return Limit(until=at, worked=worked)
    pause = min(_FIRST_PAUSE * 2 ** (in_a_row - 1), _LONGEST_PAUSE)
    return Limit(until=at + timedelta(seconds=pause), guessed=True, worked=worked)


def window_name(minutes: int) -> str:
    for unit, length in (("d", 1440), ("h", 60)):
        if not minutes % length:
            return f"{minutes // length}{unit}"
    return f"{minutes}m"


def clock_time(when: datetime, now: datetime) -> str:
    """In local time: 14:30 within a day, Tue 14:30 within a week, and else 12 Jan."""
    days = abs(when - now) / timedelta(days=1)
    pattern = "%H:%M" if days < 0.9 else "%a %H:%M" if days < 6 else "%d %b"
    return when.astimezone().strftime(pattern)


def zoned_time(when: datetime, now: datetime) -> str:
    """For the supervisor, whose time zone need not be its reader's."""
    return f"{clock_time(when, now)} {when.astimezone():%Z}"


def last_reset(allowances: Iterable[Allowance]) -> float | None:
    """When all those that are used up are back."""
    return max((a.resets for a in allowances if a.resets and a.used_percent >= 100), default=None)
