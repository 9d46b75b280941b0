"""Reads what Codex says of its allowances, and tells a used-up one from a passing 429."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...model.allowances import Allowance, last_reset, window_name
from ..json_lines import latest


def told(limits: Mapping[str, Any]) -> tuple[Allowance, ...]:
    """From the `rateLimits` of `account/rateLimits/updated`."""
    return tuple(
        Allowance(
            window=window_name(minutes) if (minutes := each.get("windowDurationMins")) else key,
            used_percent=each["usedPercent"],
            resets=each.get("resetsAt"),
        )
        for key in ("primary", "secondary")
        if (each := limits.get(key))
    )


def is_limit(error: Mapping[str, Any]) -> bool:
    """Of a failed turn. A passing 429 is `responseTooManyFailedAttempts`."""
    return error.get("codexErrorInfo") == "usageLimitExceeded"


class _Window(Struct):
    used_percent: float
    resets_at: float | None = None


class _Windows(Struct):
    primary: _Window | None = None
    secondary: _Window | None = None


class _Entry(Struct):
    rate_limits: _Windows | None = None


class _Line(Struct):
    payload: _Entry


def _has_limits(line: _Line) -> bool:
    return line.payload.rate_limits is not None


def recorded_reset(transcript: Path) -> float | None:
    """For a limit that was met while nobody listened."""
    limits = (line := latest(transcript, _Line, _has_limits)) and line.payload.rate_limits
    return last_reset(
        Allowance(window="", used_percent=each.used_percent, resets=each.resets_at)
        for each in ((limits.primary, limits.secondary) if limits else ())
        if each
    )
