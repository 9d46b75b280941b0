"""Waits for runs and steps on a caller's behalf, and says so when something holds them up."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from ...recovery.errors import HeelerError, TimedOut
from .. import peers
from ..model.hosts import give_up
from ..model.runs import Run
from . import Engine

_STOP_PATIENCE = 120
# Longer than an idle git is given, and than the ten seconds that Docker gives a container to stop.
_STUCK_SECONDS = 11


async def until(
    engine: Engine,
    condition: Callable[[], object],
    what: str,
    timeout: float | None = None,
    obstacle: Callable[[], Coroutine[Any, Any, HeelerError]] | None = None,
) -> bool:
    """False if the time ran out, on the monotonic clock, which stands still in sleep.

    It raises if tmux falls silent, as every pane then stands still. `what` begins that message.
    """

    async def silence() -> HeelerError:
        error = await engine.tmux.until_silent()
        return HeelerError(error.code, f"{what}, and {error.message}", error.next)

    if condition():
        return True
    reached = asyncio.create_task(engine.store.until(condition))
    troubles = [asyncio.create_task(each()) for each in (silence, obstacle) if each]
    tasks = [reached, *troubles]
    try:
        done, _ = await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    if reached in done:
        reached.result()
        return True
    for trouble in (each for each in troubles if each in done):
        raise trouble.result()
    return False


async def until_stopped(
    engine: Engine, runs: Callable[[], Iterable[Run]], what: str, again: str
) -> None:
    """Wait for the clean-up of runs that the caller has just stopped.

    One that was already under way is what they waited for, and so it is hurried. One that begins
    now may need its time, and whether that is too long is for the caller to say, by asking again.
    """

    async def stuck() -> HeelerError:
        while True:
            await asyncio.sleep(peers.TICK_SECONDS)
            for host in {run.workspace.host for run in runs() if not run.state.at_rest}:
                if host and engine.store.silent_since(host) and not _given_up(runs()):
                    silent = engine.hosts.silence(host)
                    then = f"It is stopped once that answers. If it never will: {give_up(host)}"
                    return HeelerError(silent.code, f"{what}. {silent.message}", then)
            scopes = (
                engine.clean_ups.get(run.id) for run in runs() if run.id not in engine.hurried
            )
            for command in (each for scope in scopes if scope for each in scope.running):
                if min(command.stuck_for, command.age - command.heard) > _STUCK_SECONDS:
                    waits = f"{what}, and waits for {await asyncio.to_thread(str, command)}."
                    return TimedOut("timeout", waits, f"That goes on. To break it off: {again}")

    def stopped() -> bool:
        return all(run.state.at_rest for run in runs())

    engine.hurried |= {run.id for run in runs()} & engine.clean_ups.keys()
    if not await until(engine, stopped, what, _STOP_PATIENCE, stuck):
        advice = f"The work goes on. To hurry it: {again}"
        raise TimedOut("timeout", f"{what} after {_STOP_PATIENCE} s.", advice)


def _given_up(runs: Iterable[Run]) -> bool:
    return any(run.workspace.given_up for run in runs)
