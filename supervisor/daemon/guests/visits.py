"""Lets a home's operator into a guest's workspace, for `heeler open`."""

import shlex

from ....recovery.files import write_whole
from ...api import guests
from ...workspaces import ports
from ..calls import Call
from .sites import Site


async def visit(call: Call, asked: guests.Visit) -> guests.Visited | None:
    """The variables stay in a file here, since anybody can read a command's arguments."""
    site = Site(call, asked.place, asked.variables)
    if not (site.kept.exists() and site.folder.is_dir()):
        return None
    exports = (
        f"export {name}={shlex.quote(value)}"
        for name, value in site.variables.items()
        if name.isascii() and name.isidentifier() and call.environment.get(name) != value
    )
    lines = [f"cd {shlex.quote(str(site.folder))} || exit", *exports, 'exec "$@"\n']
    entry = site.kept / "enter.sh"
    write_whole(entry, "\n".join(lines).encode(errors="surrogateescape"), durable=False)
    return guests.Visited(
        folder=str(site.folder), entry=str(entry), port=site.workspace.port, network=ports.network()
    )
