"""Adds and removes worktrees, and finds what a removal would lose. No work is removed by force."""

import asyncio
import os
import re
import shlex
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from ....recovery.errors import BadInput
from ....recovery.files import make_folder
from ...text import listed
from . import history, hooks, repository, status
from .command import Git, GitError

# git's own bookkeeping of worktrees breaks when two changes to one repository overlap.
_changing: dict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

# Encrypting filters look for their keys in a worktree's own git folder.
_KEY_FOLDERS = ("git-crypt", "crypt")

_CATCHING_UP = "heeler-catching-up"
"""In the git folder of a worktree whose index is still that of another commit."""

_MAKES_COMMITS = ("commit", "cherry-pick", "revert", "merge", "pull", "am")

# These name the branch that a worktree with a detached HEAD will go back to.
_BORROWED = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


def is_worktree(repo: Git, path: Path) -> bool:
    own = repository.git_folder_at(path)
    shared = repository.shared_folder_at(repo.folder)
    return bool(own and own != shared and repository.shared_folder(own) == shared)


async def add(repo: Git, path: Path, branch: str, commit: str) -> bool:
    """Make a worktree that has no files yet. Returns whether `branch` is new, and so at `commit`.

    Checking out comes later, outside the lock, so that no slow filter or hook holds up other runs.
    """
    make_folder(path.parent)
    fresh = not await repository.tip(repo, branch)
    if not fresh and not path.exists():
        await forget(repo, path)
    where = ["--no-track", "-b", branch, str(path), commit] if fresh else [str(path), branch]
    # Only a reflog shows commits that were left behind. git keeps up one that exists, even if told
    # to start none.
    adding = repo.with_settings("core.logAllRefUpdates=true")
    try:
        async with _changing[repo.folder]:
            await adding.raw("worktree", "add", "--quiet", "--no-checkout", *where)
    except GitError:
        if fresh:
            await repo.attempt("update-ref", "-d", f"refs/heads/{branch}", commit)
            await check_room_for(repo, branch)
        raise
    return fresh


async def check_room_for(repo: Git, branch: str) -> None:
    """git cannot have both `a` and `a/b`."""
    for other in await repository.branches(repo, "heeler"):
        if branch.startswith(f"{other}/") or other.startswith(f"{branch}/"):
            raise BadInput(
                "branch_in_the_way",
                f"git cannot make the branch `{branch}` beside your branch `{other}`.",
                f"Rename yours: git branch -m {shlex.quote(other)} NEW-NAME",
            )


def has_files(git_folder: Path) -> bool:
    return (git_folder / "index").exists() and not (git_folder / _CATCHING_UP).exists()


async def check_out(git: Git, index: bytes | None = None) -> None:
    """Give a new worktree its files. A tracked one replaces whatever was put in its place.

    With the `index` of files that are there already, only the others are written.
    """
    own = await repository.git_folder(git)
    for name in _KEY_FOLDERS:
        if (keys := repository.shared_folder(own) / name).is_dir():
            (own / name).unlink(missing_ok=True)
            (own / name).symlink_to(os.path.relpath(keys, own))
    (own / "index").unlink(missing_ok=True)
    if index:
        (own / _CATCHING_UP).touch()
        # As a new file, since git reads each file again that is no older than the index.
        (own / "index").write_bytes(index)
    await write_files(git, "HEAD")
    (own / _CATCHING_UP).unlink(missing_ok=True)


