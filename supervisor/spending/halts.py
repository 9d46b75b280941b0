"""Ends the turn of a run whose budget is spent, and continues it once there is room again."""

import asyncio
import logging
from datetime import timedelta

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from ...recovery.journal import now
from .. import environments
from ..agents import catalog
from ..api import guests
from ..delegation import follow_ups
from ..engine import Engine, budgets
from ..model.runs import Cause, Outcome, Run, RunState
from ..model.spending import Halt
from ..plans import gater
from ..plans.budgets import GO_ON
from ..residue import advice, revival
from ..runs import contacts, transitions
from ..workspaces import remote

_TRIES, _SECONDS_EACH = 5, 4
_LAST_COUNT = timedelta(seconds=15)
"""After a turn, by when its tokens have all been counted."""

log = logging.getLogger(__name__)


def _is_busy(run: Run) -> bool:
    return run.state.live and run.state is not RunState.IDLE


def halt(engine: Engine, run: Run) -> None:
    """Record the intent to halt it, if it has a spent budget and might spend more."""
    store = engine.store
    if run.halt or not run.state.live or not (spent := budgets.holding_run(store, run)):
        return
    agent = catalog.agents(engine.settings).get(run.agent)
    if (script := advice.is_script(engine, run)) and not run.usage:
        return
    step = store.step_served_by(run)
    # Only its adapter can tell that an agent which seems idle really is.
    unwatched = run.usage and not (agent and agent.interrupts)
    if not (_is_busy(run) or unwatched or (step and step.over_budget) or _spends_idly(engine, run)):
        return
    if run.plan or (_is_busy(run) and not script):
        halted = replace(run, halt=Halt(reason=spent.reason, time=now()))
        store.put_run(halted, "run.over_budget", reason=spent.reason)
    else:  # It has no turn that could be continued.
        transitions.stop(store, replace(run, reason=spent.reason), Cause.FINISHED)


def _spends_idly(engine: Engine, run: Run) -> bool:
    """As one of the agent's own subagents does, which an interrupt leaves in the background."""
    account = engine.store.ledger.accounts.get(run.id)
    changed = account and account.changed
    return bool(changed and run.settled and changed - run.settled > _LAST_COUNT)


async def reconcile(engine: Engine, run_id: str) -> None:
    store = engine.store
    if not (run := store.runs[run_id]).halt or engine.shutting_down:
        return
    agent = catalog.agents(engine.settings).get(run.agent)
    spent = budgets.holding_run(store, run)
    if run.state is RunState.CLOSED or run.cause is Cause.ASKED:
        if run.state.at_rest:
            _release(engine, replace(run, reason=run.halt.reason))
    elif not run.state.live:
        if run.state.at_rest and not spent:
            _revive(engine, run)
    elif not (agent and agent.interrupts) or run.state is RunState.STARTING:
        transitions.stop(store, run, Cause.FINISHED)
    elif _is_busy(run):
        await _interrupt(engine, run)
    elif run.plan or (spent and _spends_idly(engine, run)):
        transitions.stop(store, run, Cause.FINISHED)  # Its step continues the conversation.
    elif not spent and run.archived == run.results:
        with store.transaction():
            if (run := _release(engine, run)).outcome is Outcome.ABORTED:
                follow_ups.begin(store, run, GO_ON)


async def _interrupt(engine: Engine, run: Run) -> None:
    """One that does not yield is stopped, which keeps its work and its conversation too."""
    store = engine.store

    def over() -> bool:
        current = store.runs[run.id]
        return not _is_busy(current) or current.turn != run.turn

    for tried in range(_TRIES):
        before = store.runs[run.id].usage
        try:
            async with asyncio.timeout(_SECONDS_EACH):
                await ask_to_yield(engine, store.runs[run.id])
                await store.until(over)
        except (HeelerError, OSError) as error:  # A time-out is one of these.
            log.info("%s has not ended its turn: %s", run.id, error)
            await store.within(0 if isinstance(error, TimeoutError) else 1, over)
        if over():
            return
        if tried and store.runs[run.id].usage != before:
            break  # It goes on spending, as in a subagent of its own.
    transitions.stop(store, store.runs[run.id], Cause.FINISHED)


async def ask_to_yield(engine: Engine, run: Run) -> None:
    async def press(key: str) -> None:
        if pane := await engine.tmux.find(run.tag):
            await engine.tmux.press(pane, key)

    agent = catalog.named(engine.settings, run.agent)
    if run.remote:
        await remote.ask(engine, run.workspace, guests.Interrupt(run=run.id))
    elif agent.interrupts and (contact := contacts.contact_of(engine, run)):
        await agent.interrupt(contact, press)


def _revive(engine: Engine, run: Run) -> None:
    """Only a run that was stopped for its budget alone, in the middle of a turn."""
    store = engine.store
    environment = environments.recall_if_kept(engine.home, run.environment)
    cut_short = run.cause is Cause.FINISHED and run.outcome is Outcome.ABORTED
    if run.plan or not cut_short or environment is None:
        _release(engine, run)
    elif gater.taken_places(store) < engine.settings.limits.live_runs:
        try:
            revival.check(engine, run, environment)
        except HeelerError as error:
            _release(engine, replace(run, reason=error.message))
            return
        with store.transaction():
            revival.revive(engine, _release(engine, run), environment)


def _release(engine: Engine, run: Run) -> Run:
    return engine.store.put_run(replace(run, halt=None), "run.within_budget")
