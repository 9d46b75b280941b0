"""Checks what Heeler depends on. It runs in the caller, so it works when the supervisor cannot."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ..recovery.errors import Exit, HeelerError, explain
from ..recovery.home import Home, has_space
from ..recovery.residue import ResidueClass
from . import config, environments, peers, startup
from .agents import catalog, programs
from .agents.adapter import Agent
from .alerts import checks as receiver_checks
from .api.client import Client
from .api.operations import Recover
from .api.views import Check, DoctorView
from .engine import host_checks
from .residue import storage_checks
from .sandbox import availability
from .sandbox.trees import Trees
from .system import tmux_versions
from .system.git.command import Git
from .workspaces import repo_config
from .workspaces.origin import Origin


def examine(
    home: Home, load: Callable[[Path], config.Config], *, notify: bool = False
) -> DoctorView:
    """`load` reads the configuration as the cockpit does, which checks its keys too."""
    checks = asyncio.run(_checks(home, load, notify))
    return DoctorView(ok=all(check.ok for check in checks), checks=checks)


async def _checks(home: Home, load: Callable[[Path], config.Config], notify: bool) -> list[Check]:
    try:
        settings = load(home.config_file)
        if settings.default_agent:
            catalog.named(settings, settings.default_agent)
        for profile in settings.profiles.values():
            if profile.agent:
                catalog.named(settings, profile.agent)
        exists = "" if home.config_file.exists() else " (absent, so the defaults apply)"
        configuration = Check(name="configuration", ok=True, detail=f"{home.config_file}{exists}")
    except (HeelerError, OSError) as error:
        settings = config.Config()
        configuration = Check(name="configuration", ok=False, detail=explain(error).message)
    agents = catalog.agents(settings)
    wanted = {
        settings.default_agent,
        *settings.agents,
        *(p.agent for p in settings.profiles.values()),
    }
    names = dict.fromkeys([*(agent.name for agent in catalog.adapters()), *settings.agents])
    # All at once, since each may have to wait out a silence.
    found, supervisor, repository, receivers, hosts = await asyncio.gather(
        asyncio.gather(
            _tmux(home),
            programs.git(os.environ),
            *(_agent(agents[name], needed=name in wanted) for name in names),
        ),
        asyncio.to_thread(_supervisor, home),
        _repository(home),
        receiver_checks.checks(settings, send=notify),
        host_checks.checks(home, settings, wanted),
    )
    return [
        *found,
        *_refused_plugins(),
        _default_agent(settings),
        await _sandbox(settings),
        configuration,
        *receivers,
        *supervisor,
        *_lost_tmux(home),
        *storage_checks.checks(home),
        *_workspaces(home),
        *repository,
        *hosts,
    ]


async def _tmux(home: Home) -> Check:
    installed = await programs.tmux(os.environ)
    try:
        if installed.ok:
            await asyncio.to_thread(tmux_versions.check_answers, home.tmux_socket)
    except HeelerError as error:
        return Check(name="tmux", ok=False, detail=error.message, next=error.next)
    found = installed.ok and await asyncio.to_thread(tmux_versions.mismatch, home.tmux_socket)
    if not found:
        return installed
    return Check(name="tmux", ok=False, detail=found.error.message, next=found.error.next)


async def _agent(agent: Agent, *, needed: bool) -> Check:
    if not catalog.installed(agent, os.environ):
        detail = f"Not installed: `{agent.program}` is not on PATH."
        return Check(name=agent.name, ok=not needed, detail=detail, absent=True)
    return await programs.agent(agent, os.environ)


def _refused_plugins() -> list[Check]:
    return [
        Check(name=f"plug-in {name}", ok=False, detail=fault.message, next=fault.next)
        for name, fault in catalog.refused_plugins().items()
    ]


async def _sandbox(settings: config.Config) -> Check:
    """Having none is a fault only if the configuration asks for one."""
    try:
        return Check(name="sandbox", ok=True, detail=await availability.checked(os.environ))
    except HeelerError as error:
        needed = settings.sandbox.always or any(p.sandbox for p in settings.profiles.values())
        return Check(
            name="sandbox", ok=not needed, detail=error.message, next=error.next, absent=True
        )


def _default_agent(settings: config.Config) -> Check:
    """Plans of scripts need none, so having none is no fault."""
    name = catalog.default(settings, os.environ)
    *others, last = (agent.program for agent in catalog.CODING_AGENTS)
    advice = None if name else f"Install {', '.join(others)} or {last}, or set default_agent."
    return Check(
        name="default agent", ok=True, detail=name or "None.", next=advice, absent=not name
    )


def _supervisor(home: Home) -> list[Check]:
    """Only one that is there is asked, and then also for residue, which is no fault."""
    if not _is_there(home):
        detail = f"Not running; any command starts it. Its log is {home.log}."
        return [Check(name="supervisor", ok=True, detail=detail)]
    running = Check(name="supervisor", ok=True, detail=f"Running. Its log is {home.log}.")
    try:
        residue = Client(home).call(Recover()).residue
    except HeelerError as error:
        if error.exit is Exit.REFUSED:
            return [running]  # Not every caller may see the residue.
        return [Check(name="supervisor", ok=False, detail=error.message, next=error.next)]
    kinds = Counter(each.kind for each in residue)
    del kinds[ResidueClass.LIVE_OWNER]
    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
    advice = "`heeler recover` lists it." if kinds else None
    return [running, Check(name="residue", ok=True, detail=f"{counts or 'None'}.", next=advice)]


def _is_there(home: Home) -> bool:
    """Even without its socket or its lock file."""
    if connection := startup.connect(home):
        connection.close()
    return bool(connection or startup.is_held(home.state) or peers.supervisors(home))


def _lost_tmux(home: Home) -> list[Check]:
    """A running supervisor has had its chance to get a server's socket back."""
    reached = tmux_versions.listener(home.tmux_socket)
    servers = [each.pid for each in peers.tmux_servers(home.tmux_socket)]
    if not (lost := [pid for pid in servers if not reached or pid != reached.pid]):
        return []
    detail = f"Heeler's tmux server (pid {lost[0]}) is running, but has lost {home.tmux_socket}."
    advice = "`heeler shutdown` ends it." if reached else "`heeler info` gets it back."
    return [Check(name="tmux socket", ok=False, detail=detail, next=advice)]


async def _repository(home: Home) -> list[Check]:
    """What `start` would warn of here. That is no fault of the installation."""
    try:
        guard = Trees(home, mirrors=False)
        origin = await Origin.of(Git(Path.cwd(), environments.untied(os.environ), guard=guard))
        if not origin.in_repository:
            return []
        doubts = await origin.lasting_warnings()
        repo_config.trusted(home, origin.repo, origin.checkout)
    except (HeelerError, OSError) as fault:
        error = explain(fault)
        return [Check(name="repository", ok=True, detail=error.message, next=error.next)]
    detail = f"In {origin.checkout}."
    return [Check(name="repository", ok=True, detail=detail, next=" ".join(doubts) or None)]


def _workspaces(home: Home) -> list[Check]:
    """Where they are, if that is worth saying."""
    if not has_space(home.state):
        return []
    detail, advice = f"In {home.workspaces}.", None
    if has_space(home.workspaces):
        advice = "The space breaks many a Makefile. Set HEELER_HOME to a path without one."
    return [Check(name="workspaces", ok=True, detail=detail, next=advice)]
