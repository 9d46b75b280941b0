"""For an agent that knows nothing of allowances: reads them from its provider's last response."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from ...model.allowances import Allowance, last_reset
from ...model.runs import Outcome
from ...model.signals import Result, Signal

_PREFIX = "anthropic-ratelimit-unified-"
# Pi words any bare 429 from ChatGPT as a usage limit, but only a true one has a time.
_CHATGPT = re.compile(r"usage limit(?: has been reached|.*Try again in ~(\d+) min)")
_RESETS_AT = re.compile(r'(?s)(?=.*"usage_limit_reached").*"resets_at": ?(\d+)')


def with_limits(signal: Signal, response: Mapping[str, Any], at: float) -> Signal:
    headers = response.get("headers", {})
    result = replace(signal, allowances=(told := _told(headers)))
    if not (isinstance(result, Result) and result.outcome is Outcome.FAILED):
        return result
    if response.get("status") == 429 and headers.get(f"{_PREFIX}status") == "rejected":
        return replace(result, limited=True, resets=_number(headers, "reset") or last_reset(told))
    if response.get("status") == 429 and (said := _RESETS_AT.match(response.get("body") or "")):
        return replace(result, limited=True, resets=int(said[1]))
    if said := _CHATGPT.search(result.text):
        # It rounds to the nearest minute.
        return replace(
            result, limited=True, resets=at + 60 * int(said[1]) + 30 if said[1] else None
        )
    return result


def _told(headers: Mapping[str, str]) -> tuple[Allowance, ...]:
    return tuple(
        Allowance(window=name, used_percent=round(used * 100, 1), resets=_number(headers, reset))
        for name, reset in (("5h", "5h-reset"), ("7d", "7d-reset"))
        if (used := _number(headers, f"{name}-utilization")) is not None
    )


def _number(headers: Mapping[str, str], name: str) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers[_PREFIX + name])
    return None
