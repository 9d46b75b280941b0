"""Cleans up after an ended run: closes it, or retains it with what was kept and why."""

import asyncio
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...recovery.database import insists
from ...recovery.errors import HeelerError, explain, ran_out
from ..agents import catalog
from ..agents.adapter import conversation_folder
from ..engine import Engine
from ..model.runs import Cause, Outcome, Retained, Run, RunState
from ..model.steps import Step, StepStatus
from ..system.git import repository
from ..system.git.command import Git
from ..workspaces import own_work, preparation, removal, survey
from . import archive, openings, stop, transitions


def still_checked(run: Run, step: Step | None) -> bool:
    """Its step, or a guest's home, has yet to judge what it left."""
    if run.guest:
        return not (run.guest.collected or run.cause is Cause.ASKED)
    return bool(step and step.own_run == run.id and step.phase in ("running", "verifying"))


def awaits_verdict(run: Run, step: Step | None) -> bool:
    """It has ended, and stays `stopping` for as long as its step's checks, review or wait take."""
    lasts = step and (step.phase == "verifying" or run.waits_for_reset)
    return bool(still_checked(run, step) and lasts and run.ended and run.cause is not Cause.ASKED)


def _handed_on(run: Run, step: Step | None) -> bool:
    """A later run has the workspace now. A guest's is its home's to release."""
    if run.guest:
        return True
    retried = step and (step.run != run.id or step.status is StepStatus.WORKING)
    return bool(run.successor or retried or (step and step.refreshing and step.status.unstarted))


async def clean_up(engine: Engine, run: Run) -> None:
    store = engine.store
    if run.dead_pane:
        await engine.tmux.close_pane(stop.dead(run.dead_pane, run))
        if not store.unchanged(run):
            return  # That change has woken it again.
    step = store.step_of(run)
    if run.turn_open:
        run = transitions.close_turn(store, run, "", Outcome.ABORTED)
    try:
        run = archive.write_artifact(engine, run)
    except OSError as error:
        if ran_out(error) and not insists():
            raise  # It is tried again once there is room.
        path = str(archive.artifact_path(engine.home, run))
        reason = f"its result could not be archived: {explain(error).message}"
        retain(engine, run, Retained(kind="artifact", path=path, reason=reason))
        return
    git = engine.git_as_kept(run.repo, run.id, run.environment)
    work: dict[str, Any] = {} if _handed_on(run, step) else await _work(engine, git, run)
    work["dead_pane"] = None
    step = store.step_of(store.runs[run.id])  # It may have been cancelled or retried meanwhile.
    kept: list[Retained] = []
    next_command = None
    if _handed_on(run, step):
        pass
    elif run.doubtful and run.cause is not Cause.ASKED:
        if run.worktree and (run.remote or Path(run.worktree).exists()):
            reason = "its record was restored or mended, and a later run may be using this"
            kept.append(Retained(kind="worktree", path=run.worktree, reason=reason))
            next_command = f"See `heeler recover`, then: heeler stop {run.id}"
    elif step and store.plans[step.plan].abandoned and run.cause is not Cause.ASKED:
        if run.worktree:
            kept.append(
                Retained(kind="worktree", path=run.worktree, reason="its plan was abandoned")
            )
            next_command = f"heeler stop {run.id}"
    elif step and not step.status.satisfied and run.cause is not Cause.ASKED:
        if run.worktree:
            again = "a higher budget lets it go" if step.over_budget else "a retry goes"
            reason = f"its step is {step.status}, and {again} on here"
            kept.append(Retained(kind="worktree", path=run.worktree, reason=reason))
            next_command = f"heeler step retry {shlex.quote(step.address)}"
    elif run.worktree and (shells := openings.shells_in(store, run.worktree)):
        reason = openings.kept_for(shells[0].id)
        kept.append(Retained(kind="worktree", path=run.worktree, reason=reason))
        next_command = f"heeler stop {shells[0].id}"
    elif reason := await _release(engine, git, run):
        kept.append(Retained(kind="worktree", path=run.worktree, reason=reason))
        next_command = f"Commit or move what you want to keep, then: heeler stop {run.id}"
    elif run.worktree and not (_may_have_written(run) or run.plan or run.opening):
        await preparation.drop_unused_branch(git, run.workspace)
    elif await _came_out_late(git, run, work.get("tip")):
        work |= await _work(engine, git, run)
    if not store.unchanged(run):
        return  # The operator may have asked meanwhile, which allows more. That wakes it again.
    run = store.runs[run.id]
    if _unfinished(engine, run) and run.discard:
        run = store.put_run(replace(run, discarded=True, transcript=None), "run.discarded")
    if _unfinished(engine, run):
        reason = "its turn has no complete result"
        kept.append(Retained(kind="conversation", path=run.transcript, reason=reason))
        next_command = next_command or f"heeler stop {run.id} --discard-incomplete"
    if run.discarded or (not kept and _served(engine, run)):
        try:
            await asyncio.to_thread(_remove_conversation, engine, run)
        except OSError as error:
            reason = f"it could not be removed: {explain(error).message}"
            kept.append(Retained(kind="conversation", path=None, reason=reason))
            next_command = f"heeler stop {run.id}"
    run = store.runs[run.id]
    if kept:
        if work.get("workspace", run.workspace) != run.workspace:
            archive.drop_locator(engine.home, run)  # It names the branch, and is written again.
        transitions.move(
            store, run, RunState.RETAINED, retained=tuple(kept), next=next_command, **work
        )
    else:
        archive.drop_locator(engine.home, run)
        with store.transaction():
            transitions.move(store, run, RunState.CLOSED, **work)
            openings.take_up_after(store, run)


