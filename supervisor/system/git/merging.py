"""Merges commits into a worktree, leaving a conflict there to be settled."""

import asyncio
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ....recovery.errors import HeelerError
from ....recovery.files import lies_in, write_whole
from ...text import listed
from . import diffs, history, hooks, repository, status, worktrees
from .command import Git, in_batches

# These merges are Heeler's bookkeeping, so the user's hooks, merge options and recorded
# resolutions stay out of them: none may prompt, refuse, or hide a conflict.
_PLAIN = (
    *("merge.verifySignatures=false", "merge.autoStash=false", "pull.twohead=ort"),
    *("rerere.enabled=false", "gc.auto=0", "maintenance.auto=false"),
)
_STAGED = ("diff-index", "--cached", "--name-only", "--ignore-submodules=none", "-z")
_BEGUN = "heeler-merging"
"""In the git folder, while files are being written. It names the commit."""
SIGNING_SECONDS = 120.0
"""Long enough to type a passphrase or touch a key."""
IN_THE_WAY = "edits_in_the_way"
"""The code of the error for a merge that was not begun, since it could lose uncommitted work."""
SUBMODULE = "160000"


async def independent(git: Git, commits: Sequence[str]) -> list[str]:
    """The commits that no other of them contains, in their order."""
    unique = list(dict.fromkeys(commits))
    if len(unique) == 2 and history.known_to_contain(*unique):
        return unique[:1]
    if len(unique) < 2:
        return unique
    tips = set(await git.words("merge-base", "--independent", *unique))
    return [commit for commit in unique if commit in tips]


async def still_marked(git: Git, head: str, merged: Sequence[str]) -> list[str]:
    """The files that have the conflict markers of a merge of these commits, which name them."""
    marker = f"^>{{7,}} ({'|'.join(merged)})"
    search = ("grep", "-IlzE", "--full-name", "--no-color", "--no-recurse-submodules")
    done = await git.attempt(*search, marker, head, "--", ":/")
    if done.code > 1:
        raise git.failure(search, done)
    return [name.removeprefix(f"{head}:") for name in os.fsdecode(done.out).split("\0") if name]


async def merge_all(
    git: Git,
    commits: Sequence[str],
    message: str,
    *,
    conflicts_last: bool = False,
    unused: bool = False,
) -> list[str]:
    """Make HEAD contain every commit, or return the files that conflict. Safe to repeat.

    With `conflicts_last`, whoever settles a conflict has all the commits that merge cleanly.
    A worktree that is `unused` has only just been made, so nobody's edits are looked for in it.
    """
    queue = list(commits)
    for at, commit in enumerate(queue, 1):
        if await repository.contains(git, "HEAD", commit):
            continue
        unhooked = (await hooks.Settings.read(git)).switched_off(git)
        plain = await with_identity(unhooked.with_settings(*_PLAIN))
        await _quit_if_unmerged(plain)
        if files := await _conclude(plain):
            return files
        may_wait = conflicts_last and at <= len(commits) and queue[at:]
        if may_wait and await _would_conflict(plain, commit):
            queue.append(commit)
            continue
        if files := await _merge(plain, commit, message, unused=unused):
            return files
        await _conclude(plain)
    return []


async def _merge(git: Git, commit: str, message: str, *, unused: bool) -> list[str]:
    """Up to its commit. Returns the files that conflict."""
    begun = await repository.git_folder(git) / _BEGUN
    cut_off = begun.exists() and begun.read_text() == commit
    tree, beside_edits = (commit, False) if unused else await _look_ahead(git, commit, cut_off)
    write_whole(begun, commit.encode(), durable=False)
    if beside_edits:
        # A true merge refuses staged work, and if it fails it resets every file and may not manage
        # to bring edits back. A fast-forward does neither.
        commit = await _merge_commit(git, tree, commit, message)
    async with status.ready_to_merge(git, tree):
        paths = await git.entries("diff-tree", "-r", "--name-only", "-z", "HEAD", tree)
        before = await asyncio.to_thread(_stamps, git.folder, paths)
        done = await git.attempt("merge", "--ff", "--no-commit", "--no-log", "-m", message, commit)
    files = await _conflicted(git) if done.code else []
    if done.code and not files:
        await _take_back(git, paths, before)
        await _quit_if_unmerged(git)
        begun.unlink(missing_ok=True)
        raise git.failure(["merge"], done)
    begun.unlink()
    return files


async def _quit_if_unmerged(git: Git) -> None:
    """A merge that cannot write the index is left under way, with nothing of the other side in it.

    Committing that would drop their work. So one that was not seen to succeed is begun again.
    """
    own = await repository.git_folder(git)
    if (own / _BEGUN).exists() and (own / "MERGE_HEAD").exists():
        if await _conflicted(git):
            (own / _BEGUN).unlink()
        else:
            await git.raw("merge", "--quit")


