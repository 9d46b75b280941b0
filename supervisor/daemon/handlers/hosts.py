"""Lists and installs this machine's hosts, and describes this machine to one whose host it is."""

import asyncio
from collections.abc import Iterable

from msgspec.structs import replace

from ....recovery.errors import BadInput, HeelerError
from ... import text
from ...agents import catalog, logins, programs
from ...agents.adapter import Agent
from ...agents.configured import Configured
from ...api import operations, views
from ...config import AgentConfig, HostConfig
from ...plans import giving_up
from ...runs.hosts import working
from ...system import installing
from ...version import VERSION
from ..calls import Call

_SECONDS_TO_ANSWER, _SECONDS_FOR_A_FIRST_START = 10, 60


async def listing(call: Call, _: operations.Hosts) -> views.HostList:
    configured = call.engine.reload_settings().hosts
    await call.engine.hosts.reach(configured, call.environment, _SECONDS_TO_ANSWER)
    return views.HostList(hosts=host_views(call, configured))


async def install(call: Call, asked: operations.HostsInstall) -> views.HostView:
    hosts, configured, name = call.engine.hosts, call.engine.reload_settings().hosts, asked.name
    if not (host := configured.get(name)):
        raise BadInput(
            "unknown_host",
            f"There is no host `{name}`.{text.nearest(name, configured)}",
            f"`[hosts.NAME]` in {call.engine.home.config_file} adds one.",
        )
    await installing.install(hosts.route(name), call.environment, call.tell)
    if host.program:
        call.tell(f"`{name}` goes on using {host.program}, until you take `program` away.")
    hosts.hang_up(name, "Heeler was installed there just now.")
    await hosts.reach([name], call.environment, _SECONDS_FOR_A_FIRST_START)
    if not (view := host_view(call, name)).reachable:
        raise HeelerError("host_unreachable", f"Heeler is installed. {view.trouble}")
    return view


async def find(call: Call, asked: operations.FindHost) -> views.HostView:
    if not call.store.hears(asked.name):
        await call.engine.hosts.reach([asked.name], call.environment, _SECONDS_TO_ANSWER)
    if not call.store.hears(asked.name):
        raise call.engine.hosts.silence(asked.name)
    return host_view(call, asked.name)


def host_view(call: Call, name: str) -> views.HostView:
    return host_views(call, [name])[0]


def host_views(call: Call, names: Iterable[str]) -> list[views.HostView]:
    """Of hosts that have been wanted, whether or not they are still configured."""
    taken, known = working(call.store), call.engine.settings.hosts
    configured = {name: known.get(name) or HostConfig() for name in names}
    return [
        views.HostView(
            name=name,
            reachable=(host := call.store.hosts[name]).reachable,
            version=host.version,
            agents=list(host.agents),
            places=settings.places,
            working=taken[name],
            labels=list(settings.labels),
            silent_since=host.silent_since,
            trouble=host.trouble if host.tried else f"The host `{name}` has not answered yet.",
            tmux_socket=host.tmux_socket,
            ssh=settings.ssh or name,
            ssh_args=settings.ssh_args,
        )
        for name, settings in configured.items()
    ]


async def give_up(call: Call, asked: operations.HostsGiveUp) -> views.GivenUp:
    known = {*call.engine.reload_settings().hosts, *call.store.hosts}
    if asked.name not in known:
        hint = text.nearest(asked.name, known)
        raise BadInput(
            "unknown_host", f"There is no host `{asked.name}`.{hint}", "See `heeler hosts`."
        )
    runs, retried = giving_up.give_up(call.engine, asked.name, call.environment)
    return views.GivenUp(host=asked.name, runs=runs, retried=retried)


async def describe(call: Call, asked: operations.DescribeHost) -> views.HostDescription:
    slips = []
    try:
        call.engine.reload_settings()
    except HeelerError as error:  # It must not cut the caller off from its runs.
        slips.append(views.Check(name="configuration", ok=False, detail=error.message))
    settings, environment = call.engine.settings, call.environment
    brought = {run.agent for run in call.store.runs.values() if run.guest and run.guest.agent}
    settings = replace(
        settings, agents={n: a for n, a in settings.agents.items() if n not in brought}
    )
    theirs = {
        name: Configured(name, AgentConfig(command=(program,)))
        for name, program in asked.programs.items()
        if name not in settings.agents
    }
    known = catalog.agents(settings) | theirs
    agents = [agent for agent in known.values() if catalog.installed(agent, environment)]
    checks = []
    if asked.checks:
        checks = await asyncio.gather(
            programs.git(environment),
            programs.tmux(environment),
            *(_agent(call, agent, {*asked.variables}) for agent in agents if agent.oldest_version),
        )
    return views.HostDescription(
        version=VERSION,
        agents=tuple(agent.name for agent in agents),
        own_agents=tuple(agent.name for agent in agents if agent.name in settings.agents),
        tmux_socket=str(call.engine.home.tmux_socket),
        checks=[*slips, *checks],
    )


async def _agent(call: Call, agent: Agent, brought: set[str]) -> views.Check:
    """For a login that is `absent`, `next` is just the command."""
    found = await programs.agent(agent, call.environment)
    if found.ok and (how := await logins.missing(agent.name, call.environment, brought)):
        detail = f"{found.detail.rstrip('.')}, but no login was found."
        return views.Check(name=agent.name, ok=False, detail=detail, next=how, absent=True)
    return found
