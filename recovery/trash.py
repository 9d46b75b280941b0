"""The trash: a removed worktree's ignored files, such as `.env`, kept for a week."""

import shutil
import time
from collections.abc import Iterable
from pathlib import Path, PurePath

from .files import make_folder
from .home import Home

KEPT_SECONDS = 7 * 24 * 3600

_CACHES = {
    *("node_modules", "__pycache__", ".venv", ".tox", ".nox", ".gradle", ".next", ".turbo"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".parcel-cache", ".DS_Store"),
}


def is_cache(name: str) -> bool:
    """Whether an ignored path is one that a tool makes again by itself."""
    return name.endswith(".pyc") or not _CACHES.isdisjoint(PurePath(name).parts)


def move(names: Iterable[str], source: Path, target: Path) -> None:
    """Move relative paths between a worktree and its trash. Nothing is overwritten."""
    for name in names:
        destination = make_folder((target / name).parent) / PurePath(name).name
        while destination.is_symlink() or destination.exists():
            destination = destination.with_name(f"{destination.name}~")
        shutil.move(source / name, destination)


def empty_expired(home: Home) -> None:
    for folder in home.trash.glob("*"):
        if not folder.is_symlink() and time.time() - folder.stat().st_mtime > KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
