"""Adds up a run's tokens from its transcripts, and its cost from the status line.

A ledger remembers how far each transcript has been read.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from msgspec import Struct, field

from ....recovery.files import write_whole
from ...sandbox.untrusted import open_file
from ..json_lines import entries as decoded

_TOKENS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "cache_read_input_tokens",
    "cache_write_tokens": "cache_creation_input_tokens",
}

_LOCKS: WeakValueDictionary[Path, threading.RLock] = WeakValueDictionary()


def _entries_after(transcript: Path, offset: int, word: bytes) -> tuple[list[dict[str, Any]], int]:
    """The whole lines past `offset` that hold this word, and the offset to go on from."""
    entries = []
    with suppress(FileNotFoundError), open_file(transcript) as lines:
        lines.seek(offset)
        for line in lines:
            if line.endswith(b"\n"):
                offset += len(line)
                with suppress(ValueError):
                    entries += [json.loads(line)] if word in line else []
    return entries, offset


class Ledger:
    def __init__(self, saved: dict[str, Any]) -> None:
        self._tokens: dict[str, int] = saved.setdefault("tokens", dict.fromkeys(_TOKENS, 0))
        self._files: dict[str, dict[str, Any]] = saved.setdefault("files", {})
        self._costs: dict[str, float] = saved.setdefault("costs", {})
        self._saved = saved

    @property
    def usage(self) -> dict[str, object]:
        named = {"model": self._saved["model"]} if "model" in self._saved else {}
        return {**self._tokens, "cost": self._saved.get("cost") or None, **named}

    def expect_copy(self, original: Path, forked: str) -> None:
        """A fork's transcript is written late, and begins with all that the original has."""
        self._saved["copy"] = {"since": forked, "cost": _last_cost(original, forked)[0]}

    def pass_over(self, transcript: Path, opened: float) -> None:
        """Leave out what a conversation spent before it was opened here. It may have gone on."""
        copy = self._saved.get("copy")
        if copy and copy.setdefault("opened", opened) == opened:
            self._files[str(transcript)] = {"offset": 0, "since": copy["since"]}
            self._costs[str(transcript)] = copy["cost"]
            return
        since = datetime.fromtimestamp(opened, UTC).isoformat(timespec="milliseconds")
        for file in _with_subagents(transcript):
            cost, offset = _last_cost(file, since)
            self._files[str(file)] = {"offset": offset, "since": since}
            if file == transcript:
                self._costs[str(file)] = cost

    def count_tokens(self, transcript: Path) -> None:
        for file in _with_subagents(transcript):
            read = self._files.setdefault(str(file), {"offset": 0})
            entries, read["offset"] = _entries_after(file, read["offset"], b'"usage"')
            own = (each for each in entries if each.get("timestamp", "") >= read.get("since", ""))
            for reply in (each["message"] for each in own if each.get("type") == "assistant"):
                # A reply has a line for each of its blocks, each with its usage so far.
                counted = read.get("usage", {}) if read.get("reply") == reply.get("id") else {}
                usage = {ours: reply["usage"].get(theirs) or 0 for ours, theirs in _TOKENS.items()}
                for name, count in usage.items():
                    self._tokens[name] += count - counted.get(name, 0)
                read.update(reply=reply.get("id"), usage=usage)
                if file == transcript and any(usage.values()) and reply.get("model"):
                    self._saved.setdefault("model", reply["model"])

    def catch_up(self, transcript: Path, *, final: bool) -> None:
        """Only once an event has named it, since it may begin with what is not this run's."""
        if str(transcript) not in self._files:
            return
        self.count_tokens(transcript)
        recorded = _last_cost(transcript, "9999")[0] if final else 0
        if recorded > self._costs.get(str(transcript), 0):
            self.count_cost(transcript, recorded)

    def count_cost(self, transcript: Path, total: float) -> None:
        more = max(0, total - self._costs.get(str(transcript), 0))
        self._costs[str(transcript)] = total
        self._saved["cost"] = (self._saved.get("cost") or 0) + more


class _Line(Struct):
    timestamp: str = ""
    cost: float | None = field(name="totalCostUSD", default=None)


def _last_cost(transcript: Path, before: str) -> tuple[float, int]:
    """Claude Code counts on from the last cost that it recorded. With the offset of that time."""
    cost, offset = 0.0, 0
    with suppress(FileNotFoundError), open_file(transcript) as lines:
        for line in lines:
            entry = next(decoded([line], _Line), _Line())
            if entry.timestamp >= before or not line.endswith(b"\n"):
                break
            cost, offset = cost if entry.cost is None else entry.cost, offset + len(line)
    return cost, offset


def _with_subagents(transcript: Path) -> list[Path]:
    return [transcript, *transcript.with_suffix("").glob("subagents/**/*.jsonl")]


@contextmanager
def ledger(folder: Path, *, needed: bool = True) -> Iterator[Ledger]:
    """A run's ledger. Counts are not `needed` on the disk, as they can be made again."""
    file = folder / "spending.json"
    with _LOCKS.setdefault(folder, threading.RLock()):
        before = file.read_text() if file.exists() else "{}"
        saved = json.loads(before or "{}")
        yield Ledger(saved)
        if (after := json.dumps(saved)) != before:
            with suppress(*(() if needed else (OSError,))):
                write_whole(file, after.encode(), durable=False)
