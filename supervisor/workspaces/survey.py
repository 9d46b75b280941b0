"""Says how the work in a worktree stands, here or on a host, whose commits it brings home first."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import HeelerError
from ..engine import Engine
from ..model.hosts import HostSilent
from ..model.runs import Run
from ..model.workspaces import Workspace
from ..system.git import history, repository, status, worktrees
from ..system.git.command import Git, GitError
from . import own_work, remote


class Survey(NamedTuple):
    git: Git
    """Where its commits can be read."""
    repo: str
    head: str
    unsaved: str | None
    left_branch: bool
    """Its HEAD lacks commits of its branch. Otherwise a clean one's branch is now at `head`."""
    made: list[str] | None = None
    """Its commits since those that it `had`, if it is known to have taken no others in."""


async def take(
    engine: Engine, repo: Git, workspace: Workspace, had: Sequence[str]
) -> Survey | None:
    """None if it is gone. With as few commands as will do, since dependents are waiting."""
    assert workspace.branch
    if workspace.host:
        found = await remote.bring(engine, repo, workspace)
        if not (found.present and found.tip):
            return None
        return Survey(repo, str(repo.folder), found.tip, found.unsaved, found.left_branch)
    git = repo.at(workspace.path)
    its, head = await _repository_of(git, repo), await repository.tip(git)
    if not (its and head):
        return None
    unsaved, made = await asyncio.gather(
        worktrees.unsaved(git), own_work.only_made_here(git, workspace, had, head)
    )
    # A sandbox's commits may have come out only now, as when its disk was full a moment ago.
    if git.guard and (now := await repository.tip(git)) and now != head:
        head, made = now, None
    left = not (unsaved or await worktrees.catch_up(git, workspace.branch, head))
    return Survey(git, its, head, unsaved, left, made if its == str(repo.folder) else None)


async def _repository_of(git: Git, usual: Git) -> str | None:
    """Of the working tree whose root this folder is. As a rule, that takes no process to see."""
    own = repository.git_folder_at(git.folder)
    plain = own and not (own / "config.worktree").exists()
    if plain and worktrees.is_worktree(usual, git.folder):
        return str(usual.folder)
    place = await repository.locate(git)
    return place.repo if place and Path(place.checkout) == git.folder.resolve() else None


async def edited(engine: Engine, repo: Git, workspace: Workspace) -> list[str]:
    """The tracked files that have uncommitted changes."""
    if workspace.host:
        return [*(await remote.bring(engine, repo, workspace)).edited]
    return await status.edited(repo.at(workspace.path))


async def latest(engine: Engine, git: Git, workspace: Workspace) -> str | None:
    """Its last commit. `git` is in the folder, or in its repository if that is not at hand."""
    name = "HEAD" if git.folder == Path(workspace.path) else workspace.branch
    if workspace.branch and workspace.host:
        with suppress(HeelerError):  # Then it has only what had come home before.
            name = (await remote.bring(engine, git, workspace)).tip or name
    return await repository.resolve(git, name) if name else None


async def left_by(
    engine: Engine, repo: Git, run: Run, *, pinned: bool
) -> tuple[str | None, Workspace]:
    """An ended run's last commit, and its workspace with the name that its branch has now.

    Work that is `pinned` is here already. Commits that cannot be fetched keep their worktree on
    the host, and releasing it says why.
    """
    workspace = run.workspace
    if not workspace.host:
        tip, workspace = (
            await own_work.last_commit(repo, run),
            await own_work.follow_rename(repo, run),
        )
        alone = run.writes and not (run.plan or run.opening or workspace.borrowed)
        if alone and tip and workspace.branch:
            await _follow_switch(repo, workspace.path, workspace.branch, tip)
        return tip, workspace
    if workspace.branch and not pinned:
        try:
            return (await remote.bring(engine, repo, workspace)).tip, workspace
        except HostSilent:
            raise
        except HeelerError:
            pass
    return workspace.branch and await repository.tip(repo, workspace.branch), workspace


async def _follow_switch(repo: Git, path: str, branch: str, tip: str) -> None:
    """Its agent may have gone on committing on another branch, and not merely looked at one.

    Commits that are on no branch keep its worktree instead.
    """
    with suppress(GitError):
        if await repository.tip(repo, branch) == tip:
            return
        made = await history.made_in(repo.at(path), ["HEAD"])
        if tip in made and await repository.branches_containing(repo, tip):
            await worktrees.catch_up(repo, branch, tip)
