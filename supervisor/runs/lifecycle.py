"""Reconciles one run: does whatever its record says is due."""

from contextlib import suppress

from ...recovery.journal import now
from ..engine import Engine
from ..system import processes
from . import cleanup, ending, listening, moves, traces
from .launch import launch
from .records import Cause, Retained, Run
from .states import RunState

# How long an agent may stay silent after its launch before it counts as held by a dialog.
_SILENCE_SECONDS = 10


async def advance(engine: Engine, run_id: str) -> None:
    store = engine.store
    if _unlaunched(run := store.runs[run_id]):
        _keep_traces(engine, run)
        await launch(engine, store.runs[run_id])
    run = _listen(engine, run_id)
    if run.state is RunState.CLOSED:
        return
    run = _keep_traces(engine, run)
    if run.state in (RunState.STOPPING, RunState.LOST) and not run.ended:
        try:
            await ending.end(engine, run)
        except ending.Survivors as error:
            if store.runs[run_id].state is RunState.STOPPING:
                kept = Retained(kind="processes", path=None, reason=error.message)
                cleanup.retain(engine, run, kept)
    elif run.state is RunState.STOPPING and not cleanup.still_checked(run, store.step_of(run)):
        await cleanup.clean_up(engine, run)


def _unlaunched(run: Run) -> bool:
    return run.state is RunState.STARTING and not run.pane


def _launcher_gone(run: Run) -> bool:
    return bool(run.state.live and run.pane and not processes.alive(run.pane.process))


def _silent(run: Run) -> bool:
    waited = (now() - run.created).total_seconds()
    return run.state is RunState.STARTING and bool(run.pane) and waited > _SILENCE_SECONDS


def needs_a_look(run: Run) -> bool:
    """Whether something happened to it that sends no event."""
    return _launcher_gone(run) or _silent(run)


def _listen(engine: Engine, run_id: str) -> Run:
    # In this order, since a launcher's last word is in the spool before it is gone.
    gone = _launcher_gone(engine.store.runs[run_id])
    run = listening.drain(engine, run_id)
    if gone and run.state.live:
        return listening.lose(engine.store, run)
    if _silent(run):
        reason = "it has not got going; a dialog may be waiting in its pane"
        return moves.move(engine.store, run, RunState.BLOCKED, reason=reason)
    return run


def _keep_traces(engine: Engine, run: Run) -> Run:
    with suppress(OSError):  # A locator is only a hint.
        traces.keep_locator(engine.home, run)
    try:
        return traces.archive(engine, run)
    except OSError:
        # Nothing may be built on a result that is not archived. Clean-up retains it and says why.
        if run.state.live and run.archived < run.results:
            return moves.stop(engine.store, run, Cause.FINISHED)
        return run
