"""Reconciles one step: does whatever its record and its run's say is due."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...recovery import faults
from ...recovery.database import insisting
from ...recovery.errors import HeelerError, explain
from .. import text
from ..engine import Engine
from ..engine.store import Store
from ..engine.time_limits import timed_out
from ..model.runs import Cause, Outcome, Run, RunState
from ..model.steps import BlockKind, Handoff, Step, StepStatus
from ..runs import remote
from ..runs import transitions as run_transitions
from ..runs.cleanup import still_checked
from ..runs.reconcile import is_urgent
from ..runs.signals import PANE_GONE
from ..system import interruptions
from ..system.git.command import Git
from ..workspaces import removal
from . import (
    budgets,
    candidates,
    checks,
    claims,
    finish,
    reminders,
    reviews,
    start,
    transitions,
    usage_limits,
)

_SUMMARY_FROM_OUTPUT = 2000


async def reconcile(engine: Engine, address: str) -> None:
    store = engine.store
    if not (step := store.find_step(address)):
        return
    run = store.runs[step.run] if step.run and not step.holder else None
    # The clean-up of a run that is being stopped waits for its step's verdict.
    with insisting(bool(run and still_checked(run, step) and is_urgent(engine, run))):
        await _reconcile(engine, step, run)


async def _reconcile(engine: Engine, step: Step, run: Run | None) -> None:
    store = engine.store
    if budgets.blocks(store, step, in_review=reviews.is_due(step)):
        return
    reviews.dismiss(store, step)
    if step.phase != "verifying" and claims.holder_has_gone(store, step):
        claims.expire(store, step)
    elif step.phase == "verifying" and run and step.own_run and run.cause is Cause.ASKED:
        transitions.move(store, step, StepStatus.FAILED, reason="It was stopped during verify.")
    elif step.phase == "preparing" and step.spec.candidates:
        candidates.begin(store, step)
    elif reviews.is_due(step):
        if not engine.shutting_down:
            await reviews.advance(engine, step)
    elif step.phase in ("preparing", "verifying"):
        if not engine.shutting_down:
            await (start.start if step.phase == "preparing" else checks.verify)(engine, step)
    elif step.phase == "running" and run:
        await _follow(engine, step, run)
    elif run and _has_served(store, step, run):
        run_transitions.stop(store, run, Cause.FINISHED)
    elif leaves_a_workspace(store, step):
        await give_workspace_back(engine, step, engine.git_as_kept(step.repo, step.environment))


def show_fault(store: Store, address: str, fault: Exception) -> None:
    """A full disk or a silent tmux may pass. A fault in Heeler would leave it working for ever."""
    step, error = store.find_step(address), explain(fault)
    if step and step.status is StepStatus.WORKING and error.code == "internal":
        transitions.move(
            store, step, StepStatus.BLOCKED, block_kind=BlockKind.TRANSIENT, reason=error.in_full
        )


def needs_a_look(store: Store, step: Step) -> bool:
    """For a working step: something is due that sends no event."""
    if step.holder:
        return claims.holder_has_gone(store, step)
    run = store.runs[step.run] if step.run and step.phase == "running" else None
    if not run or remote.is_unheard(store, run):
        return False
    return (
        _overdue(step, run)
        or reminders.is_due(store, step, run)
        or reminders.falls_silent(step, run)
    )


def _has_served(store: Store, step: Step, run: Run) -> bool:
    """Done arrives in the middle of a turn. Only once that has settled is the pane closed."""
    if run.state is RunState.IDLE:
        due = any(not each.trouble for each in store.open_deliveries(run.id))
        return run.waits_for_reset or not due
    return run.state is RunState.LOST and step.status.satisfied


def _overdue(step: Step, run: Run) -> bool:
    limit = step.spec.timeout
    at_work = run.state.live and run.pane and not run.waits_for_reset
    return bool(limit and at_work and usage_limits.time_used(step, run) > limit)


async def _follow(engine: Engine, step: Step, run: Run) -> None:
    store = engine.store
    step = usage_limits.keep_goals_time(engine, step, run)
    if remote.is_unheard(store, run):
        return
    if run.state is RunState.LOST:
        why = run.reason if run.reason != PANE_GONE else None
        _interrupt(engine, step, f"{why[0].upper()}{why[1:]}." if why else "Its pane was lost.")
    elif usage_limits.waiting_run(store, step):
        usage_limits.advance(engine, step, run)
    elif run.ended or run.state is RunState.RETAINED:
        await _judge(engine, step, run)
    elif _overdue(step, run):
        with store.transaction():
            reason = f"{timed_out(step.spec.timeout or 0)}."
            transitions.move(store, step, StepStatus.FAILED, reason=reason)
            run_transitions.stop(store, run, Cause.FINISHED)
    else:
        reminders.nudge(store, step, run)


def _interrupt(engine: Engine, step: Step, reason: str) -> None:
    changes: dict[str, Any] = {
        "block_kind": BlockKind.TRANSIENT,
        "interrupted": True,
        "reason": reason,
    }
    transitions.move(engine.store, step, StepStatus.BLOCKED, **changes)


def leaves_a_workspace(store: Store, step: Step) -> bool:
    """It is over, and has a worktree that no run will clean up."""
    if not (step.status.satisfied and step.workspace and step.workspace.branch):
        return False
    looked_after = step.run in store.open_runs or store.plans[step.plan].abandoned
    is_there = step.on_host if step.host else Path(step.workspace.path).exists()
    return not (looked_after or step.kept) and is_there


async def give_workspace_back(engine: Engine, step: Step, git: Git) -> None:
    assert step.workspace
    keepsakes = f"{engine.store.plans[step.plan].slug}-{step.slug}"
    kept = await removal.release(engine, git, step.workspace, keepsakes)
    if kept and (now := engine.store.find_step(step.address)):
        engine.store.put_step(replace(now, kept=kept), "step.retained", reason=kept)
    elif step.on_host and (now := engine.store.unchanged(step)):
        engine.store.put_step(replace(now, on_host=False), "step.cleaned")
    engine.store.touch()  # `plan wait` waits for this.


async def _judge(engine: Engine, step: Step, run: Run) -> None:
    """Its run is over, and it has not said done. Only a script's success counts as saying it."""
    store = engine.store
    printed = store.results.get(run.id, run.turn).tail(_SUMMARY_FROM_OUTPUT + 1)
    if run.cause is Cause.SHUTDOWN and run.exit_code is None:
        _interrupt(engine, step, "Heeler was shut down while it worked.")
        return
    passed = run.exit_code == 0 and run.outcome is Outcome.OK
    if step.spec.kind == "run" and (passed or _made_the_same(step, run, printed)):
        handoff = step.handoff or Handoff(summary=text.tail(printed, _SUMMARY_FROM_OUTPUT))
        try:
            with interruptions.scope(lambda: store.runs[run.id].cause is Cause.ASKED):
                checked = await finish.checked(engine, replace(step, handoff=handoff))
        except HeelerError as error:
            if engine.shutting_down and isinstance(error, interruptions.BrokenOff):
                return  # The next supervisor judges it.
            if faults.passes(error):
                raise  # That is no fault of the script's, and it is judged again.
            reason = error.message
        else:
            if store.unchanged(step):
                finish.record(engine, checked)
            return
    else:
        reason = _failure(step, run, printed)
    if current := store.unchanged(step):
        transitions.move(store, current, StepStatus.FAILED, reason=reason)


def _made_the_same(step: Step, run: Run, printed: str) -> bool:
    """Run again by a refresh, it ended at a `git commit` that had nothing new."""
    last_line = printed.rstrip().rpartition("\n")[2]
    return step.refreshing and run.exit_code == 1 and last_line.startswith("nothing to commit")


def _failure(step: Step, run: Run, printed: str) -> str:
    if run.exit_code is None:
        return (
            f"It {run.reason}"
            if run.cause is Cause.EXITED
            else "It was stopped before it was done."
        )
    last_line = printed.rpartition("\n")[2].strip()[-200:]
    said = f" Its last line: {last_line}" if last_line else ""
    if step.spec.kind == "run":
        return f"Its script exited {run.exit_code}.{said}"
    return f"Its agent ended without saying done (exit {run.exit_code}).{said}"
