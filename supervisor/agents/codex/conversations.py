"""Finds the conversations that Codex has stored, and those that it has open.

Its app server could list them, but takes seconds to start and lists only one exact folder.
"""

import fcntl
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from .. import conversations
from ..conversations import Conversation, Heading
from ..json_lines import entries

# Codex writes these as the user's.
_NOT_PROMPTS = ("<environment_context", "<user_", "<turn_aborted", "# AGENTS.md instructions")


class _Payload(Struct):
    type: str | None = None
    id: str | None = None
    cwd: str | None = None
    source: Any = None
    role: str | None = None
    content: Any = None
    message: Any = None


class _Line(Struct):
    type: str
    payload: _Payload


class _Name(Struct):
    id: str
    thread_name: str


def user_folder(environment: Mapping[str, str]) -> Path:
    return conversations.user_path(environment, environment.get("CODEX_HOME") or "~/.codex")


def stored(environment: Mapping[str, str], roots: Sequence[Path]) -> Iterator[Conversation]:
    home, names = user_folder(environment), dict[str, str]()
    with suppress(OSError), (home / "session_index.jsonl").open("rb") as index:
        names = {each.id: each.thread_name for each in entries(index, _Name)}

    def heading(file: Path) -> Heading | None:
        lines = conversations.first_entries(file, _Line)
        if not (first := next(lines, None)) or first.type != "session_meta":
            return None
        thread, folder, source = first.payload.id, first.payload.cwd, first.payload.source
        if not (thread and folder) or (isinstance(source, dict) and "subagent" in source):
            return None
        if not any(map(Path(folder).resolve().is_relative_to, roots)):
            return None
        prompts = filter(None, (_prompt(line.payload) for line in lines))
        return Heading(thread, folder, names.get(thread) or next(prompts, ""))

    return conversations.read_all("codex", (home / "sessions").rglob("rollout-*.jsonl"), heading)


def _prompt(said: _Payload) -> str:
    if said.role != "user" and said.type != "user_message":
        return ""
    words = conversations.words_of(said.content or said.message)
    return "" if words.startswith(_NOT_PROMPTS) else words


def open_ones(environment: Mapping[str, str], threads: Iterable[str]) -> set[str]:
    """The process that writes a conversation holds a lock on a file of that name."""
    found = set()
    for thread in threads:
        file = user_folder(environment) / "thread-writer-locks" / f"{thread}.lock"
        with suppress(OSError), file.open("rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                found.add(thread)
    return found
