"""Merges commits into a worktree, leaving a conflict there to be settled."""

import asyncio
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ....recovery.files import lies_in
from . import diffs, history, hooks, repository, status
from .command import Git, in_batches

# These merges are Heeler's bookkeeping, so the user's hooks, merge options and recorded
# resolutions stay out of them: none may prompt, refuse, or hide a conflict.
_PLAIN = (
    *("merge.verifySignatures=false", "merge.autoStash=false", "pull.twohead=ort"),
    *("rerere.enabled=false", "gc.auto=0", "maintenance.auto=false"),
)
SIGNING_SECONDS = 120.0
"""Long enough to type a passphrase or touch a key."""


async def independent(git: Git, commits: Sequence[str]) -> list[str]:
    """The commits that no other of them contains, in their order."""
    unique = list(dict.fromkeys(commits))
    if len(unique) == 2 and history.known_to_contain(*unique):
        return unique[:1]
    if len(unique) < 2:
        return unique
    tips = set(await git.words("merge-base", "--independent", *unique))
    return [commit for commit in unique if commit in tips]


async def merge_all(
    git: Git, commits: Sequence[str], message: str, *, conflicts_last: bool = False
) -> list[str]:
    """Make HEAD contain every commit, or return the files that conflict. Safe to repeat.

    With `conflicts_last`, whoever settles a conflict has all the commits that merge cleanly.
    """
    queue = list(commits)
    for at, commit in enumerate(queue, 1):
        if await repository.contains(git, "HEAD", commit):
            continue
        unhooked = (await hooks.Settings.read(git)).switched_off(git)
        plain = await with_identity(unhooked.with_settings(*_PLAIN))
        if files := await _conclude(plain):
            return files
        may_wait = conflicts_last and at <= len(commits) and queue[at:]
        if may_wait and await _would_conflict(plain, commit):
            queue.append(commit)
            continue
        merge = ("merge", "--ff", "--no-commit", "--no-log", "-m", message, commit)
        async with status.ready_to_merge(plain, commit):
            paths = await git.entries("diff-tree", "-r", "--name-only", "-z", "HEAD", commit)
            before = await asyncio.to_thread(_stamps, git.folder, paths)
            done = await plain.attempt(*merge)
        if done.code:
            if files := await _conflicted(git):
                return files
            await _take_back(plain, paths, before)
            raise git.failure(merge, done)
        await _conclude(plain)
    return []


def _stamps(folder: Path, paths: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Of those that are files, what changes when git writes one."""
    stamps = {}
    for path in (path for path in paths if lies_in(folder, path)):
        with suppress(OSError):
            if not stat.S_ISDIR((found := (folder / path).lstat()).st_mode):
                stamps[path] = found.st_ino, found.st_ctime_ns
    return stamps


async def _take_back(git: Git, paths: Sequence[str], before: dict[str, tuple[int, int]]) -> None:
    """What a merge wrote before it stopped, as on a full disk, would be in the way of the next."""

    def remove_written() -> list[str]:
        now = _stamps(git.folder, paths)
        for path in (path for path in now if now[path] != before.get(path)):
            (git.folder / path).unlink()
        return [path for path in before if now.get(path) != before[path]]

    had = await asyncio.to_thread(remove_written)
    restored = [await git.succeeds("checkout-index", "--", *some) for some in in_batches(had)]
    if not all(restored):  # A file that is missing is not in the way, but half of one is.
        await asyncio.to_thread(remove_written)


async def _would_conflict(git: Git, commit: str) -> bool:
    return (await git.attempt("merge-tree", "--write-tree", "HEAD", commit)).code == 1


async def _conclude(git: Git) -> list[str]:
    """Commit the merge that is under way, if there is one, or return the files that conflict."""
    if not (await repository.git_folder(git) / "MERGE_HEAD").exists():
        return []
    commit = ("commit", "--no-edit", "--cleanup=strip")
    # It lands like any other commit, so it is signed if the user's are.
    if await replace(git, timeout=SIGNING_SECONDS).succeeds(*commit):
        return []
    if files := await _conflicted(git):
        return files
    # A key that is locked must not hold a plan up. Landing says which merges are unsigned.
    await git.raw(*commit, "--no-gpg-sign")
    return []


async def _conflicted(git: Git) -> list[str]:
    return await git.entries("diff", *diffs.PLAIN, "--name-only", "--diff-filter=U", "-z")


async def with_identity(git: Git) -> Git:
    if await git.succeeds("var", "GIT_COMMITTER_IDENT"):
        return git
    return git.with_variables(
        GIT_AUTHOR_NAME="Heeler",
        GIT_AUTHOR_EMAIL="heeler@localhost",
        GIT_COMMITTER_NAME="Heeler",
        GIT_COMMITTER_EMAIL="heeler@localhost",
    )
