"""Operations that tell the cockpit's forms and the shell's completion what there is to choose."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ....recovery.files import read_plain
from ...agents import catalog
from ...api import operations, views
from ...runs import hosts
from ...system.git import repository
from .. import lookup
from ..calls import Call
from .workflows import read_template

_TEMPLATES = ("*.workflow.yaml", "*.workflow.yml")
_HAS_STEPS = re.compile(rb'^(steps|nodes):|^\s{0,4}\{?"(steps|nodes)"\s*:', re.MULTILINE)
_LOOKED_AT, _START = 2000, 4096

_MOST = 500


async def find_files(call: Call, asked: operations.FindFiles) -> views.FileList:
    git = call.git()
    if not await repository.locate(git):
        return views.FileList(files=[])
    if asked.kind == "template":
        return views.FileList(files=sorted(await repository.files(git, *_TEMPLATES)))
    names = await repository.files(git, "*.yaml", "*.yml", "*.json")
    nearest = sorted(names, key=lambda name: (name.count("/"), name))[:_LOOKED_AT]
    found = await asyncio.to_thread(lambda: [n for n in nearest if _is_plan(call.cwd / n)])
    return views.FileList(files=found)


def _is_plan(file: Path) -> bool:
    """By its looks alone, so that one with a fault is offered too, and its fault shown."""
    with suppress(OSError):
        return bool(_HAS_STEPS.search(read_plain(file, _START) or b""))
    return False


async def inputs(call: Call, asked: operations.ReadTemplate) -> views.TemplateView:
    template, _ = await read_template(call, asked.template)
    return views.TemplateView(
        name=template.name,
        description=template.description,
        params=template.params,
        roles=list(template.lanes),
    )


async def names(call: Call, asked: operations.Names) -> dict[str, str]:
    known = _known(call, asked, await call.repo())
    matching = (pair for pair in known if pair[0].startswith(asked.beginning))
    found: dict[str, str] = {}
    for name, state in islice(matching, _MOST):
        found.setdefault(name, state)
    return found


def _known(call: Call, asked: operations.Names, repo: str) -> Iterator[tuple[str, str]]:
    """Newest first. What is closed, or in another repository, waits for its first letter."""
    store, begun = call.store, bool(asked.beginning)
    plans = [plan.name for plan in reversed(store.plans.values()) if begun or plan.repo == repo]
    match asked.of:
        case "profiles":
            yield from ((name, p.access) for name, p in call.engine.settings.profiles.items())
        case "agents":
            yield from ((name, "") for name in catalog.agents(call.engine.settings))
        case "hosts":
            yield from ((name, "") for name in call.engine.settings.hosts)
        case "hosts and labels":
            yield from ((word, "") for word in hosts.words(call.engine.settings))
        case "plans":
            yield from ((name, "") for name in plans)
        case "steps":
            steps = (step for name in plans for step in store.graphs[name].steps.values())
            yield from ((step.address, step.status) for step in steps)
        case "runs":
            for run in reversed([*lookup.visible_runs(call).values()]):
                if begun or (run.id in store.open_runs and run.repo == repo):
                    yield f"{run.plan}/{run.step}" if run.step else run.name, run.state
                if begun:
                    yield run.id, f"{run.name}, {run.state}"


async def choices(call: Call, _: operations.Choices) -> views.ChoicesView:
    origin = await call.origin()
    settings = call.engine.reload_settings()
    agents = catalog.agents(settings).values()
    here = (agent.name for agent in agents if catalog.installed(agent, call.environment))
    elsewhere = (name for host in call.store.hosts.values() for name in host.agents)
    return views.ChoicesView(
        repo=origin.repo,
        branch=origin.branch,
        agents=list(dict.fromkeys([*here, *elsewhere])),
        default_agent=catalog.default(settings, call.environment),
        profiles=list(settings.profiles),
        hosts=hosts.words(settings) if settings.hosts else [],
    )
