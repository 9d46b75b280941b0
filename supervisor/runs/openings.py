"""The runs that `open` starts: a shell in a worktree of its own, or in another run's folder."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Cause, Run, RunState
from ..system import processes
from ..system.git import history, repository, status
from ..system.git.command import Git
from ..workspaces import preparation
from . import transitions


async def merge(engine: Engine, run: Run, environment: Mapping[str, str]) -> None:
    """Make its worktree, and leave a conflict there to be seen. Safe to repeat."""
    assert run.opening
    store, conflicts, tree = engine.store, (), None
    try:
        head = await preparation.prepare(
            engine, run.repo, run.workspace, run.opening.commits, environment
        )
    except preparation.Conflict as conflict:
        head, conflicts = conflict.head, tuple(conflict.files)
        tree = await _as_it_stands(engine.git(run.workspace.path, environment))
    opening, run = replace(run.opening, conflicts=conflicts, conflicted=tree), store.runs[run.id]
    # Only what is committed after the merge is its own work.
    merged = replace(run, workspace=replace(run.workspace, start=head), opening=opening)
    store.put_run(merged, "run.opened", of=opening.of, commit=head)


async def _as_it_stands(git: Git) -> str:
    async with status.spare_index(git) as spare:
        await spare.raw("add", "--all")
        return await spare.text("write-tree")


async def drop_untouched_conflict(git: Git, run: Run) -> None:
    """Heeler's own conflict is nobody's work, and must not keep the worktree."""
    if run.opening and run.opening.conflicted:
        with suppress(HeelerError, OSError):
            here = git.at(run.workspace.path)
            unmoved = await repository.resolve(here) == run.workspace.start
            if unmoved and await _as_it_stands(here) == run.opening.conflicted:
                await here.raw("merge", "--abort")


async def drop_unused_branch(git: Git, run: Run) -> None:
    """Once its worktree has gone. A branch on which anything was ever committed stays."""
    branch, start = run.workspace.branch, run.workspace.start
    if run.opening and branch and start:
        with suppress(HeelerError):
            ref = f"refs/heads/{branch}"
            if not await history.lacking(git, start, [*await history.made_in(git, [ref])]):
                await git.raw("update-ref", "-d", ref, start)


def deserted(run: Run) -> bool:
    """The command that it was opened for has been killed."""
    visitor = run.state.live and run.opening and run.opening.visitor
    return bool(visitor and not processes.alive(visitor))


def shells_in(store: Store, path: str) -> list[Run]:
    """The shells that are open in a folder which is not their own."""
    live = (run for run in store.open_runs.values() if run.state.live)
    return [r for r in live if r.opening and r.opening.host and r.opening.host.path == path]


def kept_for(shell: str) -> str:
    return f"the shell {shell} is open in it"


def take_up_after(store: Store, shell: Run) -> None:
    """Take up the clean-up that waited for this shell."""
    for run in list(store.open_runs.values()) if shell.opening else ():
        waited = any(kept.reason == kept_for(shell.id) for kept in run.retained)
        if waited and run.state is RunState.RETAINED:
            transitions.stop(store, run, run.cause or Cause.FINISHED)
