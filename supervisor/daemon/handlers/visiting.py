"""The part of `open` that is for work on a host: the way into its folder, and to its port."""

import asyncio
from contextlib import suppress

from ... import environments
from ...api import guests, views
from ...review.places import Folder
from ...runs.environment import for_host
from ...system import visits
from ...workspaces import ports, remote
from ..calls import Call
from .hosts import host_view

_SECONDS_TO_CONNECT = 20


async def prepare(call: Call, folder: Folder) -> views.Visit | None:
    """None if the host no longer has the folder."""
    engine, workspace = call.engine, folder.workspace
    assert workspace.host
    if not call.store.hears(workspace.host):
        await engine.hosts.reach([workspace.host], call.environment, _SECONDS_TO_CONNECT)
    variables = for_host(engine, workspace.host, call.environment, folder.profile, folder.step)
    asked = guests.Visit(
        place=remote.place_of(engine, workspace), variables=environments.pack(variables)
    )
    if not (found := await remote.ask(engine, workspace, asked)):
        return None
    forward = None
    if there := found.port:
        if not ports.is_free(there):
            forward = (here, there) if (here := ports.spare()) else None
        # On a host that shares this machine's loopback, a forward would take the server's port.
        elif found.network != ports.network():
            forward = there, there
    host = host_view(call, workspace.host)
    return views.Visit(
        host=host, folder=found.folder, entry=found.entry, port=there, forward=forward
    )


def tile_command(call: Call, visit: views.Visit, *, editor: bool) -> tuple[str, ...]:
    words = visits.editor(call.environment, then_shell=True) if editor else visits.shell()
    route = call.engine.hosts.route(visit.host.name)
    return tuple(route.visit(["/bin/sh", visit.entry, *words], visit.forward, terminal=True))


async def forwarded(call: Call, visit: views.Visit, run_id: str) -> None:
    """Whoever is told of the port may use it at once."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_CONNECT):
            while visit.forward and call.store.runs[run_id].state.live:
                if ports.is_served(visit.forward[0]):
                    break
                await asyncio.sleep(0.05)
