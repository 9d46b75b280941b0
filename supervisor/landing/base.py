"""Moves a base branch forward, together with the working tree that has it checked out."""

from pathlib import Path

from ...recovery.errors import BadInput, Refused
from ..system.git import repository, trees, worktrees
from ..system.git.command import Git, GitError
from ..text import listed, nearest
from .work import Work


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
    raise BadInput(
        "unknown_base",
        f"`{branch}` is not a local branch of {git.folder}.{nearest(branch, known)}",
        "Name one with --into.",
    )


async def checkout(git: Git, branch: str) -> Path | None:
    """Where the branch is checked out, if anywhere. Refuses if it cannot be moved there."""
    folders = [each for each in (await worktrees.in_use(git)).get(branch, []) if each.is_dir()]
    if len(folders) > 1:
        raise Refused(
            "dirty_checkout",
            f"Nothing has landed: {branch} is checked out in {listed(list(map(str, folders)))}.",
            "Switch all but one to another branch, and land again.",
        )
    for folder in folders:
        there = git.at(folder)
        if operation := await repository.unfinished_operation(there):
            trouble, advice = f"an unfinished {operation}", "Finish or abort it"
        elif await repository.current_branch(there) != branch:
            trouble, advice = "an unfinished bisect", "End it"
        elif changed := await repository.uncommitted(there, untracked=False):
            trouble, advice = f"uncommitted changes: {listed(changed)}", "Commit or stash them"
        else:
            return folder
        raise Refused(
            "dirty_checkout",
            f"Nothing has landed: {branch} is checked out in {folder}, which has {trouble}.",
            f"{advice} and land again, or land elsewhere with --into or --pr.",
        )
    return None


async def advance(git: Git, branch: str, old: str, new: str) -> bool:
    """False if the branch is no longer at `old`, and so was left alone."""
    folder = await checkout(git, branch)
    if await tip(git, branch) != old:
        return False
    try:
        if folder:
            plain = ("--no-autostash", "--no-squash", "--no-overwrite-ignore", "--quiet")
            await git.at(folder).raw("merge", "--ff-only", *plain, new)
        else:
            await git.raw("update-ref", "-m", "heeler: land", f"refs/heads/{branch}", new, old)
    except GitError as error:
        # A hook that runs afterwards may have been cut short.
        if await repository.contains(git, now := await tip(git, branch), new):
            return True
        if folder:
            await _take_back(git.at(folder), old, new)
        if now != old:
            return False
        raise GitError(
            "base_not_moved",
            f"Nothing has landed: {error.message}",
            f"Mend that in {folder or git.folder}, and land again.",
        ) from None
    return True


async def _take_back(git: Git, old: str, new: str) -> None:
    """git changes the files first, and leaves them so if a hook or a lock then holds the branch."""
    if await git.succeeds("diff-index", "--cached", "--quiet", await trees.of(git, new), "--"):
        await git.attempt("read-tree", "-m", "-u", new, old)
