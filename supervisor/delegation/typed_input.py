"""Types a message into an idle agent that has no channel and has opted in."""

from ...recovery import spool
from ...recovery.errors import HeelerError
from ...recovery.files import write_whole
from .. import text
from ..agents.adapter import Agent
from ..engine import Engine
from ..runs.records import Run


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


async def type_in(engine: Engine, run: Run, message: str) -> None:
    file = engine.home.run_folder(run.id) / "message"
    # With no escape character left, the text cannot end the paste early.
    write_whole(file, text.printable(message).encode())
    pane = await engine.tmux.find(run.tag)
    if not (pane and await engine.tmux.submit(pane, file)):
        raise HeelerError("tmux", "its pane is gone")
