"""Finds the conversations that Pi has stored, and those that it seems to have open."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...system import processes
from .. import conversations
from ..conversations import Conversation, Heading
from ..json_lines import entries


class _Message(Struct):
    role: str = ""
    content: Any = None


class _Entry(Struct):
    type: str
    id: str | None = None
    cwd: str | None = None
    name: str | None = None
    message: _Message | None = None


class _Settings(Struct, rename="camel"):
    session_dir: str


def user_folder(environment: Mapping[str, str]) -> Path:
    named = environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"
    return conversations.user_path(environment, named)


def stored(environment: Mapping[str, str], roots: Sequence[Path]) -> Iterator[Conversation]:
    own = user_folder(environment)
    chosen = (folder.glob("*.jsonl") for folder in _chosen_folders(environment, own, roots))
    files = chain(conversations.files_by_folder(own / "sessions", roots), *chosen)
    return conversations.read_all("pi", files, _heading)


def _chosen_folders(environment: Mapping[str, str], own: Path, roots: Sequence[Path]) -> set[Path]:
    """Where the user has told Pi to keep them instead. A relative path is in each project."""
    found = set()
    for root in roots:
        named = [environment.get("PI_CODING_AGENT_SESSION_DIR")]
        for file in (own / "settings.json", root / ".pi/settings.json"):
            with suppress(OSError):
                named += [each.session_dir for each in entries([file.read_bytes()], _Settings)]
        there = {**environment, "PWD": str(root)}
        found |= {conversations.user_path(there, name) for name in named if name}
    return found


def _heading(file: Path) -> Heading | None:
    lines = conversations.first_entries(file, _Entry)
    if not ((first := next(lines, None)) and first.type == "session" and first.id and first.cwd):
        return None
    prompt, seen = "", []
    for entry in lines:
        if entry.message and entry.message.role == "user":
            prompt = conversations.words_of(entry.message.content)
            break
        seen.append(entry)
    latest = [*seen, *conversations.last_entries(file, _Entry)][::-1]
    names = (each.name for each in latest if each.type == "session_info")
    return Heading(first.id, first.cwd, next(names, None) or prompt)


def open_ones(found: Sequence[Conversation], known: Container[int]) -> set[str]:
    """Pi takes no lock and hides its arguments. So each Pi is taken to have its folder's newest."""
    return conversations.newest_in_use(found, processes.working_folders("pi"), known)
