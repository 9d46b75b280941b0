"""Finds out what has happened to a live run that sends no signal."""

import re

from ...recovery import spool
from ...recovery.journal import now
from .. import text
from ..agents import catalog
from ..engine import Engine
from ..system import processes
from . import listening, moves, reaching
from .records import Run
from .signals import Signal
from .states import RunState

# An agent that stays silent after its launch is held by a dialog, which fires no hook.
_SECONDS_TO_ASK, _SECONDS_TO_START = 2, 15


def launcher_gone(run: Run) -> bool:
    return bool(run.state.live and run.pane and not processes.alive(run.pane.process))


def _silence(run: Run) -> float:
    return run.pane.age if run.state is RunState.STARTING and run.pane else 0


def _unsignalled(engine: Engine, run: Run) -> Signal | None:
    agent = catalog.agents(engine.settings).get(run.agent)
    if not (agent and agent.announces_itself and run.state.live):
        return None
    contact = reaching.contact_of(engine, run)
    signal = contact and agent.observe(contact, run.state)
    return None if signal and spool.pending(engine.home, run.id) else signal


def needs_a_look(engine: Engine, run: Run) -> bool:
    return launcher_gone(run) or _silence(run) > _SECONDS_TO_ASK or bool(_unsignalled(engine, run))


async def observe(engine: Engine, run: Run) -> None:
    store = engine.store
    if signal := _unsignalled(engine, run):
        listening.apply(store, run, signal, now())
    elif _silence(run) > _SECONDS_TO_ASK and (pane := await engine.tmux.find(run.tag)):
        screen = text.without_styles(await engine.tmux.screen(pane) or "")
        question = re.search(r"\w[^\n│?]*\w\?", screen)
        overdue = _silence(run) > _SECONDS_TO_START
        if (question or overdue) and listening.drain(engine, run.id) == run:
            reason = question[0] if question else "it has not got going; look at its pane"
            moves.move(store, run, RunState.BLOCKED, reason=reason)
