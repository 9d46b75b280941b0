"""Finishes a step: the quick checks, and the pinning of its commit."""

from pathlib import Path

from msgspec.structs import replace

from ...recovery.errors import Refused
from .. import environments
from ..engine import Engine
from ..system.git import repository, worktrees
from . import flow, moves
from .records import Step
from .states import StepStatus


async def checked(engine: Engine, step: Step) -> Step:
    """The step with its work pinned as it stands, or `Refused` with what to mend."""
    received = flow.inflow(engine.store.graphs[step.plan].blockers(step))
    step = replace(step, passes=received, commit=None, commits=(), evidence=())
    workspace = step.workspace
    if not workspace or workspace.kind == "scratch":
        return step
    # What counts as clean depends on the caller's git configuration and filters.
    git = engine.git(workspace.path, environments.recall(engine.home, step.environment))
    place, head = await repository.locate(git), await repository.resolve(git)
    if workspace.kind == "worktree":
        if (
            not (place and head and workspace.start)
            or Path(place.checkout) != Path(workspace.path).resolve()
        ):
            raise Refused("no_worktree", f"The step's worktree, {workspace.path}, is gone.")
        if reason := await worktrees.unsaved(git):
            raise Refused(
                "dirty_worktree",
                f"The worktree is not clean: {reason}.",
                "Commit or remove that, and say done again.",
            )
        if not await repository.contains(git, head, workspace.start):
            raise Refused(
                "lost_blockers",
                f"HEAD no longer contains {workspace.start[:10]}, where the step began.",
                f"Run `git merge {workspace.start[:10]}`, and say done again.",
            )
        if workspace.branch and not await worktrees.catch_up(git, workspace.branch, head):
            raise Refused(
                "left_branch",
                f"HEAD lacks commits of the step's branch, {workspace.branch}.",
                f"Run `git merge {workspace.branch}`, and say done again.",
            )
    elif not (place and head) or head == workspace.start:
        return step
    commits = await repository.commits_between(git, workspace.start, head)
    passes = flow.outflow(received, place.repo, head, merged=workspace.kind == "worktree")
    return replace(step, commit=head, commits=tuple(commits), passes=passes)


def finish(engine: Engine, step: Step) -> Step:
    """Record a checked step as done, or as waiting for its `verify` commands."""
    if not step.spec.verify:
        return moves.move(engine.store, step, StepStatus.DONE)
    return engine.store.put_step(
        replace(step, phase="verifying"), "step.verifying", commit=step.commit
    )
