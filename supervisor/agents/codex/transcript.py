"""Reads Codex's transcripts, which it calls rollouts."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...model.runs import Outcome
from ..json_lines import latest, newest_first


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


def _begins_or_ends_a_turn(line: Line) -> bool:
    return bool(line.payload.outcome) or line.payload.type == "task_started"


def latest_outcome(file: Path) -> Outcome | None:
    """How the latest turn ended, unless it is still under way."""
    last = latest(file, Line, _begins_or_ends_a_turn)
    return last.payload.outcome if last else None


def _has_words(line: Line) -> bool:
    return line.payload.role == "assistant" and isinstance(line.payload.content, list)


def last_words(file: Path) -> str:
    last = latest(file, Line, _has_words)
    return "\n".join(part.get("text", "") for part in last.payload.content) if last else ""


def _is_the_users(line: Line) -> bool:
    return line.payload.role == "user"


def was_last_told(file: Path, text: str) -> bool:
    last = latest(file, Line, _is_the_users)
    return bool(last and last.payload.is_prompt(text))


def open_turn(file: Path) -> str | None:
    """The id of the turn that is under way."""
    last = latest(file, Line, _begins_or_ends_a_turn)
    return last.payload.turn_id if last and not last.payload.outcome else None


def final_text(file: Path, since: datetime) -> str | None:
    """Of the first turn that succeeded after `since`."""
    text = None
    for line in newest_first(file, Line, b'"task_complete"'):
        if line.timestamp <= since:
            break
        if line.payload.outcome is Outcome.OK:
            text = line.payload.last_agent_message or text
    return text


def cause(error: str) -> str:
    """An error's own words. Codex passes on some responses of the API whole."""
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(error)["error"]["message"])
    return error
