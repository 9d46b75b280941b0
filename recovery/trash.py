"""The trash: a removed worktree's ignored files, such as `.env`, kept for a week."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath
from typing import Any

from .files import lies_in, make_folder, write_whole
from .home import Home

KEPT = timedelta(days=7)

_CACHES = {
    *("node_modules", "__pycache__", ".venv", ".tox", ".nox", ".gradle", ".next", ".turbo"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".parcel-cache", ".DS_Store"),
    ".cc-writes",
}


def is_cache(name: str) -> bool:
    """Whether an ignored path is one that a tool makes again by itself."""
    path = PurePath(name)
    return path.suffix in (".pyc", ".egg-info") or not _CACHES.isdisjoint(path.parts)


def move(names: Iterable[str], source: Path, target: Path) -> None:
    """Move relative paths between a worktree and its trash.

    Nothing is overwritten, and no link is followed.
    """
    for name in (each for each in names if lies_in(source, each)):
        destination = _folder_in(target, PurePath(name).parent) / PurePath(name).name
        while destination.is_symlink() or destination.exists():
            destination = destination.with_name(f"{destination.name}~")
        shutil.move(source / name, destination)


def _folder_in(folder: Path, name: PurePath) -> Path:
    for part in name.parts:
        folder /= part
        while folder.is_symlink() or folder.is_file():
            folder = folder.with_name(f"{folder.name}~")
    return make_folder(folder)


def folders(home: Home) -> list[Path]:
    """One for each run, named by its id."""
    return sorted(each for each in home.trash.glob("*") if each.is_dir() and not each.is_symlink())


def notes(home: Home) -> list[Path]:
    """One lies beside each folder of discarded work."""
    return list(home.trash.glob("*.json"))


def rewrite_notes(home: Home, change: Callable[[Any], Any]) -> None:
    """Each keeps its time, which says in what order they come back."""
    for file in notes(home):
        with suppress(FileNotFoundError, ValueError):
            if (changed := change(note := json.loads(file.read_bytes()))) != note:
                write_whole(file, json.dumps(changed).encode(), at=file.stat().st_mtime)


def files(folder: Path) -> list[str]:
    """Relative paths. A symlink counts as a file."""
    found = []
    for parent, inner, names in os.walk(folder):
        links = [name for name in inner if Path(parent, name).is_symlink()]
        found += [str(Path(parent, name).relative_to(folder)) for name in (*names, *links)]
    return sorted(found)


def expiry(folder: Path) -> datetime:
    return datetime.fromtimestamp(folder.stat().st_mtime, UTC) + KEPT


def restore(folder: Path, target: Path) -> list[str]:
    unlock(folder)
    move(names := files(folder), folder, target)
    shutil.rmtree(folder)
    return names


def empty(home: Home, *, everything: bool = False) -> list[str]:
    """Delete what has expired, and return its runs."""
    due = [each for each in folders(home) if everything or expiry(each) < datetime.now(UTC)]
    for folder in due:
        unlock(folder)
        shutil.rmtree(folder)
    return [folder.name for folder in due]


def unlock(folder: Path) -> None:
    """Nothing can leave a read-only folder, such as those in Go's and Bazel's caches."""
    for parent, inner, _ in os.walk(folder):
        for each in (Path(parent, name) for name in inner):
            if not each.is_symlink() and not os.access(each, os.R_OK | os.W_OK | os.X_OK):
                each.chmod(0o700)
