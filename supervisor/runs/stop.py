"""Ends a run's processes and pane, keeping its last screen and any result that raced the end."""

import asyncio
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...recovery import reserve
from ...recovery.database import insists
from ...recovery.errors import HeelerError
from ...recovery.files import write_whole
from ...recovery.journal import now
from ..agents import catalog
from ..engine import Engine
from ..model.runs import Cause, Outcome, Pane, Process, Run, RunState
from ..system import process_trees, processes
from ..system.tmux import FoundPane
from ..system.tmux_versions import Unreachable
from . import (
    confining,
    contacts,
    counting,
    launcher,
    launcher_input,
    remote,
    signals,
    transitions,
    usage_limits,
)
from .archive import last_screen_file, write_artifact

_SECONDS_TO_LEAVE, _SECONDS_FOR_A_LAST_WORD = 0.015, 3
_OUTPUT_LOST = "What it printed was lost with its pane, before Heeler could read it."


class Survivors(HeelerError):
    def __init__(self, pids: list[int]) -> None:
        super().__init__("survivors", f"processes {', '.join(map(str, pids))} cannot be killed")


async def end(engine: Engine, run: Run) -> None:
    await (remote.end if run.remote else _end_here)(engine, run)


async def _end_here(engine: Engine, run: Run) -> None:
    """Raises `TmuxSilent` or `Unreachable` before it has touched an agent that is still there."""
    home, store, tmux = engine.home, engine.store, engine.tmux
    folder = home.run_folder(run.id)
    # Its launcher is proven by the start time in the record, or else by the pane's tag.
    root, screen, told = run.pane and run.pane.process, None, True
    gone = run.pane and run.exit_code is not None and await _leaves(root, _SECONDS_TO_LEAVE)
    if run.pane and gone:
        # No launcher is left to be told, or to wait for tmux. Each command checks the pane's tag.
        pane = dead(run.pane, run)
    else:
        pane = await _find(engine, run)
        if not root and pane and not pane.dead:
            root = processes.identify(pane.pid)
        told = _keep(folder / launcher.STOPPING, "")
    if pane and run.exit_code is None:
        # Now, because a full-screen agent wipes its screen as it leaves.
        screen = await tmux.screen(pane)
        await process_trees.end_family(run.tag, root, keep_root=True)
        if insists():
            reserve.draw(home, 2)  # Only now, or the agent might have filled that room too.
        await _leaves(root, _SECONDS_FOR_A_LAST_WORD)
    ending, shown = process_trees.end_family(run.tag, root), None
    if pane and gone:  # Its terminal has closed, so whatever is left can add nothing there.
        shown, survivors = await asyncio.gather(tmux.screen_and_printed(pane), ending)
    else:
        survivors = await ending
    if survivors:
        raise Survivors(survivors)
    await _rescue(engine, await signals.drain(engine, run.id, killed=not told))
    with suppress(OSError, ValueError):  # A count must not keep a run from ending.
        await counting.count(engine, run.id, final=True)
    run = store.runs[run.id]
    contacts.forget_contact(home, run)
    if pane and not gone:
        shown = await tmux.screen_and_printed(pane)
    last, printed = shown or (None, None)
    if screen is not None or last is not None:
        _keep(last_screen_file(home, run), screen or last or "")
    dead_pane = run.pane if gone and _is_cleaned_up_next(engine, run) else None
    if pane and not dead_pane:
        _settle_turn(engine, store.runs[run.id], printed)
        await tmux.close_pane(pane)
    launcher_input.withdraw(home, run.id)
    with store.transaction():
        if dead_pane or not pane:
            _settle_turn(engine, store.runs[run.id], printed)
        run = replace(store.runs[run.id], pane=None, dead_pane=dead_pane, ended=now())
        run = store.put_run(run, "run.ended")
        with suppress(OSError):  # It is tried again, and said, before the run is cleaned up.
            write_artifact(engine, run)


def dead(pane: Pane, run: Run) -> FoundPane:
    return FoundPane(pane.id, pane.window, 0, True, run.tag)


def _is_cleaned_up_next(engine: Engine, run: Run) -> bool:
    """A script with no checks to wait for. Its dependents then start before its pane is closed."""
    spec = (step := engine.store.step_of(run)) and step.spec
    unchecked = spec and spec.kind == "run" and not (spec.verify or spec.review)
    return bool(unchecked and run.state is RunState.STOPPING)


async def _find(engine: Engine, run: Run) -> FoundPane | None:
    try:
        return await engine.tmux.find(run.tag)
    except Unreachable:
        if run.pane or (engine.home.run_folder(run.id) / launcher.LAUNCHED).exists():
            raise
        return None  # That is why it could not start, which its caller waits to hear.


def _keep(file: Path, text: str) -> bool:
    """False if the disk would not take it, which must not keep a run from ending."""
    with suppress(OSError):
        write_whole(file, text.encode(), durable=False)
        return True
    return False


async def _rescue(engine: Engine, run: Run) -> None:
    """An agent may have had its last word when its hook was killed."""
    store, agent = engine.store, catalog.agents(engine.settings).get(run.agent)
    if run.doubtful:
        return  # What its transcript has may have been delivered already.
    if agent and run.turn_open and run.transcript and Path(run.transcript).is_file():
        since = store.turn(run.id, run.turn).opened
        text = await asyncio.to_thread(agent.rescue, Path(run.transcript), since)
        if text is not None and store.runs[run.id].turn_open:
            transitions.close_turn(store, store.runs[run.id], text, Outcome.OK)


async def _leaves(root: Process | None, seconds: float) -> bool:
    """Give the launcher time to go, and to say first that the agent had ended by itself."""
    pause = 0.001
    while root and processes.alive(root):
        if seconds <= 0:
            return False
        await asyncio.sleep(pause)
        seconds, pause = seconds - pause, min(2 * pause, 0.01)
    return True


def _settle_turn(engine: Engine, run: Run, printed: str | None) -> None:
    """A program that ends without reporting a result has printed it. None: its pane is gone."""
    lost, printed = printed is None, confining.explained(engine, run, printed or "")
    if run.exit_code is not None and (run.turn_open or not run.turn):
        outcome = Outcome.FAILED if run.exit_code or lost else Outcome.OK
        with engine.store.transaction():
            text = _OUTPUT_LOST if lost else printed
            run = transitions.close_turn(engine.store, run, text, outcome)
            if outcome is Outcome.OK:
                usage_limits.after_success(engine.store, run)
    elif run.turn_open and run.cause is Cause.EXITED:
        transitions.close_turn(engine.store, run, run.reason or printed, Outcome.FAILED)
    elif run.turn_open and run.state is not RunState.LOST:
        transitions.close_turn(engine.store, run, printed, Outcome.ABORTED)