async def write_files(git: Git, commit: str) -> None:
    # Or git would be told to look for changes in none of them.
    git = git.with_settings("core.ignoreStat=false")
    await git.raw("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)


async def take_back(repo: Git, path: Path, new_branch: str | None, commit: str) -> None:
    """Undo an `add` of a moment ago. A hook that has written files leaves its worktree behind."""
    if has_files(await repository.git_folder(repo.at(path))):
        with suppress(GitError):
            await remove(repo, path)
    else:
        await asyncio.to_thread(shutil.rmtree, path)
        await forget(repo, path)
    if new_branch and not path.exists():
        await repo.attempt("update-ref", "-d", f"refs/heads/{new_branch}", commit)


async def catch_up(git: Git, branch: str, head: str) -> bool:
    """Bring a branch to the HEAD of a worktree that left it, unless it would lose commits."""
    tip = await repository.tip(git, branch)
    if tip == head:
        return True
    if tip and not await repository.contains(git, head, tip):
        return False
    # Unlike update-ref, this refuses a branch that somebody has checked out.
    await git.raw("branch", "--force", "--no-track", branch, head)
    return True


async def remove(repo: Git, path: Path) -> None:
    if (await repository.git_folder(repo.at(path)) / "modules").is_dir():
        raise GitError(
            "git",
            "it has submodules, whose own commits would go with it. Once those are pushed, "
            f"remove it with `git worktree remove --force {shlex.quote(str(path))}`",
        )
    async with _changing[repo.folder]:
        if not (done := await repo.attempt("worktree", "remove", str(path))).code:
            return
    if not is_worktree(repo, path):
        raise repo.failure(["worktree"], done)
    # git's own check that it is clean may need an index that knows the unedited files.
    async with status.spare_index(repo.at(path)) as git, _changing[repo.folder]:
        await git.at(repo.folder).raw("worktree", "remove", str(path))


async def discard(repo: Git, path: Path, branch: str) -> None:
    """Drop git's record of a trial's worktree, whose folder is gone, and its branch."""
    async with _changing[repo.folder]:
        # git locks a worktree while it adds it, and may have been killed then.
        await repo.attempt("worktree", "remove", "--force", "--force", str(path))
    unhooked = (await hooks.Settings.read(repo)).switched_off(repo)
    await unhooked.raw("update-ref", "-d", f"refs/heads/{branch}")


async def repair(repo: Git) -> None:
    """Point a repository's worktrees at it again, after it has moved."""
    async with _changing[repo.folder]:
        await repo.raw("worktree", "repair")


async def forget(repo: Git, path: Path) -> None:
    """Drop git's record of a worktree whose folder is gone, unless that alone holds its HEAD."""
    async with _changing[repo.folder]:
        listing = await repo.attempt("worktree", "list", "--porcelain", "-z")
        for record in listing.out.split(b"\0\0"):
            if record.startswith(b"worktree " + bytes(path) + b"\0") and b"\0branch " in record:
                await repo.attempt("worktree", "remove", str(path))


async def folders(repo: Git) -> list[Path]:
    """Of all its working trees."""
    async with _changing[repo.folder]:
        listing = await repo.entries("worktree", "list", "--porcelain", "-z")
    return [Path(line.partition(" ")[2]) for line in listing if line.startswith("worktree ")]


async def in_use(repo: Git) -> dict[str, list[Path]]:
    """The branches that are checked out, or being rebased or bisected, and where."""
    async with _changing[repo.folder]:
        listing = os.fsdecode(await repo.raw("worktree", "list", "--porcelain", "-z"))
    found: dict[str, list[Path]] = defaultdict(list)
    for record in filter(None, listing.split("\0\0")):
        facts = dict(re.findall(r"([^ \0]+) ?([^\0]*)", record))
        folder, names = Path(facts["worktree"]), [facts.get("branch")]
        if "detached" in facts:
            with suppress(GitError):
                own = await repository.git_folder(repo.at(folder))
                files = (own / name for name in _BORROWED)
                names = [os.fsdecode(file.read_bytes()).strip() for file in files if file.exists()]
        for name in filter(None, names):
            found[name.removeprefix("refs/heads/")].append(folder)
    return dict(found)


async def unsaved(git: Git) -> str | None:
    """Why the work in this worktree is not all committed, if it is not."""
    if git.guard and (reason := await git.guard.unsaved(git.folder)):
        return reason
    if paths := await status.uncommitted(git):
        return f"it has uncommitted changes: {listed(paths)}"
    if operation := await status.unfinished_operation(git):
        return f"a {operation} is unfinished in it"
    return None


async def at_risk(git: Git) -> str | None:
    """What removing this worktree would lose, apart from ignored files."""
    if reason := await unsaved(git):
        return reason
    if hidden := await hidden_from_status(git):
        return f"git was told not to look for changes in {listed(hidden)}"
    if commits := await _stranded(git):
        return f"no branch holds its commits {listed([commit[:10] for commit in commits])}"
    return None


async def hidden_from_status(git: Git) -> list[str]:
    entries = await git.entries("ls-files", "-v", "-z")
    marked = (entry[2:] for entry in entries if entry[0] == "S" or entry[0].islower())
    return [name for name in marked if (git.folder / name).exists()]


async def _stranded(git: Git) -> list[str]:
    """Commits made here that only this worktree's HEAD or its reflog can reach."""
    walk = (*history.LOG, "--walk-reflogs")
    moves = (await git.text(*walk, "--format=%H %gs", "HEAD", "--")).split("\n")
    entries = (move.partition(" ") for move in moves)
    made = {commit for commit, _, action in entries if action.startswith(_MAKES_COMMITS)}
    shared = ("--branches", "--tags", "--remotes")
    loose = await git.words("rev-list", "HEAD", *made, "--not", *shared, "--")
    if not loose:
        return []
    # What was amended or rebased away stays in its branch's reflog, which outlives the worktree.
    replaced = set(await git.words(*walk, "--format=%H", "--branches")).intersection(loose)
    made -= replaced
    if await git.text("rev-parse", "HEAD") in loose:
        return loose
    return await git.words("rev-list", "HEAD", *made, "--not", *shared, *replaced, "--")
