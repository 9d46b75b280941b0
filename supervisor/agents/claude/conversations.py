"""Finds the conversations that Claude Code has stored, and those that it has open."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...system import processes
from .. import conversations
from ..conversations import Conversation, Heading
from ..json_lines import entries
from . import status

# Claude Code writes these as the user's, around a slash command or a shell command.
_NOT_PROMPTS = ("<command-", "<local-command-", "<bash-", "<system-reminder>", "[Request interr")


class _Message(Struct):
    content: Any = None


class _Entry(Struct, rename="camel"):
    type: str = ""
    cwd: str | None = None
    message: _Message | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: str | None = None


class _Session(Struct, rename="camel"):
    session_id: str


def stored(environment: Mapping[str, str], roots: Sequence[Path]) -> Iterator[Conversation]:
    files = conversations.files_by_folder(user_folder(environment) / "projects", roots)
    return conversations.read_all("claude", files, _heading)


def user_folder(environment: Mapping[str, str]) -> Path:
    return conversations.user_path(environment, str(status.user_folder(environment)))


def _heading(file: Path) -> Heading | None:
    folder, prompt, seen = None, "", list[_Entry]()
    for entry in conversations.first_entries(file, _Entry):
        if entry.is_sidechain:
            continue
        folder = folder or entry.cwd
        if not entry.message:
            seen.append(entry)
        elif entry.type == "user" and not entry.is_meta:
            words = conversations.words_of(entry.message.content)
            prompt = "" if words.startswith(_NOT_PROMPTS) else words
        if folder and (prompt or entry.type == "assistant"):
            break
    else:
        return None
    latest = [*seen, *conversations.last_entries(file, _Entry)][::-1]
    titles = [each.custom_title for each in latest]
    titles += [each.ai_title or each.summary for each in latest]
    return Heading(file.stem, folder, next(filter(None, titles), prompt))


def open_ones(environment: Mapping[str, str]) -> set[str]:
    """Each process has a file that names its conversation. One that is killed leaves it behind."""
    found: set[str] = set()
    for file in (user_folder(environment) / "sessions").glob("*.json"):
        with suppress(OSError, ValueError, OverflowError):
            if file.is_file() and processes.began_before(int(file.stem), file.stat().st_mtime):
                found |= {each.session_id for each in entries([file.read_bytes()], _Session)}
    return found
