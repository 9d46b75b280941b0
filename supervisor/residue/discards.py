"""What the trash remembers of discarded work, besides its files.

The note lies beside the folder of files, and a ref holds the commits until that folder has gone.
"""

import asyncio
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json

from ...recovery import trash
from ...recovery.errors import HeelerError
from ...recovery.files import write_whole
from ...recovery.home import Home
from ..engine import Engine
from ..model.steps import Step
from ..model.workspaces import Workspace
from ..system.git.command import Git


class Away(Struct, frozen=True, kw_only=True):
    """Files that went to a host's own trash."""

    folder: str
    files: tuple[str, ...]

    @property
    def name(self) -> str:
        return Path(self.folder).name


class Note(Struct, frozen=True, kw_only=True):
    name: str
    """That of its folder in the trash."""
    repo: str
    workspace: Workspace
    run: str | None = None
    step: Step | None = None
    """As it was."""
    whole: bool = True
    """The worktree goes too."""
    deleted: tuple[str, ...] = ()
    """The tracked files that it had deleted."""
    index: str | None = None
    """The tree of what was staged."""
    commits: tuple[str, ...] = ()
    tip: str | None = None
    head: str | None = None
    floor: str | None = None
    away: Away | None = None
    finished: bool = False

    @property
    def files(self) -> tuple[str, ...]:
        """Those that its folder here does not show."""
        return self.away.files if self.away else self.deleted

    @property
    def ref(self) -> str:
        return f"refs/heeler/trash/{self.name}"


def _file(home: Home, name: str) -> Path:
    return home.trash / f"{name}.json"


def write(home: Home, note: Note) -> None:
    write_whole(_file(home, note.name), json.encode(note))


def notes(home: Home) -> dict[str, Note]:
    """By name, the oldest first."""
    found: list[tuple[float, Note]] = []
    for file in trash.notes(home):
        with suppress(OSError, DecodeError, UnicodeDecodeError):
            found.append((file.stat().st_mtime, json.decode(file.read_bytes(), type=Note)))
    return {note.name: note for _, note in sorted(found, key=lambda each: each[0])}


async def forget(home: Home, git: Git, note: Note) -> None:
    if note.workspace.branch and Path(note.repo).is_dir():
        await git.at(note.repo).raw("update-ref", "-d", note.ref)
    _file(home, note.name).unlink(missing_ok=True)


async def empty_trash(engine: Engine) -> None:
    with suppress(OSError):
        await asyncio.to_thread(trash.empty, engine.home)
    await forget_emptied(engine)


async def forget_emptied(engine: Engine) -> None:
    """Let git have the commits whose time in the trash is over."""
    for note in notes(engine.home).values():
        if not (engine.home.trash / note.name).exists():
            with suppress(HeelerError, OSError):
                await forget(engine.home, engine.git(note.repo), note)
