"""Lists what lies in the locator, artifact and worktree folders. No symlink is followed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .home import Home


class Found(NamedTuple):
    path: Path
    regular: bool
    """It is a plain file, or for a worktree a plain folder, at the right depth."""


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        # A dot marks a draft that is about to be renamed, or a file manager's notes.
        return [entry for entry in entries if not entry.name.startswith(".")]
    return []


def _at_depth(folder: Path | str, depth: int, *, folders: bool) -> Iterator[Found]:
    for entry in _entries(folder):
        is_folder = entry.is_dir(follow_symlinks=False)
        if depth > 1 and is_folder:
            yield from _at_depth(entry.path, depth - 1, folders=folders)
        else:
            regular = is_folder if folders else entry.is_file(follow_symlinks=False)
            yield Found(Path(entry.path), regular and depth == 1)


def locators(home: Home) -> list[Found]:
    return list(_at_depth(home.locators, 2, folders=False))


def artifacts(home: Home) -> list[Found]:
    return list(_at_depth(home.artifacts, 2, folders=False))


def artifacts_of(home: Home, owner: str) -> list[Path]:
    """Only its plain Markdown files."""
    folder = home.artifacts / owner
    found = [] if folder.is_symlink() else _at_depth(folder, 1, folders=False)
    return [file for file, regular in found if regular and file.suffix == ".md"]


def worktrees(home: Home) -> list[Found]:
    return [found for each in home.worktree_folders for found in _at_depth(each, 3, folders=True)]
