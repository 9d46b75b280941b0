"""Reads what Claude Code says of its allowances, and tells a used-up one from a passing 429."""

from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from ...model.allowances import Allowance
from ..json_lines import latest

PROMPT = r"Stop and wait for limit|Continuing (automatically at|shortly)"
"""Its menu at a distant reset, and its countdown to a near one."""
OWN_PROMPT = "Your claude.ai usage limit has reset."

_WINDOWS = {"five_hour": "5h", "seven_day": "7d"}


class _Quota(Struct, rename="camel"):
    resets_at: float | None = None


class _Line(Struct, rename="camel"):
    timestamp: datetime
    is_sidechain: bool = False
    is_api_error_message: bool = False
    api_error: str | None = None
    quota_limits: _Quota | None = None


class Refusal(NamedTuple):
    limited: bool
    resets: float | None


def _is_error(line: _Line) -> bool:
    return line.is_api_error_message and not line.is_sidechain


def refusal(transcript: Path, since: datetime) -> Refusal | None:
    """The hook calls both kinds `rate_limit`. None until the line that knows better is written."""
    line = latest(transcript, _Line, _is_error)
    if not line or line.timestamp < since:
        return None
    limited = line.api_error == "usage_limit_reached"
    return Refusal(limited, line.quota_limits.resets_at if line.quota_limits else None)


def of_status_line(data: dict[str, Any]) -> tuple[Allowance, ...]:
    told = data.get("rate_limits") or {}
    return tuple(
        Allowance(window=name, used_percent=each["used_percentage"], resets=each.get("resets_at"))
        for key, name in _WINDOWS.items()
        if (each := told.get(key)) and each.get("used_percentage") is not None
    )
