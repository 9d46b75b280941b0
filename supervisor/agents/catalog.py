"""Every agent by name, and the choice of one for a run."""

import shutil
from typing import NamedTuple

from msgspec.structs import replace

from ...recovery.errors import BadInput
from .. import text
from ..config import AgentConfig, Config, Profile
from ..model.hosts import Host, Machine
from ..startup import python_module
from . import plugins
from .adapter import Agent
from .claude.adapter import Claude
from .codex.adapter import Codex
from .configured import Configured
from .gemini.adapter import Gemini
from .opencode.adapter import OpenCode
from .pi.adapter import Pi
from .shell import Shell

# In the order in which they are tried when nothing names an agent.
CODING_AGENTS: tuple[Agent, ...] = (Claude(), Codex(), Pi(), OpenCode(), Gemini())

_DEMO = AgentConfig(command=(*python_module("supervisor.agents.demo"), "{prompt_file}"))
_TAKEN = frozenset(["shell", "demo", *(agent.name for agent in CODING_AGENTS)])


class Choice(NamedTuple):
    profile_name: str
    profile: Profile
    agent: Agent
    model: str | None


def adapters() -> tuple[Agent, ...]:
    """The coding agents, and those that other packages add."""
    return (*CODING_AGENTS, *plugins.installed(_TAKEN).agents)


def refused_plugins() -> dict[str, BadInput]:
    return plugins.installed(_TAKEN).refused


def agents(config: Config) -> dict[str, Agent]:
    configured = (Configured(*entry) for entry in {"demo": _DEMO, **config.agents}.items())
    return {agent.name: agent for agent in (*adapters(), Shell(), *configured)}


def named(config: Config, name: str) -> Agent:
    known = agents(config)
    if name not in known:
        if fault := refused_plugins().get(name):
            raise fault.with_traceback(None)
        raise BadInput(
            "unknown_agent",
            f"There is no agent `{name}`.{text.nearest(name, known)}",
            f"The agents are {', '.join(known)}. The configuration can add more.",
        )
    return known[name]


def installed(agent: Agent, environment: Machine) -> bool:
    if isinstance(environment, Host):
        return agent.name in environment.agents
    # A relative path is relative to a workspace that does not exist yet.
    relative = "/" in agent.program and not agent.program.startswith("/")
    return relative or bool(shutil.which(agent.program, path=environment.get("PATH")))


def default(config: Config, environment: Machine) -> str | None:
    found = (agent.name for agent in CODING_AGENTS if installed(agent, environment))
    return config.default_agent or next(found, None)


def choose(
    config: Config,
    environment: Machine,
    profile_name: str,
    agent_name: str | None,
    model: str | None,
) -> Choice:
    """What is asked for, else what the profile says, else the default."""
    profile = config.profile(profile_name)
    profile = replace(profile, sandbox=True) if config.sandbox.always else profile
    there = f" on the host {environment.name}" if isinstance(environment, Host) else ""
    environment = environment if isinstance(environment, Host) else {**environment, **profile.env}
    name = agent_name or profile.agent or default(config, environment)
    if not name:
        programs = ", ".join(agent.program for agent in CODING_AGENTS)
        raise BadInput(
            "no_agent",
            f"No agent is named, and none of {programs} is on PATH{there}.",
            "Install one, name another (`shell` runs a script), or set default_agent.",
        )
    agent = named(config, name)
    if not installed(agent, environment):
        raise BadInput(
            "agent_missing",
            f"The agent `{name}` needs `{agent.program}`, which is not on PATH or not executable"
            f"{there}.",
            "Install it, or choose another agent.",
        )
    return Choice(profile_name, profile, agent, model or settings_for(profile, name).model)


def settings_for(profile: Profile, agent: str) -> Profile:
    """A profile, less the model and arguments that it meant for another agent."""
    if profile.agent in (None, agent):
        return profile
    return replace(profile, model=None, args=())
