"""Counts the tokens that an agent has written down, and that no event of its own has told."""

import asyncio
from datetime import timedelta
from pathlib import Path

from ...recovery.journal import now
from ..agents import catalog
from ..engine import Engine
from ..model.runs import Run, RunState
from ..model.signals import Spent
from . import signals

_LATE = {agent.name for agent in catalog.CODING_AGENTS if agent.counts_late}
_TO_FLUSH = timedelta(seconds=3)


def is_due(run: Run) -> bool:
    """Asked each second. One that rests spends nothing."""
    if not (run.state.live and run.transcript and run.agent in _LATE):
        return False
    return run.state is not RunState.IDLE or bool(run.settled and now() - run.settled < _TO_FLUSH)


async def count(engine: Engine, run_id: str, *, final: bool = False) -> None:
    """`final` is for one whose processes have just ended."""
    store, folder = engine.store, engine.home.run_folder(run_id)
    if not ((run := store.runs[run_id]).transcript and run.agent in _LATE):
        return
    agent = catalog.named(engine.settings, run.agent)
    usage = await asyncio.to_thread(agent.count, folder, Path(run.transcript), final=final)
    run = store.runs[run_id]
    if usage and usage.tokens and usage.at_least(run.usage) != run.usage:
        signals.apply(store, run, Spent(usage=usage), now())
