"""Checks what a template is started with, and creates its plan without the fan-outs."""

import os.path
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...recovery.errors import BadInput
from .. import text
from ..agents import catalog
from ..config import Config
from ..engine import Engine
from ..model.hosts import ANY, LOCAL, Host
from ..model.plans import Plan, PlanSpec
from ..model.workflows import Binding, Snapshot, Stage, Template
from ..plans import creation
from ..workspaces.origin import Origin
from . import compiler, interpolation, scripts, stagefile, values
from .interpolation import PARAMS, Reference
from .templatefile import LANES


async def create(
    engine: Engine,
    snapshot: Snapshot,
    origin: Origin,
    environment: Mapping[str, str],
    coordinator: str | None,
    *,
    sandbox: bool,
) -> tuple[Plan, list[str]]:
    """The plan, and warnings."""
    store, stages = engine.store, list(snapshot.template.stages.values())
    steps = tuple(compiler.steps(snapshot, {}, stages, engine.settings.limits))
    outlines = tuple(compiler.outline(snapshot, stage) for stage in stages)
    projects = dict.fromkeys(each.project for each in outlines if each.project)
    checkouts = [await Origin.of(origin.git.at(folder)) for folder in projects]
    warnings = [w for each in checkouts if each.in_repository for w in await each.warnings()]
    # A plan has one base in its own repository, which must be that of the checkout it was given.
    origin = next((each for each in checkouts if each.repo == origin.repo), origin)
    spec = PlanSpec(name=snapshot.template.name, steps=outlines, sandbox=sandbox)
    plan, sites = await creation.draft(engine, spec, origin, environment)
    snapshot = replace(snapshot, sites={project or "": site for project, site in sites.items()})
    plan = replace(plan, kind="workflow", workflow=snapshot, coordinator=coordinator)
    with creation.kept_environment(engine, environment) as key, store.transaction():
        store.put_plan(plan, "plan.created", repo=plan.repo, base=plan.base_commit)
        creation.add(engine, plan, replace(spec, steps=steps), sites, key)
    return store.plans[plan.name], warnings


def snapshot(
    template: Template,
    params: Mapping[str, Any],
    bindings: Mapping[str, Any],
    config: Config,
    environment: Mapping[str, str],
    cwd: Path,
) -> Snapshot:
    """Or `BadInput`, with a line and a remedy for everything that is wrong."""
    filled, faults = _params(template, params)
    folders, missing = ({}, []) if faults else _folders(template, filled, cwd)
    bound = {}
    for role in template.lanes:
        try:
            bound[role] = _bind(template, role, bindings, config, environment)
        except BadInput as error:
            faults.append(f"The role `{role}`: {error.in_full}")
    for stage in template.stages.values():
        faults += _script_faults(template, stage, filled, bound.get(stage.role or ""))
    if faults or missing:
        raise BadInput("preflight", "\n".join([*faults, *missing]), "Nothing was created.")
    return Snapshot(template=template, params=filled, bindings=bound, folders=folders)


def unused(kind: str, given: Iterable[str], known: Mapping[str, object]) -> list[str]:
    """Warnings."""
    others = (name for name in given if name not in known)
    return [f"The template has no {kind} `{name}`.{text.nearest(name, known)}" for name in others]


def _misspelt(name: str, given: Iterable[str], known: Mapping[str, object]) -> str:
    others = (each for each in given if each not in known and text.nearest(each, [name]))
    return next((f" `{each}` is given, which the template does not have." for each in others), "")


def _params(template: Template, given: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    filled, faults = {}, []
    for name, param in template.params.items():
        filled[name] = value = param.default if given.get(name) is None else given[name]
        if value is None and param.required:
            hint = _misspelt(name, given, template.params)
            faults.append(f"The param `{name}` is required.{hint} Add it to the params.")
        elif value is not None and (fault := values.fault(value, param.type)):
            faults.append(f"The param `{name}` {fault}.")
    return filled, faults


def _folders(
    template: Template, params: dict[str, Any], cwd: Path
) -> tuple[dict[str, str], list[str]]:
    folders, faults = {}, {}
    for stage in (each for each in template.stages.values() if each.workspace != "scratch"):
        written = interpolation.fill(stage.path, {PARAMS: params})
        folders[stage.id] = folder = os.path.realpath(cwd / os.path.expanduser(written))  # noqa: PTH111
        # An earlier stage may make the folder of a later one, but not its repository.
        due = stage.workspace == "worktree" or not stage.needs
        if not written:
            faults[stage.path] = f"The workspace `{stage.path}` is empty. Give its param a value."
        elif due and not Path(folder).is_dir():
            faults.setdefault(folder, f"The stage `{stage.id}` needs {folder}, which is no folder.")
    return folders, list(faults.values())


def _bind(
    template: Template,
    role: str,
    bindings: Mapping[str, Any],
    config: Config,
    environment: Mapping[str, str],
) -> Binding:
    if not (isinstance(name := bindings.get(role), str) and name):
        raise BadInput(
            "unbound",
            f"It has no binding.{_misspelt(role, bindings, template.lanes)}",
            f"Bind it to one of the profiles {', '.join(config.profiles)}.",
        )
    lane = None if config.profile(name).agent else LANES[template.lanes[role]]
    try:
        # Which host has its agent is checked with the steps.
        anywhere = Host(name=ANY, agents=tuple(catalog.agents(config)))
        away = config.profile(name).host not in (None, LOCAL)
        agent = catalog.choose(config, anywhere if away else environment, name, lane, None).agent
    except BadInput as error:
        remedy = (
            f"Install it, or set another `agent` in [profiles.{name}], or bind another profile."
        )
        raise BadInput(
            error.code, error.message, remedy if error.code == "agent_missing" else error.next
        ) from None
    return Binding(profile=name, agent=agent.name, scripted=not agent.reads_prose)


def _script_faults(
    template: Template, stage: Stage, params: Mapping[str, Any], binding: Binding | None
) -> list[str]:
    """Only now are the params known, and whether its body is a script."""

    def is_number(reference: Reference) -> bool:
        if reference.scope == PARAMS:
            return bool(re.fullmatch(r"[0-9 .+*/%()-]*", reference.value({PARAMS: params})))
        return stagefile.is_number(template.stages, stage, reference.name)

    found = [
        f"In the `verify` of `{stage.id}`, {fault}"
        for command in stage.verify
        for fault in scripts.faults(command, is_number)
    ]
    if binding and binding.scripted:
        lead = f"The profile `{binding.profile}` runs the body of `{stage.id}` as a script, where"
        found += (f"{lead} {fault}" for fault in scripts.faults(stage.body, is_number))
    return found
