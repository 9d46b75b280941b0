"""Makes a commit of a worktree as it stands, and changes nothing in it or in its repository."""

import asyncio
import os
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from . import hooks, repository, status, trees
from .command import Git

# Anything larger is data or build output, which would be read again after every edit.
_MOST_FILES, _MOST_BYTES = 1000, 20 * 2**20
_MOST_UNTRACKED, _MOST_LEFT_OUT = 5000, 500


class Snapshot(NamedTuple):
    commit: str
    head: str
    content: tuple[str, ...] = ()
    """The tree and the parents of a commit that was made for uncommitted changes."""
    skipped: frozenset[str] = frozenset()
    """The absolute paths of what is ignored or too large."""
    size: int = 0
    """At most so many bytes were written for it."""


async def apart(git: Git, folder: Path) -> Git:
    """git that keeps its new objects in this empty folder, and runs no hook."""
    git = await repository.with_objects_in(git, folder)
    git = (await hooks.Settings.read(git)).switched_off(git)
    # A split index has its larger part in the git folder, and LFS's filter writes there too.
    elsewhere = ("core.splitIndex=false", f"lfs.storage={folder}/lfs")
    quick = ("core.looseCompression=1", "core.fsync=none", "core.safecrlf=false")
    return git.with_settings("core.fsmonitor=false", *elsewhere, *quick)


async def take(git: Git, branch: str, last: Snapshot | None) -> Snapshot:
    """`git` is one from `apart`, at the worktree's root."""
    entries = await status.everything(git)
    head = await git.text("rev-parse", "--verify", "HEAD")
    ignored = {str(git.folder / entry[3:]) for entry in entries if entry.startswith("!!")}
    changed = [entry for entry in entries if not entry.startswith("!!")]
    large, size = await asyncio.to_thread(_weigh, git.folder, changed, ignored)
    skipped = frozenset({*ignored, *(str(git.folder / name) for name in large)})
    operation = await status.unfinished_operation(git)
    # Conflict markers and half a rebase are nobody's work, so its last commit stands for it.
    if operation == "rebase":
        head = await repository.resolve(git, f"refs/heads/{branch}") or head
    unsettled = operation == "rebase" or any(map(_is_unmerged, changed))
    merging = await repository.resolve(git, "MERGE_HEAD") if operation == "merge" else None
    if unsettled or (len(changed) == len(large) and not merging):
        return Snapshot(head, head, skipped=skipped)
    tree, *parents = content = (await tree_of_files(git, large), head, *filter(None, [merging]))
    if last and last.content == content:
        return last._replace(skipped=skipped, size=0)
    return Snapshot(await trees.draft(git, tree, parents), head, content, skipped, size)


def _is_unmerged(entry: str) -> bool:
    return "U" in entry[:2] or entry[:2] in ("AA", "DD")


async def tree_of_files(git: Git, left_out: list[str]) -> str:
    which = ["--all", "--", ".", *(f":(exclude,literal){name}" for name in left_out)]
    adding = ("add", "--ignore-errors", *(["--update"] if left_out[_MOST_LEFT_OUT:] else which))
    async with status.spare_index(git) as spare:
        # 1 means that a file could not be read, and that the others were added.
        if (done := await spare.attempt(*adding)).code > 1:
            raise git.failure(adding, done)
        return await spare.text("write-tree")


def _weigh(root: Path, changed: list[str], ignored: Container[str]) -> tuple[list[str], int]:
    """The files and untracked folders that are too large, and the size of all the rest."""
    large: list[str] = []
    room, total = _MOST_UNTRACKED, 0
    for entry in changed:
        path, untracked = root / entry[3:], entry.startswith("??")
        sizes = _sizes(path, ignored)
        if (untracked and len(sizes) > min(room, _MOST_FILES)) or sum(sizes) > _MOST_BYTES:
            large.append(entry[3:])
        else:
            room, total = room - len(sizes) * untracked, total + sum(sizes)
    return large, total


def _sizes(path: Path, ignored: Container[str]) -> list[int]:
    """Of a file, or of enough of a folder's files to tell that it has too many."""
    is_folder = path.is_dir() and not path.is_symlink()
    below = (Path(top, name) for top, names in walk(path, ignored) for name in names)
    sizes: list[int] = []
    for file in below if is_folder else [path]:
        with suppress(OSError):
            sizes += [] if str(file) in ignored else [file.lstat().st_size]
        if len(sizes) > _MOST_FILES:
            break
    return sizes


def walk(root: Path, skipped: Container[str]) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files' names, less what is skipped and what is another repository's."""
    for top, folders, files in os.walk(root):
        if top != str(root) and (".git" in files or ".git" in folders):
            folders.clear()
            continue
        folders[:] = [each for each in folders if each != ".git" and f"{top}/{each}" not in skipped]
        yield top, files
