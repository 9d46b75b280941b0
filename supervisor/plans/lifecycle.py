"""Reconciles one step: does whatever its record and its run's say is due."""

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from .. import text
from ..engine import Engine
from ..runs import moves as run_moves
from ..runs.records import Cause, Run
from ..runs.states import Outcome, RunState
from . import finishing, moves, starting, verification
from .records import Handoff, Step
from .states import BlockKind, StepStatus

_SUMMARY_FROM_OUTPUT = 2000


async def advance(engine: Engine, address: str) -> None:
    store = engine.store
    step = store.step(address)
    run = store.runs[step.run] if step.run else None
    if step.phase == "preparing":
        if not engine.shutting_down:
            await starting.start(engine, step)
    elif not run:
        pass
    elif step.phase == "verifying":
        if run.cause is Cause.ASKED:
            moves.move(store, step, StepStatus.FAILED, reason="It was stopped during verify.")
        elif not engine.shutting_down:
            await verification.verify(engine, step, run)
    elif step.phase == "running":
        if run.state is RunState.LOST:
            _interrupt(engine, step, "Its pane was lost.")
        elif run.ended or run.state is RunState.RETAINED:
            await _judge(engine, step, run)
    elif run.state is RunState.IDLE or (run.state is RunState.LOST and step.status.satisfied):
        # Done arrives in the middle of a turn. Only now that it has settled is the pane closed.
        run_moves.stop(store, run, Cause.FINISHED)


def _interrupt(engine: Engine, step: Step, reason: str) -> None:
    moves.move(
        engine.store, step, StepStatus.BLOCKED, block_kind=BlockKind.TRANSIENT, reason=reason
    )


async def _judge(engine: Engine, step: Step, run: Run) -> None:
    """Its run is over, and it has not said done. Only a script's success counts as saying it."""
    store = engine.store
    printed = store.turn(run.id, run.turn).result or ""
    if run.cause is Cause.SHUTDOWN and run.exit_code is None:
        _interrupt(engine, step, "Heeler was shut down while it worked.")
        return
    if step.spec.kind == "run" and run.exit_code == 0 and run.outcome is Outcome.OK:
        handoff = step.handoff or Handoff(summary=text.tail(printed, _SUMMARY_FROM_OUTPUT))
        try:
            checked = await finishing.checked(engine, step)
        except HeelerError as error:
            reason = error.message
        else:
            if store.step(step.address) == step:
                finishing.finish(engine, replace(checked, handoff=handoff))
            return
    else:
        reason = _failure(step, run, printed)
    if store.step(step.address) == step:
        moves.move(store, step, StepStatus.FAILED, reason=reason)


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
