"""What a working tree holds beyond its last commit, leaving out changes that nobody made."""

import asyncio
import os
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ....recovery import space
from . import repository
from .command import Git, in_batches

_LARGEST_CONVERTED = 2**20

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
}
_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD")


async def uncommitted(git: Git) -> list[str]:
    """Changed and untracked paths, whatever the user's configuration hides from `git status`."""
    entries = await _status(git, "--untracked-files=normal", "--ignore-submodules=none")
    return await _less_unedited(git, [each for each in entries if not each.startswith("!!")])


async def edited(git: Git) -> list[str]:
    """Only the tracked files. A merge does not go into submodules, so those are left out."""
    return await _less_unedited(git, await _tracked(git))


async def ignored(git: Git) -> list[str]:
    entries = await _status(git, "--untracked-files=normal", "--ignored=matching")
    names = {Path(entry[3:]) for entry in entries if entry.startswith("!!")}
    # A folder of placeholders may hold one that git ignores anyway.
    return sorted(str(name) for name in names if names.isdisjoint(name.parents))


async def everything(git: Git) -> list[str]:
    """git's own entries for what is changed, untracked or ignored, such as `?? notes`."""
    options = ("--untracked-files=normal", "--ignored=matching", "--ignore-submodules=dirty")
    return await _status(git, *options)


async def _tracked(git: Git) -> list[str]:
    return await _status(git, "--untracked-files=no", "--ignore-submodules=all")


async def _status(git: Git, *options: str) -> list[str]:
    entries = await git.entries("status", "--porcelain", "-z", "--no-renames", *options)
    return [
        f"!!{entry[2:]}"
        if entry.startswith("?? .") and _placeholder(git.folder / entry[3:])
        else entry
        for entry in entries
    ]


def _placeholder(path: Path) -> bool:
    """An empty, read-only file, or a folder of nothing else. Such a dotfile counts as ignored.

    A sandbox makes them to mount over while a command runs, and leaves them if it is killed.
    """
    with suppress(OSError):
        found = path.lstat()
        if stat.S_ISDIR(found.st_mode):
            return all(map(_placeholder, path.iterdir()))
        return found.st_mode == stat.S_IFREG | 0o444 and not found.st_size
    return False


async def _less_unedited(git: Git, entries: list[str]) -> list[str]:
    unedited = set(await _unedited(git, entries))
    return [entry[3:] for entry in entries if entry[3:] not in unedited]


async def _unedited(git: Git, entries: list[str]) -> list[str]:
    """The files that git calls modified, though they are just as it checked them out.

    Their commit broke a rule in .gitattributes, as a CRLF file does under `eol=lf`, or a large
    file that was added without LFS. Neither a stash nor a reset makes them clean.
    """
    if not (modified := {entry[3:] for entry in entries if entry.startswith(" M")}):
        return []
    git = git.at(await git.text("rev-parse", "--show-toplevel"))
    comparing = ("diff-files", "--raw", "--no-abbrev", "--ignore-submodules=all", "-z")
    listing, blobs = await git.entries(*comparing), {}
    for record, path in zip(listing[::2], listing[1::2], strict=True):
        was, mode, blob, *_ = record.lstrip(":").split()
        if path in modified and was == mode and mode.startswith("100"):
            blobs[path] = blob
    hashes: list[str] = []
    for some in in_batches(list(blobs)):
        # A file that an agent has just removed ends the list early.
        done = await git.attempt("hash-object", "--no-filters", "--", *some)
        hashes += [*done.out.decode().split(), *[""] * len(some)][: len(some)]
    found = [path for path, held in zip(blobs, hashes, strict=True) if held == blobs[path]]
    # Each of the rest costs a process, and one real change settles that the tree is not clean.
    for path in sorted(blobs.keys() - found):
        if not await _is_as_converted(git, path, blobs[path]):
            break
        found.append(path)
    return found


async def _is_as_converted(git: Git, path: str, blob: str) -> bool:
    with suppress(OSError):
        if (file := git.folder / path).stat().st_size <= _LARGEST_CONVERTED:
            done = await git.attempt("cat-file", "--filters", f"--path={path}", blob)
            return not done.code and done.out == await asyncio.to_thread(file.read_bytes)
    return False


@asynccontextmanager
async def ready_to_merge(git: Git, commit: str) -> AsyncIterator[None]:
    """git refuses to replace an unedited file that it calls modified, but not a missing one."""
    if unedited := await _unedited(git, await _tracked(git)):
        changed = await git.entries("diff-tree", "-r", "--name-only", "-z", "HEAD", commit)
        unedited = sorted({*unedited} & {*changed})
    for path in unedited:
        (git.folder / path).unlink()
    try:
        yield
    finally:
        for some in in_batches([path for path in unedited if not (git.folder / path).exists()]):
            await git.attempt("checkout-index", "--quiet", "--", *some)


@asynccontextmanager
async def spare_index(git: Git) -> AsyncIterator[Git]:
    """git with a copy of its index, in which anything may be staged and unedited files are so."""
    with tempfile.TemporaryDirectory(dir=space.for_scratch()) as folder:
        index, copy = await repository.git_folder(git) / "index", Path(folder) / "index"
        if index.exists():
            await asyncio.to_thread(shutil.copy2, index, copy)
        git = git.with_variables(GIT_INDEX_FILE=str(copy))
        for some in in_batches(await _unedited(git, await _tracked(git))):
            root = git.at(await git.text("rev-parse", "--show-toplevel"))
            await root.raw("update-index", "--assume-unchanged", "--", *some)
        yield git


async def unfinished_operation(git: Git) -> str | None:
    folder = await repository.git_folder(git)
    for marker, name in _UNFINISHED.items():
        if os.path.lexists(folder / marker):
            return name
        in_table = marker in _REFS and (folder / "reftable").is_dir()
        if in_table and await repository.resolve(git, marker):
            return name
    return None
