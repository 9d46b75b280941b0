"""Gives a workspace up without losing anything in it, or says why it must stay."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from ...recovery import trash
from ...recovery.errors import HeelerError, explain
from ..engine import Engine
from ..model.hosts import HostSilent
from ..model.workspaces import Workspace
from ..system.git import nested, status, worktrees
from ..system.git.command import Git
from . import remote, setup

emptying: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
"""By path. It is held while `discard` is at work there, and a retry or a revival waits for that."""


def _remove_if_hollow(folder: Path) -> None:
    """An agent may leave empty folders of its own in it."""
    if all(each.is_dir() and not each.is_symlink() for each in folder.rglob("*")):
        # Never a file, even one that has only just come.
        for each in [*sorted(folder.rglob("*"), reverse=True), folder]:
            with suppress(OSError):
                each.rmdir()


async def release(engine: Engine, repo: Git, workspace: Workspace, trash_name: str) -> str | None:
    """Remove what is Heeler's and holds no work. Returns why a worktree had to stay."""
    try:
        if workspace.host:
            return (
                await remote.release(engine, repo, workspace) if workspace.made_by_heeler else None
            )
        kept = await _release(engine, repo, workspace, engine.home.trash / trash_name)
        if workspace.made_by_heeler and not Path(workspace.path).exists():
            await engine.sandboxes.forget(workspace.path)
        return kept
    except HostSilent:
        raise
    except (HeelerError, OSError) as error:
        return explain(error).message


def _borrower(engine: Engine, worktree: Path) -> str | None:
    """A run that was given this folder with --in."""
    runs = (run for run in engine.store.open_runs.values() if run.state.live and not run.worktree)
    borrowers = (run for run in runs if run.workspace.borrowed)
    root = worktree.resolve()
    return next(
        (run.id for run in borrowers if Path(run.workspace.path).is_relative_to(root)), None
    )


async def _release(engine: Engine, repo: Git, workspace: Workspace, keepsakes: Path) -> str | None:
    path = Path(workspace.path)
    if workspace.kind == "scratch" and path.is_dir():
        await asyncio.to_thread(_remove_if_hollow, path)
    if workspace.kind != "worktree":
        return None
    await engine.git_is_ours.wait()
    if not path.exists():
        await engine.sandboxes.settle(path)
        await worktrees.forget(repo, path)
        return None
    if not worktrees.is_worktree(repo, path):
        if not repo.folder.exists():
            return f"its repository is no longer at {repo.folder}. If it has moved, run this there"
        return f"it is no longer a worktree of {repo.folder}, so only you can delete it"
    if borrower := _borrower(engine, path):
        return f"{borrower} was started in it, and is still open"
    if reason := await worktrees.at_risk(repo.at(path)):
        return reason
    # git gives up half way through a read-only folder, and by then has forgotten the worktree.
    await asyncio.to_thread(trash.unlock, path)
    if reason := await nested.at_risk(repo.at(path)):
        return reason
    if problem := await setup.run_teardown(engine, repo.at(path)):
        return problem
    await engine.sandboxes.keep_stash(path)
    ignored = [name for name in await status.ignored(repo.at(path)) if not trash.is_cache(name)]
    await asyncio.to_thread(trash.move, ignored, path, keepsakes)
    try:
        await worktrees.remove(repo, path)
    except HeelerError:
        if path.is_dir():
            await asyncio.to_thread(trash.move, ignored, keepsakes, path)
        raise
    return None
