"""Operations on the supervisor as a whole."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import islice

from msgspec import UNSET
from msgspec.structs import asdict

from ....recovery import reserve
from ....recovery.errors import BadInput, HeelerError
from ....recovery.files import write_whole
from ...api import operations, views
from ...engine import Engine
from ...model.runs import Cause
from ...runs import transitions
from ...system import interruptions, process_trees, processes
from ...version import VERSION
from .. import lookup, storage
from ..calls import Call
from ..run_views import run_view

_MOST_IN_FIRST_PART = 500

_SECONDS_TO_END = 120


async def info(call: Call, _: operations.Info) -> views.InfoView:
    home, tmux = call.engine.home, call.engine.tmux
    with suppress(HeelerError):
        await tmux.server_pid()
    return views.InfoView(
        version=VERSION,
        home=str(home.state),
        config=str(home.config_file),
        supervisor_pid=os.getpid(),
        tmux_socket=str(home.tmux_socket),
        tmux_pid=tmux.pid,
    )


async def events(call: Call, asked: operations.Events) -> AsyncIterator[views.EventList]:
    run = asked.run and lookup.run(call, asked.run).id
    step = lookup.step(call, asked.step) if asked.step else None
    plan = step.plan if step else asked.plan and lookup.plan(call, asked.plan).name
    journal, about = call.store.journal, {"run": run, "plan": plan, "step": step and step.name}
    after, end = asked.after, journal.before_last(0, **about)
    if asked.last is not None:
        if asked.last < 0:
            raise BadInput("usage", "--last needs a number from 0 up.")
        after = max(after, journal.before_last(asked.last, **about))
    # A screen takes only the first part, so that must hold all of the few that it asks for.
    few = islice(journal.read(after, **about), _MOST_IN_FIRST_PART)
    entries = [*few] if asked.last else journal.page(after, **about)
    while True:
        after = entries[-1].seq if entries else after
        more = bool(entries) and after < end
        listed = [views.Event(**asdict(entry)) for entry in entries]
        yield views.EventList(events=listed, more=more or UNSET)
        if not (more or asked.follow):
            return
        while not (entries := journal.page(after, **about)) and asked.follow:
            await call.store.changed()


async def shutdown(call: Call, _: operations.Shutdown) -> views.RunList:
    engine, store = call.engine, call.store
    await engine.tmux.server_pid()  # If tmux is silent, nothing can be stopped: say so now.
    with suppress(OSError):  # It only keeps a late hook from starting the next supervisor.
        reserve.draw(engine.home, 1)
        write_whole(engine.home.shutdown_marker, b"")
    engine.shutting_down = True
    live = [run for run in store.open_runs.values() if run.state.live]
    with store.transaction():
        store.note("supervisor.shutdown")
        for run in live:
            transitions.stop(store, run, Cause.SHUTDOWN)
    try:
        await _let_work_end(engine)
        await _end_unknown_runs(engine)
        await engine.tmux.kill_server()
    finally:
        engine.has_shut_down = True
        if storage.save(engine, reserve.PIECES):
            engine.finished.set()
    if store.database.at_risk and (trouble := store.database.trouble):
        stays = "All runs are stopped, but the supervisor stays until it has saved that."
        raise HeelerError(trouble.code, f"{stays} {trouble.message}", trouble.next)
    return views.RunList(runs=[run_view(engine, store.runs[run.id]) for run in live])


async def _end_unknown_runs(engine: Engine) -> None:
    """Those whose records were lost to damage. Their children would outlive tmux's hang-up."""
    known = {"", *(run.tag for run in engine.store.open_runs.values())}
    panes = [pane for pane in await engine.tmux.panes() if pane.tag not in known and not pane.dead]
    await asyncio.gather(
        *(process_trees.end_family(p.tag, processes.identify(p.pid)) for p in panes)
    )


async def _let_work_end(engine: Engine) -> None:
    """No command is left running, not even another call's. The next supervisor does the rest."""
    interruptions.everything.hurried = lambda: True
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_END):
            await engine.rest()
            await engine.git_is_ours.wait()
            while interruptions.everything.running:
                await asyncio.sleep(0.05)
