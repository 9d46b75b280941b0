"""Moves a base branch forward, together with the working tree that has it checked out."""

from collections.abc import Sequence
from pathlib import Path

from ...recovery.errors import BadInput, Refused
from ..system.git import repository, status, worktrees
from ..system.git.command import Git, GitError
from ..text import listed, nearest
from .checkout import Update, follow
from .work import Work


def name(work: Work) -> str:
    if not work.into:
        raise BadInput(
            "no_base",
            f"`{work.title}` did not start from a branch in {work.repo}.",
            "Name one with --into.",
        )
    return work.into


async def stands_for(git: Git, name: str, branch: str) -> bool:
    """It is that branch, here or on a remote. `release/main` is another."""
    if name == branch or not name.endswith(f"/{branch}"):
        return name == branch
    return name.removesuffix(f"/{branch}") in await git.words("remote")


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
    failure, left = None, []
    update = folder and await Update.of(git.at(folder), old, new)
    try:
        if update:
            await update.fast_forward(branch)
        else:
            await git.raw("update-ref", "-m", "heeler: land", f"refs/heads/{branch}", new, old)
    except GitError as error:
        failure = error
    # Only the branch itself can say. A hook that runs afterwards may have been cut short.
    moved = await repository.contains(git, now := await tip(git, branch), new)
    folders = await _checked_out_in(git, branch, likely)
    if update and not (moved and folder in folders):
        left = await update.take_back()
    if moved:
        for late in (each for each in folders if each != folder):
            await follow(git.at(late), old, new)
        return True
    if not failure or now != old or (folder and folder not in folders):
        return False
    differing = f"\nThese files are not as {branch} has them: {listed(left)}."
    raise GitError(
        "base_not_moved",
        f"Nothing has landed: {failure.message}{differing if left else ''}",
        f"Mend that in {folder or git.folder}, and land again.",
    )
