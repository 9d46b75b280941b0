"""Prepares a workspace: names it, makes it, merges commits into it and has it set up."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...recovery.errors import HeelerError
from ...recovery.files import make_folder
from ...recovery.home import Home
from .. import text
from ..engine import Engine
from ..model.runs import Run, Workspace
from ..system.git import history, merging, repository, worktrees
from ..system.git.command import Git
from ..text import listed
from . import repo_config, search_paths, setup
from .removal import release_with


class Conflict(HeelerError):
    def __init__(self, files: list[str], worktree: str, head: str | None) -> None:
        message = f"The commits of its blockers conflict in {listed(files, 50)}."
        super().__init__("conflict", message, f"Settle the merge in {worktree}, then retry.")
        self.files = files
        self.head = head


def branch_name(group: str, slug: str) -> str:
    return f"heeler/{group}/{slug}"


def worktree(
    home: Home, repo: str, checkout: str, group: str, slug: str, start: str | None = None
) -> Workspace:
    """`group` is a plan's slug, or `runs` for the runs of no step."""
    path = home.worktrees / text.slug(Path(repo).name) / group / slug
    branch = branch_name(group, slug)
    return Workspace(kind="worktree", path=str(path), branch=branch, start=start, checkout=checkout)


async def prepare(
    engine: Engine,
    repo: str,
    workspace: Workspace,
    commits: Sequence[str],
    environment: Mapping[str, str],
) -> str | None:
    """Make the folder, a worktree with all of `commits` merged in, and return its HEAD.

    Safe to repeat, whether after a crash, a conflict or a failed attempt.
    """
    path = Path(workspace.path)
    git = engine.git(repo, environment)
    if workspace.kind == "scratch":
        make_folder(path)
        return None
    if workspace.branch:
        await engine.git_is_ours.wait()
        tips = await merging.independent(git, commits)
        if await worktrees.ensure(git, path, workspace.branch, tips[0]):
            del tips[0]
        await search_paths.lend_programs(engine.home, git.at(path))
        message = f"{history.OWN_MERGE} {workspace.branch}"
        if files := await merging.merge_all(git.at(path), tips, message):
            raise Conflict(files, workspace.path, await repository.resolve(git.at(path)))
    elif not path.is_dir():
        raise HeelerError("no_folder", f"{path} is not a folder.")
    return await repository.resolve(git.at(path))


async def set_up(
    engine: Engine,
    repo: str,
    workspace: Workspace,
    environment: Mapping[str, str],
    overtaken: Callable[[], bool],
) -> None:
    """Set a worktree up, unless that is done. If it fails, a worktree with no work in it goes."""
    if not workspace.branch:
        return
    git, path = engine.git(repo, environment), Path(workspace.path)
    keepsakes = engine.home.trash / f"{path.parent.name}-{path.name}"
    try:
        await setup.run_setup(engine, git.at(path), repo, environment, overtaken, keepsakes)
    except repo_config.Untrusted:
        raise  # The file may be the worktree's own, and has yet to be read.
    except (HeelerError, OSError):
        with suppress(HeelerError, OSError):
            if not await release_with(engine, git, workspace, keepsakes):
                await _drop_unused_branch(git, workspace)
        raise


async def _drop_unused_branch(git: Git, workspace: Workspace) -> None:
    """A lone worker's, while it is where it began. A step keeps its own for the retry."""
    if workspace.base and workspace.start:
        await git.raw("update-ref", "-d", f"refs/heads/{workspace.branch}", workspace.start)


async def reopen(engine: Engine, run: Run, environment: Mapping[str, str]) -> None:
    """Have a workspace that was in use before as it was left, making it again if it has gone."""
    workspace = run.workspace
    if workspace.branch and workspace.start:
        await engine.git_is_ours.wait()
        git = engine.git(run.repo, environment)
        await worktrees.ensure(
            git, Path(workspace.path), workspace.branch, run.tip or workspace.start
        )
    else:
        await prepare(engine, run.repo, workspace, [], environment)


async def last_commit(engine: Engine, run: Run) -> str | None:
    if run.workspace.kind == "scratch":
        return None
    git = engine.git(run.repo)
    if head := await repository.resolve(git.at(run.workspace.path)):
        return head
    return run.workspace.branch and await repository.resolve(git, run.workspace.branch)
