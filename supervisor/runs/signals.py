"""Changes a run as its signals say, each exactly once, and notices what sends no signal."""

import asyncio
from contextlib import nullcontext
from datetime import datetime
from typing import BinaryIO

from msgspec.structs import replace

from ...recovery import spool
from ...recovery.journal import now
from .. import text
from ..agents import catalog
from ..agents.adapter import Agent
from ..agents.events import NotYet
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Cause, Outcome, Run, RunState
from ..model.signals import (
    Blocked,
    Exit,
    Hangup,
    Left,
    Ready,
    Result,
    Signal,
    Spent,
    Unblocked,
    Working,
)
from ..system import processes
from . import contacts, silence, spooled, transitions, usage_limits

PANE_GONE = "its pane went away unasked"
"""Why a run is lost, when no more is known."""

# An agent that stays silent after its launch is held by a dialog, which fires no hook.
_SECONDS_TO_ASK = 2


async def drain(engine: Engine, run_id: str, *, killed: bool = False) -> Run:
    """`killed` says that an exit is Heeler's doing, of which the launcher could not be told."""
    store = engine.store
    for file in spool.pending(engine.home, run_id):
        try:
            name, run = spool.identity(file), store.runs[run_id]
            is_news = name != run.signal and not run.ended
            found = await spooled.of_run(engine, run_id, file) if is_news else None
        except NotYet:
            break
        except FileNotFoundError:
            continue
        if found and run.sandbox and run.state.live and isinstance(found.signal, Result):
            await engine.sandboxes.settle(run.workspace.path)  # Its commits come before its word.
        if found and not (killed and isinstance(found.signal, Exit)):
            signal, run = found.signal, replace(store.runs[run_id], signal=name)
            if signal.reported and not _is_metered(engine, run):
                signal = replace(signal, usage=signal.reported)
            with found.long_text or nullcontext():
                apply(store, run, signal, found.at, found.long_text)
        file.unlink(missing_ok=True)
    return store.runs[run_id]


def _is_metered(engine: Engine, run: Run) -> bool:
    return catalog.agents(engine.settings).get(run.agent) in catalog.CODING_AGENTS


def apply(
    store: Store, run: Run, signal: Signal, at: datetime, long_text: BinaryIO | None = None
) -> None:
    run = replace(run, usage=signal.usage.at_least(run.usage) if signal.usage else run.usage)
    if signal.allowances:
        run = replace(run, allowances=signal.allowances, allowances_told=at)
    if isinstance(signal, Ready) and signal.conversation:
        run = replace(run, conversation=signal.conversation, transcript=signal.transcript)
    with store.transaction():
        _act(store, store.put_run(run, None), signal, at, long_text)


def _act(store: Store, run: Run, signal: Signal, at: datetime, long_text: BinaryIO | None) -> None:
    match signal:
        case Result(text=text, outcome=outcome):
            # Also while it is being stopped: a result that raced with the stop is rescued.
            rescued = outcome is Outcome.OK or (run.turn_open and outcome is Outcome.FAILED)
            if run.state.live or rescued:
                closed = transitions.close_turn(
                    store, replace(run, settled=at), long_text or text, outcome
                )
                run = usage_limits.after_turn(store, run, closed, signal, at)
            if run.state.live:
                reason = text.partition("\n")[0][:200] if outcome is Outcome.FAILED else None
                transitions.move(store, run, RunState.IDLE, reason=reason)
        case Exit(code=code, stopped=False, reason=reason):
            run = replace(run, exit_code=code, reason=reason or run.reason)
            transitions.stop(store, store.put_run(run, "run.exited", code=code), Cause.EXITED)
        case _ if not run.state.live:
            pass
        case Hangup():
            lose(store, run)
        case Working(prompt=prompt):
            run = run if run.turn_open else transitions.open_turn(store, run, prompt)
            transitions.move(store, run, RunState.WORKING, reason=None)
        case Blocked(reason=reason, permission=request):
            reason = reason[:500] or "waiting for a person"
            request = request if request and request.fits else None
            transitions.move(store, run, RunState.BLOCKED, reason=reason, permission=request)
        case Ready() | Unblocked():
            carry_on(store, run)
        case Exit() | Left() | Spent():
            pass


def carry_on(store: Store, run: Run) -> None:
    if run.state in (RunState.STARTING, RunState.BLOCKED):
        transitions.move(
            store, run, RunState.WORKING if run.turn_open else RunState.IDLE, reason=None
        )


def lose(store: Store, run: Run, reason: str = PANE_GONE) -> Run:
    return transitions.move(store, run, RunState.LOST, reason=reason)


def launcher_gone(run: Run) -> bool:
    here = run.state.live and not run.remote and run.pane
    return bool(here and not processes.alive(here.process))


def _silence(run: Run) -> float:
    return run.pane.age if run.state is RunState.STARTING and run.pane and not run.remote else 0


def observed_agent(engine: Engine, run: Run) -> Agent | None:
    """Its agent, if that leaves traces of what its hooks do not report."""
    agent = catalog.agents(engine.settings).get(run.agent)
    return agent if agent and agent.announces_itself and run.state.live and not run.remote else None


async def read_traces(engine: Engine, run_id: str) -> None:
    """It reads the agent's own files, so it is apart from the reconciler that must stop the run."""
    store = engine.store
    if not ((run := store.open_runs.get(run_id)) and (agent := observed_agent(engine, run))):
        return

    def unsignalled(run: Run) -> Signal | None:
        contact = contacts.contact_of(engine, run)
        return agent.observe(contact, run.state) if contact else None

    signal = await asyncio.to_thread(unsignalled, run)
    if signal and (run := store.unchanged(run)) and not spool.pending(engine.home, run.id):
        apply(store, run, signal, now())


def needs_a_look(run: Run) -> bool:
    return launcher_gone(run) or _silence(run) > _SECONDS_TO_ASK


async def observe(engine: Engine, run: Run) -> None:
    """Look at the screen of one that stays silent after its launch."""
    store = engine.store
    if _silence(run) > _SECONDS_TO_ASK and (pane := await engine.tmux.find(run.tag)):
        screen = text.without_styles(await engine.tmux.screen(pane) or "")
        agent = catalog.agents(engine.settings).get(run.agent)
        overdue = _silence(run) > (agent or Agent).seconds_to_start
        reason = await silence.cause(engine, run, screen, overdue=overdue)
        if reason and (await drain(engine, run.id)).revision == run.revision:
            transitions.move(store, store.runs[run.id], RunState.BLOCKED, reason=reason)
