"""What the adapters share for finding the conversations that their agents have stored.

Transcripts reach hundreds of megabytes, and may be torn or damaged. So only their two ends are
read, and a file that makes no sense is passed over. All of this blocks.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .. import text
from ..sandbox.untrusted import open_file
from .json_lines import entries

_Entry = TypeVar("_Entry")

_BEGINNING, _END = 32 * 2**20, 256 * 2**10
"""Bytes. A first prompt holds the pictures that were pasted into it."""
_LONGEST_TITLE = 200
# It goes into file names and command lines.
_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,127}", re.ASCII)


class Conversation(NamedTuple):
    agent: str
    id: str
    transcript: Path
    folder: Path
    """Where it was begun."""
    title: str
    """The name that the agent or the user gave it, or else its first prompt."""
    updated: datetime


class Heading(NamedTuple):
    """What a transcript says of itself."""

    id: str
    folder: str
    title: str


def read_all(
    agent: str, files: Iterable[Path], read: Callable[[Path], Heading | None]
) -> Iterator[Conversation]:
    for file in files:
        with suppress(OSError, ValueError, OverflowError, RecursionError):
            # Opening a pipe would wait for ever.
            if heading := file.is_file() and read(file):
                yield from checked(agent, file, heading, file.stat().st_mtime)


def checked(agent: str, file: Path, heading: Heading, updated: float) -> Iterator[Conversation]:
    """The conversation, unless its id or folder makes no sense."""
    if _ID.fullmatch(heading.id) and heading.folder[:1] == "/":
        title = text.one_line(heading.title[: 10 * _LONGEST_TITLE])[:_LONGEST_TITLE]
        when = datetime.fromtimestamp(updated, UTC)
        yield Conversation(agent, heading.id, file, Path(heading.folder), title, when)


def first_entries(file: Path, kind: type[_Entry]) -> Iterator[_Entry]:
    with open_file(file) as opened:
        lines = iter(lambda: opened.readline(max(0, _BEGINNING - opened.tell())), b"")
        yield from entries(lines, kind)


def last_entries(file: Path, kind: type[_Entry]) -> list[_Entry]:
    with open_file(file) as opened:
        opened.seek(max(0, opened.seek(0, os.SEEK_END) - _END))
        return list(entries(opened.read(_END).split(b"\n"), kind))


def words_of(content: Any) -> str:
    """A message's content is text, or a list of blocks of which some are."""
    blocks = content if isinstance(content, list) else [{"text": content}]
    texts = (block.get("text") for block in blocks if isinstance(block, dict))
    return "\n".join(each for each in texts if isinstance(each, str)).strip()


def files_by_folder(store: Path, roots: Sequence[Path]) -> Iterator[Path]:
    """For an agent that files transcripts under their folder's path, with dashes in it.

    Several paths get one name and a long name is cut short, so this may find too many.
    """

    def letters(name: object) -> str:
        return re.sub(r"[^A-Za-z0-9]", "", str(name))[:100]

    wanted = tuple(map(letters, roots))
    for folder in store.glob("*"):
        if letters(folder.name).startswith(wanted):
            yield from folder.glob("*.jsonl")


def newest_in_use(
    found: Sequence[Conversation], running: Mapping[int, Path], known: Container[int]
) -> set[str]:
    """For an agent that takes no lock: each process is taken to have its folder's newest."""
    left = Counter(folder for pid, folder in running.items() if pid not in known)
    taken = set()
    for each in sorted(found, key=lambda each: each.updated, reverse=True):
        if left[folder := each.folder.resolve()]:
            left[folder] -= 1
            taken.add(each.id)
    return taken


def user_path(environment: Mapping[str, str], path: str) -> Path:
    """With the caller's home for `~`, which need not be the supervisor's."""
    if path == "~" or path.startswith("~/"):
        return Path(environment.get("HOME") or Path.home(), path[2:])
    return Path(environment.get("PWD", ""), path)
