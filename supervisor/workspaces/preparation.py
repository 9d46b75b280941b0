"""Prepares a workspace: names it, makes it, merges commits into it and has it set up."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ...recovery import space
from ...recovery.errors import HeelerError
from ...recovery.files import make_folder
from ...recovery.home import Home
from .. import text
from ..engine import Engine
from ..model.runs import Run
from ..model.workspaces import Workspace
from ..system.git import history, hooks, merging, repository, worktrees
from ..system.git.command import Git, GitError
from ..system.git.loose_trees import Moved
from ..text import listed
from . import confinement, prepared, remote, removal, repo_config, search_paths, setup, submodules

_CHECKED_OUT = "heeler-checked-out"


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


def shortage(home: Home, repo: str) -> space.LowSpace | None:
    """Why there is no room for a new worktree."""
    return space.shortage(home.state, home.worktrees, Path(repo))


async def check_sandbox(
    engine: Engine, workspace: Workspace, environment: Mapping[str, str]
) -> None:
    """Raises `Refused` if none can start here. A host checks its own as it prepares."""
    if not workspace.host:
        await confinement.check_available(engine, environment)


async def prepare(
    engine: Engine,
    repo: str,
    workspace: Workspace,
    commits: Sequence[str],
    environment: Mapping[str, str],
    *,
    conflicts_last: bool = False,
    base: tuple[str | None, str | None] = (None, None),
) -> str | None:
    """Make the folder, a worktree with all of `commits` merged in, and return its HEAD.

    Safe to repeat, whether after a crash, a conflict or a failed attempt. A host is given `base`,
    the name and the commit of what the work is bound for, since it has none of the user's branches.
    """
    path = Path(workspace.path)
    git = engine.git(repo, environment)
    if workspace.host:
        made = await remote.prepare(engine, git, workspace, commits, base, conflicts_last)
        if made.conflicts:
            raise Conflict([*made.conflicts], f"{workspace.host}:{made.folder}", made.head)
        return made.head
    if workspace.kind == "scratch":
        confinement.mark(engine, repo, workspace)
        make_folder(path)
        return None
    if workspace.branch:
        await engine.git_is_ours.wait()
        tips, unused = await merging.independent(git, commits), not path.exists()
        if await _ensure_worktree(engine, git, workspace, tips[0]):
            del tips[0]
        await search_paths.lend_programs(engine.home, git.at(path))
        message = f"{history.OWN_MERGE} {workspace.branch}"
        if not unused:
            await submodules.before_merge(git.at(path))
        files = await merging.merge_all(
            git.at(path), tips, message, conflicts_last=conflicts_last, unused=unused
        )
        if not unused:
            await setup.after_merge(engine, git.at(path), repo, workspace)
        if files:
            conflict = Conflict(files, workspace.path, await repository.resolve(git.at(path)))
            if submodules.must_follow(workspace):
                conflict.next = f"{submodules.BEFORE_ADDING} {conflict.next}"
            raise conflict
    elif not path.is_dir():
        raise HeelerError("no_folder", f"{path} is not a folder.")
    return await repository.tip(git.at(path))


async def _ensure_worktree(
    engine: Engine, repo: Git, workspace: Workspace, commit: str, *, keep_copies: bool = True
) -> bool:
    """Returns whether its branch is new, and so starts at `commit`."""
    assert workspace.branch
    async with removal.emptying[workspace.path]:
        path, settings = Path(workspace.path), await hooks.Settings.read(repo)
    confinement.mark(engine, str(repo.folder), workspace)
    async with _not_left_half_made(repo, path):
        if path.exists() and worktrees.is_worktree(repo, path):
            await _fill(engine, repo, workspace, settings, keep_copies)
            return False
        if low := shortage(engine.home, str(repo.folder)):
            raise low
        fresh = await worktrees.add(settings.switched_off(repo), path, workspace.branch, commit)
        try:
            moved = await prepared.take(engine, repo.at(path))
            await _fill(engine, repo, workspace, settings, keep_copies, moved)
        except (HeelerError, OSError):
            await worktrees.take_back(repo, path, workspace.branch if fresh else None, commit)
            raise
        return fresh


@asynccontextmanager
async def _not_left_half_made(repo: Git, path: Path) -> AsyncIterator[None]:
    """After a checkout that was interrupted, the missing files would look like somebody's work."""
    try:
        yield
    except asyncio.CancelledError:
        own = repository.git_folder_at(path) if worktrees.is_worktree(repo, path) else None
        if own and not (worktrees.has_files(own) or (own / _CHECKED_OUT).exists()):
            with suppress(HeelerError, OSError):
                await worktrees.take_back(repo, path, None, "")
        raise


