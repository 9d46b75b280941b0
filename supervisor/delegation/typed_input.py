"""Types a message into an idle agent that has no channel and has opted in, when that is safe."""

import asyncio
import os
import sys
import termios
import time
from contextlib import suppress

from ...recovery import spool
from ...recovery.errors import HeelerError, Refused
from ...recovery.files import write_whole
from .. import text
from ..agents import catalog
from ..agents.adapter import Agent
from ..engine import Engine
from ..model.runs import Run, RunState

_SECONDS_TO_SHOW_ITS_PROMPT = 3


def longest_line() -> int:
    """In bytes, without its end. A terminal that gathers lines drops the rest without a word."""
    return 4095 if sys.platform == "linux" else 1023


async def obstacle(engine: Engine, run: Run, agent: Agent) -> str | None:
    """Why nothing may be typed into this idle run now."""
    if not run.signal:
        return "its agent has not reported itself idle"
    pane = await engine.tmux.find(run.tag)
    if not (pane and run.pane) or pane.dead or pane.id != run.pane.id:
        return "its pane is gone"
    line = await engine.tmux.cursor_line(pane)
    if line is None:
        return "somebody is scrolling in its pane"
    if line.strip() != (agent.input_prompt or "").strip() or spool.pending(engine.home, run.id):
        return "its input line is not empty"
    return None


async def would_be_cut(engine: Engine, run: Run, message: str) -> str | None:
    """Why this run's terminal, as it is set now, would lose part of the message."""
    size = max(map(len, _typed(message).split(b"\n")))
    if size <= longest_line() or not await _gathers_lines(engine, run):
        return None
    return (
        f"it has a line of {size:,} bytes, and the agent's terminal would cut that "
        f"at {longest_line():,}"
    )


async def check_fits(engine: Engine, run: Run, message: str) -> None:
    """Refuse a message that is known not to fit, while its sender is there to hear it."""
    agent = catalog.agents(engine.settings).get(run.agent)
    if not (agent and agent.input_prompt) or agent.has_channel or run.state is not RunState.IDLE:
        return
    if not await would_be_cut(engine, run, message):
        return
    # A line editor takes any length, but sets its terminal up only as it shows its prompt.
    deadline = time.monotonic() + _SECONDS_TO_SHOW_ITS_PROMPT
    while await obstacle(engine, run, agent):
        if time.monotonic() > deadline:
            return
        await asyncio.sleep(0.1)
    if why := await would_be_cut(engine, run, message):
        raise Refused(
            "line_too_long",
            f"The message was not sent, because {why}.",
            "Break the line, or put the text in a file and send its path.",
        )


async def type_in(engine: Engine, run: Run, message: str) -> None:
    file = engine.home.run_folder(run.id) / "message"
    write_whole(file, _typed(message))
    pane = await engine.tmux.find(run.tag)
    if not (pane and await engine.tmux.submit(pane, file)):
        raise HeelerError("tmux", "its pane is gone")


def _typed(message: str) -> bytes:
    # With no escape character left, the text cannot end the paste early.
    return text.printable(message).encode()


async def _gathers_lines(engine: Engine, run: Run) -> bool:
    """Its terminal is in canonical mode, or nothing shows that it is not."""
    pane = await engine.tmux.find(run.tag)
    if device := pane and await engine.tmux.terminal(pane):
        with suppress(OSError, termios.error):
            terminal = os.open(device, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
            try:
                return bool(termios.tcgetattr(terminal)[3] & termios.ICANON)
            finally:
                os.close(terminal)
    return True
