"""Finds out why an agent has sent no signal since its launch."""

import asyncio
import re
from contextlib import suppress

from ...recovery.errors import HeelerError
from ..agents import catalog, programs
from ..agents.adapter import Launch
from ..engine import Engine
from ..model.runs import Run
from .environment import run_environment


async def cause(engine: Engine, run: Run, screen: str, *, overdue: bool) -> str | None:
    """None while it may merely be slow."""
    question = re.search(r"\w[^\n│?]*\w\?", screen)
    if not (question or overdue):
        return None
    silent, doubts = f"{run.agent} has sent no signal", []
    with suppress(HeelerError, OSError):
        agent, environment = catalog.named(engine.settings, run.agent), run_environment(engine, run)
        profile = catalog.settings_for(engine.settings.profile(run.profile), run.agent)
        launch = Launch(engine.home, run, profile, environment, None)
        if known := await asyncio.to_thread(agent.why_silent, launch):
            return f"{silent}, because {known}"
        doubts += filter(None, [agent.silence])
        if not question and (version := await programs.agent(agent, environment)).next:
            doubts = [f"Its version may be the cause: {version.detail}"]
    return question[0] if question else " ".join([f"{silent}; look at its pane.", *doubts])
