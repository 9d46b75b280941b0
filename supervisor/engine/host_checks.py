"""The doctor's checks of each host. They connect by themselves, so they need no supervisor here."""

import asyncio
import os
import shlex

from msgspec.structs import replace

from ...recovery.errors import HeelerError, explain
from ...recovery.home import Home
from .. import text
from ..api.views import Check
from ..config import Config
from ..version import VERSION
from . import hosts
from .host_link import Link

_SECONDS = 60


async def checks(home: Home, settings: Config, needed: set[str | None]) -> list[Check]:
    """A missing login is a fault only in an agent that is `needed`."""
    found = await asyncio.gather(*(_host(home, settings, name, needed) for name in settings.hosts))
    return [check for each in found for check in each]


async def _host(home: Home, settings: Config, name: str, needed: set[str | None]) -> list[Check]:
    host, title = settings.hosts[name], f"host {name}"
    link = Link(hosts.route(home, name, host), host.program)
    brought = tuple(variable for variable in host.env if os.environ.get(variable))
    try:
        async with asyncio.timeout(_SECONDS):
            await link.open(os.environ, shared=False)
            asked = replace(hosts.description(settings), checks=True, variables=brought)
            found = await link.call(asked)
    except TimeoutError:
        return [Check(name=title, ok=False, detail=f"It has not answered for {_SECONDS} s.")]
    except (HeelerError, OSError) as fault:
        error = explain(fault)
        return [Check(name=title, ok=False, detail=error.message, next=error.next)]
    finally:
        await link.finish()

    def of_host(check: Check) -> Check:
        advice = check.next and _line(check.next)
        if advice and check.absent:
            login = shlex.join(["ssh", "-t", *link.route.arguments, link.route.destination])
            advice = f"Open a shell with `{login}`, and log in with `{advice}`."
        return replace(
            check,
            name=f"{title}: {_line(check.name)}",
            ok=check.ok or (check.absent and check.name not in needed),
            detail=_line(check.detail),
            next=advice,
        )

    differs = f"This is {VERSION}, which `heeler hosts install {name}` puts there."
    detail = f"Heeler {found.version}, with {text.listed(list(found.agents))}."
    whole = Check(
        name=title, ok=True, detail=detail, next=differs * (found.version != VERSION) or None
    )
    return [whole, *map(of_host, found.checks)]


def _line(said: str) -> str:
    return text.one_line(said[:500])
