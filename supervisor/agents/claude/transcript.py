"""Reads Claude Code's transcripts: how a turn ended, and when a message reached the model."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ...model.runs import Outcome
from ..adapter import entries_from_the_end


class _Message(Struct):
    id: str | None = None
    content: str | list[dict[str, Any]] = ""
    stop_reason: str | None = None


class Entry(Struct, rename="camel"):
    type: str
    timestamp: datetime
    message: _Message | None = None
    is_sidechain: bool = False
    is_api_error_message: bool = False
    prompt_source: str | None = None
    reason: str | None = None

    @property
    def text(self) -> str:
        content = self.message.content if self.message else ""
        if isinstance(content, str):
            return content
        return "\n".join(block["text"] for block in content if block.get("type") == "text")

    @property
    def outcome(self) -> Outcome | None:
        """How a turn ended, if this is the model's last word in it."""
        if self.type != "assistant" or not self.message:
            return None
        if self.is_api_error_message:
            return Outcome.FAILED
        return Outcome.OK if self.message.stop_reason in ("end_turn", "stop_sequence") else None


def _said(transcript: Path) -> Iterator[Entry]:
    """The conversation itself, the latest first."""
    with suppress(FileNotFoundError):
        for entry in entries_from_the_end(transcript, Entry):
            if entry.type in ("user", "assistant") and not entry.is_sidechain:
                yield entry


def ending(transcript: Path, since: datetime) -> Entry | None:
    """The model's last word, if it came after `since` and no prompt has followed it."""
    # What a slash command adds is written as the user's too, but has no source.
    last = next((e for e in _said(transcript) if e.type == "assistant" or e.prompt_source), None)
    return last if last and last.outcome and last.timestamp > since else None


def queued_prompt(transcript: Path) -> str | None:
    """The prompt being answered, if it was typed during the turn before."""
    for entry in _said(transcript):
        if entry.outcome or entry.text.startswith("[Request interrupted"):
            break
        if entry.prompt_source:
            return entry.text if entry.prompt_source == "queued" else None
    return None


def receipt(line: bytes) -> datetime | None:
    entry = msgspec.json.decode(line, type=Entry)
    given = entry.type == "user" or entry.reason == "absorbed_mid_turn"
    return entry.timestamp if given and not entry.is_sidechain else None
