"""Moves a base branch forward, together with the working tree that has it checked out."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...recovery.errors import BadInput, Refused
from ..system.git import repository, status, trees, worktrees
from ..system.git.command import Git, GitError, in_batches
from ..text import listed, nearest
from .work import Work

_SUBMODULE, _ABSENT = "160000", "000000"

# `git merge` moves whichever branch is checked out by the time that it runs, so these steps name
# the base instead. As an alias they are one command, which goes on if the supervisor is killed.
_FAST_FORWARD = """alias.heeler-land=!f() {
    git update-index -q --refresh
    test "$(git symbolic-ref -q HEAD)" = "$1" || exit
    git read-tree -m -u --no-recurse-submodules "$2" "$3" || exit
    git update-ref -m 'heeler: land' "$1" "$3" "$2" || exit
    git update-ref ORIG_HEAD "$2"
    git hook run --ignore-missing post-merge -- 0
    true
}; f"""


def name(work: Work) -> str:
    if not work.into:
        raise BadInput(
            "no_base",
            f"`{work.title}` did not start from a branch in {work.repo}.",
            "Name one with --into.",
        )
    return work.into


async def tip(git: Git, branch: str) -> str:
    known = await repository.branches(git, "")
    if branch in known and (commit := await repository.resolve(git, f"refs/heads/{branch}")):
        return commit
    renamed = await repository.renamed(git, branch)
    raise BadInput(
        "unknown_base",
        f"`{branch}` is not a local branch of {git.folder}.{nearest(branch, known)}",
        f"It was renamed, so give --into {renamed}." if renamed else "Name one with --into.",
    )


async def _checked_out_in(git: Git, branch: str, likely: Sequence[Path]) -> list[Path]:
    """For a working tree that it has no record of, git names its own folder or the one above."""
    found = []
    for folder in (await worktrees.in_use(git)).get(branch, []):
        if not repository.is_git_folder(folder):
            if not folder.is_dir():
                continue
            own = repository.git_folder_at(folder)
            others = (each for each in likely if own and repository.git_folder_at(each) == own)
            found.append(next((each for each in others if each != folder), folder))
        elif tree := repository.working_tree(folder, [git.folder, *likely]):
            found.append(tree)
        else:
            raise Refused(
                "unknown_checkout",
                f"Nothing has landed: git does not say where {folder} has {branch} checked out.",
                "Run this command in that working tree.",
            )
    return found


async def checkout(git: Git, branch: str, likely: Sequence[Path]) -> Path | None:
    """Where the branch is checked out, if anywhere. Refuses if it cannot be moved there."""
    folders = await _checked_out_in(git, branch, likely)
    if len(folders) > 1:
        raise Refused(
            "dirty_checkout",
            f"Nothing has landed: {branch} is checked out in {listed(list(map(str, folders)))}.",
            "Switch all but one to another branch, and land again.",
        )
    for folder in folders:
        there = git.at(folder)
        if operation := await status.unfinished_operation(there):
            trouble, advice = f"an unfinished {operation}", "Finish or abort it"
        elif await repository.current_branch(there) != branch:
            trouble, advice = "an unfinished bisect", "End it"
        elif changed := await status.edited(there):
            trouble, advice = f"uncommitted changes: {listed(changed)}", "Commit or stash them"
        else:
            return folder
        raise Refused(
            "dirty_checkout",
            f"Nothing has landed: {branch} is checked out in {folder}, which has {trouble}.",
            f"{advice} and land again, or land elsewhere with --into or --pr.",
        )
    return None


async def advance(git: Git, branch: str, old: str, new: str, likely: Sequence[Path]) -> bool:
    """False if the branch has moved or changed checkouts meanwhile, and so was left alone."""
    folder = await checkout(git, branch, likely)
    if await tip(git, branch) != old:
        return False
    failure = None
    try:
        if folder:
            await _move_with_files(git.at(folder), branch, old, new)
        else:
            await git.raw("update-ref", "-m", "heeler: land", f"refs/heads/{branch}", new, old)
    except GitError as error:
        failure = error
    # Only the branch itself can say. A hook that runs afterwards may have been cut short.
    moved = await repository.contains(git, now := await tip(git, branch), new)
    folders = await _checked_out_in(git, branch, likely)
    if folder and not (moved and folder in folders):
        await _take_back(git.at(folder), old, new)
    if moved:
        for late in (each for each in folders if each != folder):
            await git.at(late).attempt("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)
        return True
    if not failure or now != old or (folder and folder not in folders):
        return False
    raise GitError(
        "base_not_moved",
        f"Nothing has landed: {failure.message}",
        f"Mend that in {folder or git.folder}, and land again.",
    )


async def _move_with_files(git: Git, branch: str, old: str, new: str) -> None:
    if files := await _in_the_way(git, old, new):
        raise GitError("git", f"untracked or ignored files would be overwritten: {listed(files)}.")
    await _check_submodules(git, old, new)
    async with status.ready_to_merge(git, new):
        done = await git.with_settings(_FAST_FORWARD).attempt(
            "heeler-land", f"refs/heads/{branch}", old, new
        )
    if done.code:
        raise git.failure(["merge"], done)


async def _in_the_way(git: Git, old: str, new: str) -> list[str]:
    """read-tree spares an untracked file, but not an ignored one such as `.env`."""
    listing = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "--ignore-submodules=all")
    there = set()
    for added in map(Path, await git.entries(*listing, old, new)):
        above = (git.folder / each for each in added.parents[:-1])
        there |= {each for each in above if each.is_symlink() or each.is_file()}
        there |= {git.folder / added} if os.path.lexists(git.folder / added) else set()
    found = []
    for some in in_batches([str(each.relative_to(git.folder)) for each in sorted(there)]):
        found += await git.entries("--literal-pathspecs", "ls-files", "-z", "--others", "--", *some)
    return found


async def _check_submodules(git: Git, old: str, new: str) -> None:
    """git deletes a submodule's folder, with all that is in it, to put a file in its place."""
    listing = await git.entries("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new)
    for record, path in zip(listing[::2], listing[1::2], strict=True):
        was, mode = record.lstrip(":").split()[:2]
        own = was == _SUBMODULE != mode and repository.git_folder_at(git.folder / path)
        if not own:
            continue
        reason = await worktrees.unsaved(git.at(git.folder / path))
        if not reason and mode != _ABSENT and own.is_relative_to(git.folder / path):
            reason = "its history lies in it"
        if reason:
            raise GitError("git", f"the submodule {listed([path])} would go, and {reason}.")


async def _take_back(git: Git, old: str, new: str) -> None:
    """The files change first, and stay so if the branch is then held, or another is checked out."""
    with suppress(GitError):
        now = await trees.draft(git, await trees.of(git, "HEAD"), [old])
        landed = await trees.merge(git, now, new)
        await git.attempt("read-tree", "-m", "-u", "--no-recurse-submodules", landed.tree, "HEAD")
