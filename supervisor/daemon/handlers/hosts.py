"""Lists this machine's hosts, and describes this machine to one whose host it is."""

from collections import Counter

from ...agents import catalog
from ...agents.configured import Configured
from ...api import operations, views
from ...config import AgentConfig
from ..calls import Call

_SECONDS_TO_ANSWER = 10


async def listing(call: Call, _: operations.Hosts) -> views.HostList:
    configured = call.engine.reload_settings().hosts
    await call.engine.hosts.reach(configured, call.environment, _SECONDS_TO_ANSWER)
    live = (run for run in call.store.open_runs.values() if run.state.live)
    working = Counter(getattr(run.workspace, "host", None) for run in live)
    return views.HostList(
        hosts=[
            views.HostView(
                name=name,
                reachable=(host := call.store.hosts[name]).reachable,
                version=host.version,
                agents=list(host.agents),
                places=settings.places,
                working=working[name],
                labels=list(settings.labels),
                silent_since=host.silent_since,
                trouble=host.trouble if host.tried else "It has not answered yet.",
                tmux_socket=host.tmux_socket,
            )
            for name, settings in configured.items()
        ]
    )


async def describe(call: Call, asked: operations.DescribeHost) -> views.HostDescription:
    settings = call.engine.reload_settings()
    theirs = {
        name: Configured(name, AgentConfig(command=(program,)))
        for name, program in asked.programs.items()
        if name not in settings.agents
    }
    known = catalog.agents(settings) | theirs
    agents = [agent for agent in known.values() if catalog.installed(agent, call.environment)]
    return views.HostDescription(
        agents=tuple(agent.name for agent in agents),
        own_agents=tuple(agent.name for agent in agents if agent.name in settings.agents),
        tmux_socket=str(call.engine.home.tmux_socket),
    )
