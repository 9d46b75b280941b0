"""Reads Codex's transcripts, which it calls rollouts."""

import json
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...model.runs import Outcome
from ..adapter import entries

_TAIL_BYTES = 64 * 2**10


class Entry(Struct):
    type: str = ""
    turn_id: str | None = None
    role: str | None = None
    content: Any = None
    last_agent_message: str | None = None
    error: Any = None

    @property
    def outcome(self) -> Outcome | None:
        """How a turn ended, if this is its end."""
        if self.type == "task_complete":
            return Outcome.FAILED if self.error else Outcome.OK
        return Outcome.ABORTED if self.type == "turn_aborted" else None

    def is_prompt(self, text: str) -> bool:
        return self.role == "user" and any(part.get("text") == text for part in self.content or ())


class Line(Struct):
    timestamp: datetime
    payload: Entry


def latest_outcome(file: Path) -> Outcome | None:
    """How the latest turn ended, unless it is still under way."""
    with suppress(FileNotFoundError), file.open("rb") as lines:
        lines.seek(max(0, lines.seek(0, os.SEEK_END) - _TAIL_BYTES))
        for line in entries(reversed(lines.readlines()), Line):
            if line.payload.outcome or line.payload.type == "task_started":
                return line.payload.outcome
    return None


def final_text(file: Path, since: datetime) -> str | None:
    """Of the first turn that succeeded after `since`."""
    with file.open("rb") as lines:
        for line in entries((line for line in lines if b'"task_complete"' in line), Line):
            entry = line.payload
            if line.timestamp > since and entry.outcome is Outcome.OK and entry.last_agent_message:
                return entry.last_agent_message
    return None


def cause(error: str) -> str:
    """An error's own words. Codex passes on some responses of the API whole."""
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(error)["error"]["message"])
    return error