def _may_have_written(run: Run) -> bool:
    return run.writes and not (run.remote and not run.remote.sent and not run.first)


async def _came_out_late(git: Git, run: Run, tip: str | None) -> bool:
    """Its sandbox's last commits reached its branch only as its worktree was released."""
    branch = run.workspace.branch if run.sandbox and not run.remote else None
    return bool(branch and await repository.tip(git, branch) not in (None, tip))


async def _release(engine: Engine, git: Git, run: Run) -> str | None:
    await openings.drop_untouched_conflict(git, run)
    if not (reason := await removal.release(engine, git, run.workspace, run.id)):
        await openings.drop_unused_branch(git, run)
    return reason


async def _work(engine: Engine, git: Git, run: Run) -> dict[str, Any]:
    """What its record must say of its commits, once its worktree can no longer be asked."""
    store, step = engine.store, engine.store.step_of(run)
    pinned = bool(step and step.status.satisfied and step.commit)
    tip, workspace = await survey.left_by(engine, git, run, pinned=pinned)
    took = run.took
    if step and workspace != run.workspace and run.workspace.branch and tip:
        # A step's branch keeps its name, by which its retry finds the work.
        await git.attempt("branch", "--no-track", run.workspace.branch, tip)
        workspace = run.workspace
    if step and step.commit == tip:
        took = (*step.took, *step.absorbed)
    elif tip and workspace.start and tip != run.tip:
        bases = store.bases(step) if step else [*filter(None, [workspace.base])]
        with suppress(HeelerError):
            took = await own_work.taken_in(git, workspace, [workspace.start], tip, bases)
    return {"tip": tip or run.tip, "took": took, "workspace": workspace}


def retain(engine: Engine, run: Run, kept: Retained) -> None:
    """Break off the clean-up. Stopping the run again takes it up."""
    run = engine.store.runs[run.id]
    transitions.move(
        engine.store, run, RunState.RETAINED, retained=(kept,), next=f"heeler stop {run.id}"
    )


def _unfinished(engine: Engine, run: Run) -> bool:
    """Its conversation is all that is left of a turn. Only an explicit discard drops it."""
    if run.outcome is not Outcome.ABORTED or run.plan or run.successor or run.discarded:
        return False
    if run.guest:
        return False
    if run.remote and run.remote.remembers:
        return True
    agent = catalog.agents(engine.settings).get(run.agent)
    # A configured agent may keep a history that Heeler knows nothing of.
    return bool(run.transcript or (agent and agent.reads_prose and not agent.announces_itself))


def _served(engine: Engine, run: Run) -> bool:
    """A subagent's conversation has no use once its results are archived."""
    revivable = run.successor or run.cause is Cause.SHUTDOWN or run.doubtful
    return run.owner in engine.store.parents and not revivable


def _remove_conversation(engine: Engine, run: Run) -> None:
    """Only what Heeler's own folder holds. An agent's folders are the user's."""
    if (folder := conversation_folder(engine.home, run)).exists():
        shutil.rmtree(folder)
