"""Counts the tokens that an agent has written down, and that no event of its own has told."""

import asyncio
from datetime import timedelta
from pathlib import Path

from ...recovery.journal import now
from ..agents import catalog
from ..agents.adapter import Agent
from ..engine import Engine
from ..model.runs import Run, RunState
from ..model.signals import Spent
from . import signals

_TO_FLUSH = timedelta(seconds=3)


def _counter(engine: Engine, run: Run) -> Agent | None:
    agent = catalog.agents(engine.settings).get(run.agent) if run.transcript else None
    return agent if agent and agent.counts_late else None


def is_due(engine: Engine, run: Run) -> bool:
    """Asked each second. One that rests spends nothing."""
    busy = run.state is not RunState.IDLE or (run.settled and now() - run.settled < _TO_FLUSH)
    return bool(run.state.live and busy and _counter(engine, run))


async def count(engine: Engine, run_id: str, *, final: bool = False) -> None:
    """`final` is for one whose processes have just ended."""
    store, folder = engine.store, engine.home.run_folder(run_id)
    if not ((run := store.runs[run_id]).transcript and (agent := _counter(engine, run))):
        return
    usage = await asyncio.to_thread(agent.count, folder, Path(run.transcript), final=final)
    run = store.runs[run_id]
    if usage and usage.tokens and usage.at_least(run.usage) != run.usage:
        signals.apply(store, run, Spent(usage=usage), now())
