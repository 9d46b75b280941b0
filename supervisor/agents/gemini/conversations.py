"""Finds and reads the conversations that Gemini CLI has stored."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from ...system import processes
from .. import conversations
from ..conversations import Conversation, Heading
from ..json_lines import entries, latest

# It leaves these out when it loads a conversation, and cannot load one that has nothing else.
_NOT_PROMPTS = ("/", "?", "<session_context>", "<hook_context>")


class _Changes(Struct):
    summary: str | None = None


class _Entry(Struct, rename="camel"):
    session_id: str | None = None
    kind: str | None = None
    type: str | None = None
    timestamp: datetime | None = None
    content: Any = None
    changes: _Changes | None = field(default=None, name="$set")


def user_folder(environment: Mapping[str, str]) -> Path:
    return (
        conversations.user_path(environment, environment.get("GEMINI_CLI_HOME") or "~") / ".gemini"
    )


def stored(environment: Mapping[str, str], roots: Sequence[Path]) -> Iterator[Conversation]:
    for marker in user_folder(environment).glob("tmp/*/.project_root"):
        with suppress(OSError, ValueError):
            folder = marker.read_text().strip() if marker.is_file() else ""
            if any(map(Path(folder).resolve().is_relative_to, roots)):
                files = marker.parent.glob("chats/session-*.jsonl")
                yield from conversations.read_all(
                    "gemini", files, lambda file, folder=folder: _heading(file, folder)
                )


def _heading(file: Path, folder: str) -> Heading | None:
    lines = conversations.first_entries(file, _Entry)
    if not ((first := next(lines, None)) and first.session_id and first.kind != "subagent"):
        return None
    if not (prompt := next(filter(None, map(_prompt, lines)), None)):
        return None
    changes = (each.changes for each in conversations.last_entries(file, _Entry)[::-1])
    summary = next((each.summary for each in changes if each and each.summary), None)
    return Heading(first.session_id, folder, summary or prompt)


def _prompt(entry: _Entry) -> str:
    words = conversations.words_of(entry.content) if entry.type == "user" else ""
    return "" if words.startswith(_NOT_PROMPTS) else words


def _reply(entry: _Entry) -> str:
    return conversations.words_of(entry.content) if entry.type == "gemini" else ""


def can_be_loaded(transcript: Path) -> bool:
    lines = conversations.first_entries(transcript, _Entry)
    return any(entry.type == "gemini" or _prompt(entry) for entry in lines)


def prompted(line: bytes) -> datetime | None:
    """What is merely shown on its screen is in the transcript too."""
    return next((each.timestamp for each in entries([line], _Entry) if each.type == "user"), None)


def last_words(transcript: Path) -> str:
    return _reply(last) if (last := latest(transcript, _Entry, _reply)) else ""


def open_ones(found: Sequence[Conversation], known: Container[int]) -> set[str]:
    return conversations.newest_in_use(found, processes.script_folders("gemini"), known)
