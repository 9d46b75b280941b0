"""Checks a commit out into a plain folder, whose files can later be moved into a new worktree.

git has no record of such a folder, and no hook or filter runs in it. Deleting it leaves no trace.
"""

import asyncio
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from . import hooks, repository, worktrees
from .command import Git

_DECIDES_THE_FILES = (
    r"^(core\.(autocrlf|eol|symlinks|filemode|ignorecase|attributesfile|sparsecheckout.*)"
    r"|attr\.tree|index\.sparse|filter\..*)$"
)
# With these, the index would depend on another file, or on the folder's path.
_PLAIN_INDEX = ("core.splitIndex=false", "core.fsmonitor=false", "core.untrackedCache=false")


class _Rules(NamedTuple):
    """What decides how files are written, apart from the commit."""

    settings: dict[str, str]
    attributes: list[bytes]


class LooseTree(NamedTuple):
    folder: Path
    """Holds `files/` and their `index`."""
    commit: str
    rules: _Rules
    begun: float
    """By the disk's clock, before any of its files was written."""


@dataclass(frozen=True)
class Moved:
    index: bytes
    begun: float

    def index_beside(self, others: Iterable[Path]) -> bytes | None:
        """None if one of these is newer than the files, which must then all be written again.

        Or `make` would take a copied build for up to date, as it never does after a checkout.
        """
        files = (each for each in others if not each.is_symlink())
        return None if any(each.lstat().st_mtime >= self.begun for each in files) else self.index


async def make(repo: Git, folder: Path, commit: str) -> LooseTree:
    """Files that have a filter, such as LFS, are left for the worktree to check out."""
    (files := folder / "files").mkdir()
    begun, rules = files.stat().st_mtime, await _rules(repo)
    git = repo.at(files).with_variables(
        GIT_DIR=str(await repository.git_folder(repo)),
        GIT_WORK_TREE=str(files),
        GIT_INDEX_FILE=str(folder / "index"),
    )
    filters = {key.rpartition(".")[0] for key in rules.settings if key.startswith("filter.")}
    off = (f"{each}.{key}" for each in filters for key in ("smudge=", "process=", "required=false"))
    git = (await hooks.Settings.read(repo)).switched_off(git).with_settings(*_PLAIN_INDEX, *off)
    await worktrees.write_files(git, commit)
    if filters:
        asking = replace(git, feed=await git.raw("ls-files", "-z"))
        said = (await asking.raw("check-attr", "--cached", "--stdin", "-z", "filter")).split(b"\0")
        found = zip(said[::3], said[2::3], strict=False)
        names = [os.fsdecode(name) for name, value in found if value != b"unspecified"]
        await asyncio.to_thread(_remove, files, names)
    return LooseTree(folder, commit, rules, begun)


async def move_into(git: Git, tree: LooseTree) -> Moved | None:
    """Give an empty worktree the files that its checkout would write just so, if it can.

    The others are removed first, so a checkout that has to do without their index is right too.
    """
    changes = ("diff-tree", "-r", "--name-only", "-z", "--ignore-submodules=none", tree.commit)
    rules, changed = await asyncio.gather(_rules(git), git.entries(*changes, "HEAD", "--"))
    if rules != tree.rules or any(name.endswith(".gitattributes") for name in changed):
        return None
    files, empty = tree.folder / "files", tree.folder / "empty"
    index = (tree.folder / "index").read_bytes()
    shutil.copy2(git.folder / ".git", files)
    await asyncio.to_thread(_remove, files, changed)
    git.folder.rename(empty)
    try:
        files.rename(git.folder)
    except OSError:
        empty.rename(git.folder)
        raise
    return Moved(index, tree.begun)


async def _rules(git: Git) -> _Rules:
    settings, home = await repository.settings(git, _DECIDES_THE_FILES), git.environment.get("HOME")
    usual = f"{git.environment.get('XDG_CONFIG_HOME') or '~/.config'}/git/attributes"
    users = settings.get("core.attributesfile", usual)
    files = (
        repository.shared_folder(await repository.git_folder(git)) / "info/attributes",
        git.folder / (f"{home}{users[1:]}" if users.startswith("~/") else users),
    )
    return _Rules(settings, [file.read_bytes() for file in files if file.is_file()])


def _remove(root: Path, names: Iterable[str]) -> None:
    """With the folders that this leaves empty. A name may be missing, or lead through a symlink."""
    root = root.resolve()
    for path in (root / name for name in names):
        if os.path.realpath(path.parent) != str(path.parent) or not os.path.lexists(path):
            continue
        if path.is_symlink() or not path.is_dir():
            path.unlink()
            path = path.parent
        with suppress(OSError):
            for folder in (path, *path.parents)[: len(path.parts) - len(root.parts)]:
                folder.rmdir()
