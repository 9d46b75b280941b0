"""Finds out why an agent has sent no signal since its launch."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress

from ...recovery import spool
from ...recovery.errors import HeelerError
from ..agents import catalog, programs
from ..agents.adapter import Agent, Launch
from ..engine import Engine
from ..model.runs import Run
from .environment import run_environment

_PAUSE = 0.1


async def cause(engine: Engine, run: Run, screen: str, *, overdue: bool) -> str | None:
    """None while it may merely be slow."""
    task = engine.store.turn(run.id, 1).prompt if run.turn else ""
    question = next((it for it in re.findall(r"\w[^\n│?]*\w\?", screen) if it not in task), None)
    if not overdue and (not question or spool.pending(engine.home, run.id)):
        return None
    silent, doubts = f"{run.agent} has sent no signal", []
    if any(engine.home.spool.glob(f"{run.id}.*.unreadable")):
        return f"{silent}, because Heeler could not read its events; {engine.home.log} says why"
    with suppress(HeelerError, OSError):
        agent, environment = catalog.named(engine.settings, run.agent), run_environment(engine, run)
        profile = catalog.settings_for(engine.settings.profile(run.profile), run.agent)
        launch = Launch(engine.home, run, profile, environment, None)
        if known := await asyncio.to_thread(agent.why_silent, launch):
            return f"{silent}, because {known}"
        doubts += filter(None, [agent.silence])
        if not question and (doubt := await _untested(engine, run, agent, environment)):
            doubts = [f"Its version may be the cause: {doubt}"]
    return question or " ".join([f"{silent}; look at its pane.", *doubts])


async def _untested(
    engine: Engine, run: Run, agent: Agent, environment: Mapping[str, str]
) -> str | None:
    """On a busy machine the answer is as slow as the start, and must not hold up a signal."""
    asking = asyncio.create_task(programs.agent(agent, environment))
    try:
        while not (await asyncio.wait([asking], timeout=_PAUSE))[0]:
            if spool.pending(engine.home, run.id) or not engine.store.unchanged(run):
                return None
    finally:
        asking.cancel()
    return check.detail if (check := asking.result()).next else None
