"""Checks the params, bindings and folders that a template is started with."""

import os.path
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...recovery.errors import BadInput
from .. import text
from ..agents import catalog
from ..config import Config
from . import interpolation, scripts, values
from .interpolation import PARAMS
from .records import Binding, Snapshot, Template
from .templatefile import LANES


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
        agent = catalog.choose(config, environment, name, lane, None).agent
    except BadInput as error:
        remedy = (
            f"Install it, or set another `agent` in [profiles.{name}], or bind another profile."
        )
        raise BadInput(
            error.code, error.message, remedy if error.code == "agent_missing" else error.next
        ) from None
    for stage in (each for each in template.stages.values() if each.role == role):
        if not agent.reads_prose and (reference := scripts.item_as_command(stage.body)):
            raise BadInput(
                "item_as_command",
                f"The profile `{name}` would run `{reference}` as a command in `{stage.id}`.",
                "Items are data: make it an argument, or bind a profile that is no shell.",
            )
    return Binding(profile=name, agent=agent.name, scripted=not agent.reads_prose)
