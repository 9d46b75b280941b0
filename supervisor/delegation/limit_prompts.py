"""Dismisses what an agent shows at a usage limit, before a message is sent to it.

A menu would hold the message back, and a countdown would start a second turn after it.
"""

import asyncio
import re

from .. import text
from ..agents.adapter import Agent
from ..engine import Engine
from ..model.runs import Run, RunState
from ..system.tmux import FoundPane

_LINES_SEARCHED = 12
_PAUSE, _LOOKS = 0.05, 100


async def dismiss(engine: Engine, run: Run, agent: Agent) -> None:
    if not (agent.limit_prompt and run.limits_in_a_row and run.state is RunState.IDLE):
        return
    pane = await engine.tmux.find(run.tag)
    if not (pane and await _shows(engine, pane, agent.limit_prompt)):
        return
    await engine.tmux.press(pane, "Escape")
    # Taken after the message, the key would break off that turn instead.
    for _ in range(_LOOKS):
        await asyncio.sleep(_PAUSE)
        if not await _shows(engine, pane, agent.limit_prompt):
            return


async def _shows(engine: Engine, pane: FoundPane, pattern: str) -> bool:
    screen = text.without_styles(await engine.tmux.screen(pane) or "")
    lines = [line for line in screen.splitlines() if line.strip()][-_LINES_SEARCHED:]
    return bool(re.search(pattern, " ".join(" ".join(lines).split())))
