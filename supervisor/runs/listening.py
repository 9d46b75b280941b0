"""Applies a run's spooled signals to its record, each exactly once."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...recovery import spool
from ...recovery.home import Home
from ..engine import Engine
from ..store import Store
from . import moves, signals
from .records import Cause, Run
from .states import Outcome, RunState

log = logging.getLogger(__name__)


def spooled(home: Home, key: str) -> Iterator[tuple[Path, signals.Signal, datetime]]:
    """Each unread signal. Its file goes when the next is asked for, so never before it is used."""
    for file in spool.pending(home, key):
        try:
            data = file.read_bytes().decode(errors="replace")
            signal = msgspec.json.decode(data, type=signals.Signal)
        except msgspec.DecodeError as error:
            log.warning("unreadable signal %s: %s", file.name, error)
            file.rename(file.with_suffix(".unreadable"))
        else:
            yield file, signal, datetime.fromtimestamp(spool.time_of(file), UTC)
            file.unlink()


def drain(engine: Engine, run_id: str) -> Run:
    store = engine.store
    for file, signal, at in spooled(engine.home, run_id):
        run = store.runs[run_id]
        if file.name != run.signal and not run.ended:
            apply(store, replace(run, signal=file.name), signal, at)
    return store.runs[run_id]


def apply(store: Store, run: Run, signal: signals.Signal, at: datetime) -> None:
    run = replace(run, usage=signal.usage or run.usage)
    if isinstance(signal, signals.Ready) and signal.conversation:
        run = replace(run, conversation=signal.conversation, transcript=signal.transcript)
    with store.transaction():
        _act(store, store.put_run(run, None), signal, at)


def _act(store: Store, run: Run, signal: signals.Signal, at: datetime) -> None:
    match signal:
        case signals.Result(text=text, outcome=outcome):
            # Also while it is being stopped: a result that raced with the stop is rescued.
            rescued = outcome is Outcome.OK or (run.turn_open and outcome is Outcome.FAILED)
            if run.state.live or rescued:
                run = moves.close_turn(store, replace(run, settled=at), text, outcome)
            if run.state.live:
                reason = text.partition("\n")[0][:200] if outcome is Outcome.FAILED else None
                moves.move(store, run, RunState.IDLE, reason=reason)
        case signals.Exit(code=code, stopped=False):
            run = store.put_run(replace(run, exit_code=code), "run.exited", code=code)
            moves.stop(store, run, Cause.EXITED)
        case _ if not run.state.live:
            pass
        case signals.Hangup():
            lose(store, run)
        case signals.Working(prompt=prompt):
            run = run if run.turn_open else moves.open_turn(store, run, prompt)
            moves.move(store, run, RunState.WORKING, reason=None)
        case signals.Blocked(reason=reason):
            moves.move(store, run, RunState.BLOCKED, reason=reason[:500] or "waiting for a person")
        case signals.Ready() | signals.Unblocked():
            carry_on(store, run)
        case signals.Exit() | signals.Left() | signals.Spent():
            pass


def carry_on(store: Store, run: Run) -> None:
    if run.state in (RunState.STARTING, RunState.BLOCKED):
        moves.move(store, run, RunState.WORKING if run.turn_open else RunState.IDLE, reason=None)


def lose(store: Store, run: Run) -> Run:
    return moves.move(store, run, RunState.LOST, reason="its pane went away unasked")
