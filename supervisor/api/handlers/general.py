"""Operations on the supervisor as a whole."""

import os
from collections.abc import AsyncIterator
from contextlib import suppress

from msgspec.structs import asdict

from ....recovery.errors import HeelerError
from ....recovery.files import write_whole
from ...agents import catalog
from ...runs import moves
from ...runs.records import Cause
from ...version import VERSION
from .. import lookup, operations, views
from ..calls import Call, handles
from ..presenting import run_view


@handles(operations.Info)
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


@handles(operations.Choices)
async def choices(call: Call, _: operations.Choices) -> views.ChoicesView:
    origin = await call.origin()
    settings = call.engine.reload_settings()
    agents = catalog.agents(settings).values()
    return views.ChoicesView(
        repo=origin.repo,
        branch=origin.branch,
        agents=[agent.name for agent in agents if catalog.installed(agent, call.environment)],
        default_agent=catalog.default(settings, call.environment),
        profiles=list(settings.profiles),
    )


@handles(operations.Events)
async def events(call: Call, asked: operations.Events) -> AsyncIterator[views.EventList]:
    run = asked.run and lookup.run(call, asked.run).id
    step = lookup.step(call, asked.step) if asked.step else None
    plan = step.plan if step else asked.plan and lookup.plan(call, asked.plan).name
    after, first = asked.after, True
    while first or asked.follow:
        entries = call.store.journal.read(after, run, plan, step and step.name)
        if entries or first:
            after, first = entries[-1].seq if entries else after, False
            yield views.EventList(events=[views.Event(**asdict(entry)) for entry in entries])
        else:
            await call.store.changed()


@handles(operations.Shutdown)
async def shutdown(call: Call, _: operations.Shutdown) -> views.RunList:
    engine, store = call.engine, call.store
    await engine.tmux.server_pid()  # If tmux is silent, nothing can be stopped: say so now.
    write_whole(engine.home.shutdown_marker, b"")
    engine.shutting_down = True
    live = [run for run in store.open_runs.values() if run.state.live]
    with store.transaction():
        store.note("supervisor.shutdown")
        for run in live:
            moves.stop(store, run, Cause.SHUTDOWN)
    try:
        await engine.rest()
        await engine.tmux.kill_server()
    finally:
        engine.finished.set()
    return views.RunList(runs=[run_view(engine, store.runs[run.id]) for run in live])