async def _merge_commit(git: Git, tree: str, theirs: str, message: str) -> str:
    """It is on no branch yet, and is signed like one that `_conclude` makes."""
    make = ("commit-tree", "-p", "HEAD", "-p", theirs, "-m", message, tree)
    if await signs(git):
        signed = await replace(git, timeout=SIGNING_SECONDS).attempt(*make, "--gpg-sign")
        if not signed.code:
            return signed.out.decode().strip()
    return await git.text(*make, "--no-gpg-sign")


async def _look_ahead(git: Git, commit: str, cut_off: bool) -> tuple[str, bool]:
    """The merged tree, and whether a merge commit must be made beside uncommitted edits.

    Raises if anything that is not committed is in the way. If this merge was `cut_off` before,
    what it had begun to write is not.
    """
    merge = ("merge-tree", "--write-tree", "HEAD", commit)
    if not (tried := await git.attempt(*merge)).out:
        raise git.failure(["merge"], tried)
    tree = tried.out.split()[0].decode()
    listing = await git.entries("diff-tree", "-r", "-z", "--ignore-submodules=none", "HEAD", tree)
    modes = (record.lstrip(":").split()[:2] for record in listing[::2])
    written = dict(zip(listing[1::2], modes, strict=True))
    edited, staged = await _edits(git)
    files = edited & written.keys()
    if files & staged and not tried.code:
        # A merge that was killed after it wrote the index has left these as they are to be.
        files -= staged - {*await git.entries(*_STAGED, tree, "--")}
    files |= await _overwritten(git, written)
    for path in files - staged if cut_off else ():
        if await _is_half_written(git, tree, path):
            (git.folder / path).unlink()
            files, edited = files - {path}, edited - {path}
    beside_edits = bool(edited) and not (
        await repository.contains(git, commit, "HEAD")
        or await repository.contains(git, "HEAD", commit)
    )
    if beside_edits and (tried.code or await status.unfinished_operation(git)):
        files |= edited  # They would be mixed up with the conflicts.
    if files:
        raise HeelerError(
            IN_THE_WAY,
            "Newer commits cannot be merged in while these have uncommitted changes: "
            f"{listed(sorted(files))}.",
            f"Commit, move or undo them in {git.folder}, then retry.",
        )
    return tree, beside_edits


async def _is_half_written(git: Git, tree: str, path: str) -> bool:
    """It holds only the beginning of what the tree has there, if anything."""
    file = git.folder / path
    if not lies_in(git.folder, path) or file.is_symlink() or not file.is_file():
        return False
    whole = await git.attempt("cat-file", "--filters", f"{tree}:{path}")
    return not whole.code and whole.out.startswith(await asyncio.to_thread(file.read_bytes))


async def _edits(git: Git) -> tuple[set[str], set[str]]:
    """The tracked files that hold uncommitted work, and those of them that are staged."""
    staged, edited = {*await git.entries(*_STAGED, "HEAD", "--")}, {*await status.edited(git)}
    if hidden := await worktrees.hidden_from_status(git):
        async with status.spare_index(git) as spare:
            names = replace(spare, feed=os.fsencode("\0".join(hidden)))
            for mark in ("--no-assume-unchanged", "--no-skip-worktree"):
                await names.raw("update-index", mark, "-z", "--stdin")
            edited |= {*await status.edited(spare)}
    return staged | {path for path in edited if os.path.lexists(git.folder / path)}, staged


async def _overwritten(git: Git, written: dict[str, list[str]]) -> set[str]:
    """What git does not track where a merge puts a file. It would replace an ignored one."""
    found, there = set[str](), set[str]()
    for path, (was, mode) in written.items():
        if mode in (SUBMODULE, "000000"):
            continue
        if was == SUBMODULE and any((git.folder / path).glob("*")):
            found.add(path)
        above = (each for each in Path(path).parents[:-1] if not _is_folder(git.folder / each))
        there |= {str(each) for each in (path, *above) if lies_in(git.folder, each)}
    for some in in_batches(sorted(there)):
        others = ("--literal-pathspecs", "ls-files", "-z", "--others", "--")
        found |= {*await git.entries(*others, *some)}
    return found


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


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


async def signs(git: Git) -> bool:
    return await git.text("config", "--type=bool", "--default=false", "commit.gpgSign") == "true"


async def with_identity(git: Git) -> Git:
    if await git.succeeds("var", "GIT_COMMITTER_IDENT"):
        return git
    return git.with_variables(
        GIT_AUTHOR_NAME="Heeler",
        GIT_AUTHOR_EMAIL="heeler@localhost",
        GIT_COMMITTER_NAME="Heeler",
        GIT_COMMITTER_EMAIL="heeler@localhost",
    )
