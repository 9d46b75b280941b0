"""Asks a run's server and transcripts for what went by while no supervisor was following it."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from ..json_lines import newest_first
from .server import Message, Server


class Bookmark(Struct):
    settled: str
    """Each turn with a later id is still to be told. The ids are UUIDv7, which sort by time."""
    prompted: bool = False
    threads: list[str] = field(default_factory=list)
    """The conversations that have been announced."""
    totals: dict[str, dict[str, int]] = field(default_factory=dict)
    """Each thread's tokens, as far as they are counted in the run's usage."""


def first_bookmark(since: float) -> Bookmark:
    milliseconds = f"{int(since * 1000):012x}"
    return Bookmark(f"{milliseconds[:8]}-{milliseconds[8:]}")


async def missed_turns(
    server: Server, threads: Iterable[str], settled: str
) -> list[tuple[str, Message]]:
    """Oldest first, each with its thread. The server must already send these threads' events."""
    missed: list[tuple[str, Message]] = []
    for thread in threads:
        cursor = None
        while True:
            asked = {"threadId": thread, "cursor": cursor, "limit": 1, "itemsView": "full"}
            page = await server.call("thread/turns/list", **asked)
            new = [(thread, turn) for turn in page["data"] if turn["id"] > settled]
            missed += new
            if not (new and (cursor := page["nextCursor"])):
                break
    return sorted(missed, key=lambda each: each[1]["id"])


def ends_itself(server: Server, turn: Message) -> bool:
    """Its end is still to be read as an event, which knows better than a list made meanwhile."""
    ended = (each["params"] for each in server.unread if each.get("method") == "turn/completed")
    # For its first moment, a turn is listed as interrupted, but with no time for its end.
    is_open = turn["status"] in ("inProgress", "interrupted") and not turn.get("completedAt")
    return is_open or turn["id"] in (each["turn"]["id"] for each in ended)


class _Counts(Struct, rename={"cached": "cached_input_tokens"}):
    input_tokens: int
    output_tokens: int
    cached: int
    cache_write_input_tokens: int = 0

    @property
    def as_sent(self) -> dict[str, int]:
        return {
            "inputTokens": self.input_tokens,
            "outputTokens": self.output_tokens,
            "cachedInputTokens": self.cached,
            "cacheWriteInputTokens": self.cache_write_input_tokens,
        }


class _Info(Struct):
    total_token_usage: _Counts
    last_token_usage: _Counts


class _Payload(Struct):
    info: _Info


class _TokenCount(Struct):
    timestamp: datetime
    payload: _Payload


def token_reports(transcript: Path, since: float) -> list[dict[str, Any]]:
    """The first and the last since then. The server repeats none for a new subscriber."""
    found: list[_Info] = []
    for line in newest_first(transcript, _TokenCount, b'"token_count"'):
        if line.timestamp.timestamp() < since:
            break
        found = [line.payload.info, *found[-1:]]
    return [
        {"total": each.total_token_usage.as_sent, "last": each.last_token_usage.as_sent}
        for each in found
    ]
