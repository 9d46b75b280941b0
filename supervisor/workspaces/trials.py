"""The worktrees in which a commit is tried out before it lands.

Nobody works in one, so it holds only what set-up and checks wrote, and goes with all that is in it.
"""

import asyncio
import os
import re
import secrets
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from ...recovery import trash
from ...recovery.errors import HeelerError
from ...recovery.files import write_whole
from .. import text
from ..engine import Engine
from ..model.workspaces import Workspace
from ..system import process_trees
from ..system.git import repository, worktrees
from ..system.git.command import Git
from . import ports, preparation, repo_config, setup

_REPOSITORY = ".repository"
"""Beside the worktree, so that the next supervisor can clear up after one that was killed."""


def tag(workspace: Workspace) -> str:
    """For the processes of its checks."""
    return _name(Path(workspace.path).parent)


def _name(folder: Path) -> str:
    return f"trial-{folder.name}"


def is_trial(branch: str) -> bool:
    return bool(re.fullmatch(r"heeler/trial-[0-9a-f]{12}", branch))


def _workspace(folder: Path, repo: str, checkout: str | None = None) -> Workspace:
    path, branch = folder / text.slug(Path(repo).name), f"heeler/{_name(folder)}"
    return Workspace(kind="worktree", path=str(path), branch=branch, checkout=checkout)


@asynccontextmanager
async def worktree(
    engine: Engine,
    repo: str,
    checkout: str | None,
    commit: str,
    environment: Mapping[str, str],
    *,
    sandboxed: bool,
) -> AsyncIterator[Workspace]:
    """With the commit checked out, and not yet set up."""
    folder = engine.home.trials / secrets.token_hex(6)
    workspace = ports.assigned(engine.store, _workspace(folder, repo, checkout), None)
    workspace = replace(workspace, sandboxed=sandboxed)
    engine.trials.add(folder)
    try:
        write_whole(folder / _REPOSITORY, os.fsencode(repo))
        await preparation.prepare(engine, repo, workspace, [commit], environment)
        await _check_out_everything(engine.git(workspace.path, environment))
        yield workspace
    finally:
        # Seen through, even if whoever waited for the trial has gone.
        await asyncio.shield(engine.track(_remove(engine, folder, environment)))


async def _check_out_everything(git: Git) -> None:
    """git gives a new worktree the patterns of the user's sparse checkout."""
    if (patterns := await repository.git_folder(git) / "info/sparse-checkout").exists():
        patterns.write_text("/*\n")
        await worktrees.check_out(git)


async def set_up(
    engine: Engine, repo: str, workspace: Workspace, environment: Mapping[str, str]
) -> None:
    git = engine.git(workspace.path, environment)
    taken_back = git.folder.with_name(".taken-back")
    try:
        await setup.run_setup(engine, git, repo, workspace, environment, lambda: False, taken_back)
    except repo_config.Untrusted as error:
        # A file that only comes with this work did not set up the steps that wrote it either.
        if error.file.parent != git.folder:
            raise


def left_behind(engine: Engine) -> list[Path]:
    return [each for each in engine.home.trials.glob("*") if each not in engine.trials]


async def clear(engine: Engine) -> None:
    """Remove those that no trial uses."""
    await engine.git_is_ours.wait()
    for folder in left_behind(engine):
        engine.trials.add(folder)
        await _remove(engine, folder, None)


async def _remove(engine: Engine, folder: Path, environment: Mapping[str, str] | None) -> None:
    """What cannot be removed now is left to `clear`."""
    try:
        await process_trees.end_family(_name(folder), None)
        with suppress(HeelerError, OSError):
            if (file := folder / _REPOSITORY).exists():
                repo = engine.git(os.fsdecode(file.read_bytes()), environment)
                await _detach(engine, repo, _workspace(folder, str(repo.folder)))
            await asyncio.to_thread(shutil.rmtree, folder)
    finally:
        engine.trials.discard(folder)


async def _detach(engine: Engine, repo: Git, workspace: Workspace) -> None:
    path = Path(workspace.path)
    if worktrees.is_worktree(repo, path) and (
        why := await setup.run_teardown(engine, repo.at(path))
    ):
        with suppress(HeelerError):
            engine.store.note("trial.teardown_failed", path=str(path), reason=why)
    if path.exists():
        await asyncio.to_thread(trash.unlock, path)
        await asyncio.to_thread(shutil.rmtree, path)
    if repo.folder.exists():
        await worktrees.discard(repo, path, workspace.branch or "")
    await engine.sandboxes.forget(path)
