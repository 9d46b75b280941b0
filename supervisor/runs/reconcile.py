"""Reconciles one run: does whatever its record says is due."""

import time
from contextlib import suppress

from msgspec.structs import replace

from ...recovery import reserve
from ...recovery.database import insisting, insists
from ...recovery.errors import explain, ran_out
from ...recovery.journal import now
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Cause, Retained, Run, RunState
from ..model.steps import StepStatus
from ..system import interruptions
from ..workspaces import own_work
from . import archive, cleanup, giving_up, openings, remote, signals, stop, transitions
from .launch import explain_launcher_end, give_up, launch

_SECONDS_TO_GIVE_WAY = 0.3
_LULL_SECONDS, _SECONDS_TO_AWAIT_A_LULL = 0.15, 2


async def reconcile(engine: Engine, run_id: str) -> None:
    with insisting(is_urgent(engine, engine.store.runs[run_id])):
        await _reconcile(engine, run_id)


def is_urgent(engine: Engine, run: Run) -> bool:
    """Somebody wants it stopped, so that goes on even if it cannot be saved."""
    store = engine.store
    if run.state is not RunState.STOPPING:
        return False
    step = store.step_served_by(run)
    called_off = step and (
        step.stopped or step.status is StepStatus.DROPPED or store.plans[step.plan].abandoned
    )
    # A host is not told why a guest is stopped.
    by_its_home = run.guest and run.cause is Cause.FINISHED and store.database.trouble
    asked = run.cause in (Cause.ASKED, Cause.SHUTDOWN) or engine.shutting_down
    return bool(asked or called_off or by_its_home)


async def _reconcile(engine: Engine, run_id: str) -> None:
    store = engine.store
    if _unlaunched(run := store.runs[run_id]):
        _keep_files(engine, run)
        await launch(engine, store.runs[run_id])
    run = await _listen(engine, run_id)
    if run.state is RunState.CLOSED:
        return
    turn_ended = run.archived < run.results
    run = _keep_files(engine, run)
    if openings.deserted(run):
        transitions.stop(store, run, Cause.FINISHED)
    elif run.state.live:
        await signals.observe(engine, run)
        if turn_ended and run.workspace.branch and not (run.step or run.remote or run.guest):
            following = _follow_branch(engine, run)
            await store.unless(lambda: not store.runs[run_id].state.live, following)
    elif run.state in (RunState.STOPPING, RunState.LOST) and not run.ended:
        try:
            await stop.end(engine, run)
        except stop.Survivors as error:
            if store.runs[run_id].state is RunState.STOPPING:
                kept = Retained(kind="processes", path=None, reason=error.message)
                cleanup.retain(engine, run, kept)
    elif run.workspace.given_up:
        await giving_up.advance(engine, run)
    elif run.state is RunState.STOPPING and not cleanup.still_checked(run, store.step_of(run)):
        if run.remote and not run.remote.collected:
            await remote.let_go(engine, run)  # That wakes it again.
            return
        await _give_way(store, run)
        await _await_lull(engine, run)
        if insists():
            reserve.draw(engine.home, 2)
        if run := store.unchanged(run):  # Or else that change has woken it again.
            await _clean_up(engine, run)


async def _clean_up(engine: Engine, run: Run) -> None:
    with interruptions.scope(lambda: run.id in engine.hurried) as engine.clean_ups[run.id]:
        try:
            await cleanup.clean_up(engine, run)
        except interruptions.BrokenOff as error:
            kept = Retained(kind="worktree", path=run.worktree, reason=error.message)
            cleanup.retain(engine, run, kept)
        finally:
            del engine.clean_ups[run.id]
    if engine.store.runs[run.id].state.at_rest:
        engine.hurried.discard(run.id)


def show_fault(engine: Engine, run_id: str, fault: Exception) -> None:
    """A fault in Heeler would leave it starting or stopping for ever."""
    run, error = engine.store.runs[run_id], explain(fault)
    if error.code != "internal":
        return
    if _unlaunched(run):
        give_up(engine.store, run, error)
    elif run.state is RunState.STOPPING:
        kind, path = ("worktree", run.worktree) if run.ended else ("processes", None)
        kept = Retained(kind=kind, path=path, reason=error.in_full)
        cleanup.retain(engine, run, kept)


async def _give_way(store: Store, run: Run) -> None:
    """Its step's dependents start first, or they would queue behind its worktree's removal."""

    def starting() -> bool:
        graph = store.graphs.get(run.plan or "")
        if not (graph and run.step):
            return False
        dependents = (graph.steps[name] for name in graph.dependents(run.step))
        return any(
            step.name in graph.startable
            or step.phase == "preparing"
            or (step.run in store.open_runs and _unlaunched(store.runs[step.run]))
            for step in dependents
        )

    await store.within(_SECONDS_TO_GIVE_WAY, lambda: not starting())


async def _await_lull(engine: Engine, run: Run) -> None:
    """Removing a worktree takes as long as starting a step, and would slow a line of quick ones."""
    store, deadline = engine.store, time.monotonic() + _SECONDS_TO_AWAIT_A_LULL
    if not ((step := store.step_of(run)) and step.status.satisfied and run.worktree):
        return
    graph = store.graphs[step.plan]
    if run.remote or run.cause is Cause.ASKED or not graph.dependents(step.name):
        return

    def due() -> bool:
        return engine.shutting_down or graph.finished or not store.unchanged(run)

    while not due():
        starts = (each.created for each in store.open_runs.values() if each.plan == run.plan)
        quiet = (now() - max(starts, default=run.created)).total_seconds()
        if (seconds := min(_LULL_SECONDS - quiet, deadline - time.monotonic())) <= 0:
            return
        await store.within(seconds, due)


async def _follow_branch(engine: Engine, run: Run) -> None:
    workspace = await own_work.follow_rename(engine.git_as_kept(run.repo, run.environment), run)
    if workspace.branch != run.workspace.branch:
        archive.drop_locator(engine.home, run := engine.store.runs[run.id])
        renamed = replace(run, workspace=replace(run.workspace, branch=workspace.branch))
        engine.store.put_run(renamed, "run.branch_renamed", branch=workspace.branch)


def _unlaunched(run: Run) -> bool:
    return run.state is RunState.STARTING and not (run.pane or (run.remote and run.remote.started))


async def _listen(engine: Engine, run_id: str) -> Run:
    if engine.store.runs[run_id].remote:
        return engine.store.runs[run_id]
    # In this order, since a launcher's last word is in the spool before it is gone.
    gone = signals.launcher_gone(engine.store.runs[run_id])
    run = await signals.drain(engine, run_id)
    if gone and run.state.live:
        await explain_launcher_end(engine, run)
    return engine.store.runs[run_id]


def _keep_files(engine: Engine, run: Run) -> Run:
    with suppress(OSError):  # A locator is only a hint.
        archive.keep_locator(engine.home, run)
    try:
        return archive.write_artifact(engine, run)
    except OSError as error:
        if ran_out(error) and run.archived < run.results and not insists():
            raise  # It is tried again once there is room.
        # Nothing may be built on a result that is not archived. Clean-up retains it and says why.
        if run.state.live and run.archived < run.results:
            return transitions.stop(engine.store, run, Cause.FINISHED)
        return run