async def _fill(
    engine: Engine,
    repo: Git,
    workspace: Workspace,
    settings: hooks.Settings,
    keep_copies: bool,
    moved: Moved | None = None,
) -> None:
    """Check its files out and run `post-checkout`, until that has passed once."""
    git = repo.at(workspace.path)
    if (passed := await repository.git_folder(git) / _CHECKED_OUT).exists():
        return
    copied = await setup.supply_hooks(engine, git, str(repo.folder), workspace, settings)
    try:
        if not worktrees.has_files(passed.parent):
            copies = (git.folder / name for name in copied)
            index = moved and await asyncio.to_thread(moved.index_beside, copies)
            await worktrees.check_out(git, index)
        for name in await setup.not_ignored(git, copied):
            (git.folder / name).unlink()
        hooked = not (workspace.foreign or engine.sandboxes.holds(git.folder))
        if hooked and settings.may_have("post-checkout", passed.parent):
            folder = settings.relative_folder
            source = setup.hooks_checkout(str(repo.folder), workspace, folder or Path())
            await _run_checkout_hook(git, folder, source)
    except GitError as error:
        error.next = "If a filter or a hook needs a file that git ignores, name it in `copy`."
        raise
    if copied and not keep_copies:
        for name in {*copied} & {*await git.entries("ls-files", "-z", "--others")}:
            (git.folder / name).unlink()
    passed.touch()


async def _run_checkout_hook(git: Git, folder: Path | None, source: Path) -> None:
    head = await git.text("rev-parse", "HEAD")
    if folder and not any((git.folder / folder).glob("*")):
        git = git.with_settings(f"core.hooksPath={source / folder}")
    await hooks.run(git, "post-checkout", "0" * len(head), head, "1")


async def set_up(
    engine: Engine,
    repo: str,
    workspace: Workspace,
    environment: Mapping[str, str],
    overtaken: Callable[[], bool],
) -> None:
    """Set a worktree up, unless that is done. If it fails, a worktree with no work in it goes."""
    if not workspace.branch or workspace.foreign or overtaken():
        return
    if workspace.host:
        await remote.set_up(engine, repo, workspace, environment, overtaken)
        return
    git, path = engine.git(repo, environment), Path(workspace.path)
    keepsakes = engine.home.trash / f"{path.parent.name}-{path.name}"
    try:
        await setup.run_setup(
            engine, git.at(path), repo, workspace, environment, overtaken, keepsakes
        )
    except repo_config.Untrusted:
        raise  # The file may be the worktree's own, and has yet to be read.
    except (HeelerError, OSError):
        with suppress(HeelerError, OSError):
            kept = await removal.release(engine, git, workspace, keepsakes.name)
            if workspace.base and not kept:  # A step keeps its own branch for the retry.
                await drop_unused_branch(git, workspace)
        raise


async def drop_unused_branch(git: Git, workspace: Workspace) -> None:
    """Heeler's own, once its worktree has gone, if it is still where it began."""
    ours = workspace.branch and not workspace.borrowed
    if ours and workspace.start and workspace.branch not in await worktrees.in_use(git):
        await git.attempt("update-ref", "-d", f"refs/heads/{workspace.branch}", workspace.start)


async def reopen(
    engine: Engine, run: Run, environment: Mapping[str, str], *, keep_copies: bool = True
) -> None:
    """Have a workspace that was in use before as it was left, making it again if it has gone."""
    workspace = run.workspace
    if workspace.host:
        git, last = engine.git(run.repo, environment), run.tip or workspace.start
        await remote.prepare(engine, git, workspace, [], otherwise=last)
    elif workspace.branch and (first := workspace.first_commit):
        await engine.git_is_ours.wait()
        git, commit = engine.git(run.repo, environment), run.tip or first
        await _ensure_worktree(engine, git, workspace, commit, keep_copies=keep_copies)
    else:
        await prepare(engine, run.repo, workspace, [], environment)


def starts_at_the_root(workspace: Workspace) -> str:
    """A sentence for the prompt of an agent whose task was written in a folder further down."""
    if not workspace.subfolder:
        return ""
    return (
        f"You start at the root of your worktree. The task was given in `{workspace.subfolder}`, "
        "so the paths in it may be relative to that folder."
    )
