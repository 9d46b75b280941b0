"""Reads Claude Code's transcripts: how a turn ended, and when a message reached the model."""

from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ...model.runs import Outcome
from ..json_lines import latest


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


def _is_said(entry: Entry) -> bool:
    """It is part of the conversation itself."""
    return entry.type in ("user", "assistant") and not entry.is_sidechain


def _is_reply_or_prompt(entry: Entry) -> bool:
    # What a slash command adds is written as the user's too, but has no source.
    return _is_said(entry) and bool(entry.type == "assistant" or entry.prompt_source)


def _ends_a_turn(entry: Entry) -> bool:
    return bool(entry.outcome) or entry.text.startswith("[Request interrupted")


def _begins_or_ends_a_turn(entry: Entry) -> bool:
    return _is_said(entry) and bool(entry.prompt_source or _ends_a_turn(entry))


def ending(transcript: Path, since: datetime) -> Entry | None:
    """The model's last word, if it came after `since` and no prompt has followed it."""
    last = latest(transcript, Entry, _is_reply_or_prompt)
    return last if last and last.outcome and last.timestamp > since else None


def _has_words(entry: Entry) -> bool:
    own = entry.type == "assistant" and not (entry.is_sidechain or entry.is_api_error_message)
    return own and bool(entry.text)


def last_words(transcript: Path) -> str:
    return last.text if (last := latest(transcript, Entry, _has_words)) else ""


def queued_prompt(transcript: Path) -> str | None:
    """The prompt being answered, if it was typed during the turn before."""
    last = latest(transcript, Entry, _begins_or_ends_a_turn)
    return last.text if last and last.prompt_source == "queued" and not _ends_a_turn(last) else None


def receipt(line: bytes) -> datetime | None:
    entry = msgspec.json.decode(line, type=Entry)
    given = entry.type == "user" or entry.reason == "absorbed_mid_turn"
    return entry.timestamp if given and not entry.is_sidechain else None
