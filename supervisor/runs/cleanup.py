"""Cleans up after an ended run: closes it, or retains it with what was kept and why."""

import shlex
import shutil

from ...recovery.errors import HeelerError, explain
from ..agents.adapter import conversation_folder
from ..engine import Engine
from ..plans.records import Step
from ..plans.states import StepStatus
from . import moves, traces, workspaces
from .records import Cause, Retained, Run
from .states import Outcome, RunState


def still_checked(run: Run, step: Step | None) -> bool:
    """Its step has yet to judge what it left in the workspace."""
    return bool(step and step.run == run.id and step.phase in ("running", "verifying"))


def _handed_on(run: Run, step: Step | None) -> bool:
    """A later attempt at its step has the workspace now."""
    return bool(step and (step.run != run.id or step.status is StepStatus.WORKING))


async def clean_up(engine: Engine, run: Run) -> None:
    store = engine.store
    step = store.step_of(run)
    if run.turn_open:
        run = moves.close_turn(store, run, "", Outcome.ABORTED)
    try:
        traces.archive(engine, run)
    except OSError as error:
        path = str(traces.artifact_path(engine.home, run))
        reason = f"its result could not be archived: {explain(error).message}"
        retain(engine, run, Retained(kind="artifact", path=path, reason=reason))
        return
    tip = run.tip if _handed_on(run, step) else await workspaces.last_commit(engine, run)
    kept: list[Retained] = []
    next_command = None
    if _handed_on(run, step):
        pass
    elif step and not step.status.satisfied and run.cause is not Cause.ASKED:
        if run.worktree:
            reason = f"its step is {step.status}, and a retry goes on here"
            kept.append(Retained(kind="worktree", path=run.worktree, reason=reason))
            next_command = f"heeler step retry {shlex.quote(step.address)}"
    elif reason := await _release(engine, run):
        kept.append(Retained(kind="worktree", path=run.worktree, reason=reason))
        next_command = f"Commit or move what you want to keep, then: heeler stop {run.id}"
    if store.runs[run.id].cause is not run.cause:
        return  # The operator asked meanwhile, which may allow more. That change wakes it again.
    run = store.runs[run.id]
    if conversation := _unfinished_conversation(engine, run):
        kept.append(conversation)
        next_command = next_command or f"heeler stop {run.id} --discard-incomplete"
    if kept:
        moves.move(store, run, RunState.RETAINED, tip=tip, retained=tuple(kept), next=next_command)
    else:
        traces.locator_path(engine.home, run).unlink(missing_ok=True)
        moves.move(store, run, RunState.CLOSED, tip=tip)


def retain(engine: Engine, run: Run, kept: Retained) -> None:
    """Break off the clean-up. Stopping the run again takes it up."""
    run = engine.store.runs[run.id]
    moves.move(engine.store, run, RunState.RETAINED, retained=(kept,), next=f"heeler stop {run.id}")


async def _release(engine: Engine, run: Run) -> str | None:
    try:
        return await workspaces.release(engine, run)
    except (HeelerError, OSError) as error:
        return explain(error).message


def _unfinished_conversation(engine: Engine, run: Run) -> Retained | None:
    """All that is left of a turn without a result. Only an explicit discard drops it."""
    folder = conversation_folder(engine.home, run)
    if run.step or run.outcome is not Outcome.ABORTED or not any(folder.glob("*")):
        return None
    if run.discard:
        shutil.rmtree(folder)
        return None
    return Retained(kind="conversation", path=str(folder), reason="its turn has no complete result")
