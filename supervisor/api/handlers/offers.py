"""Operations that tell the cockpit's forms what there is to start."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path

from ....recovery.files import read_plain
from ...system.git import repository
from .. import operations, views
from ..calls import Call, handles
from .workflows import read_template

_TEMPLATES = ("*.workflow.yaml", "*.workflow.yml")
_HAS_STEPS = re.compile(rb'^(steps|nodes):|^\s{0,4}\{?"(steps|nodes)"\s*:', re.MULTILINE)
_LOOKED_AT, _START = 2000, 4096


@handles(operations.FindFiles)
async def find_files(call: Call, asked: operations.FindFiles) -> views.FileList:
    git = call.engine.git(call.cwd, call.environment)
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


@handles(operations.ReadTemplate)
async def inputs(call: Call, asked: operations.ReadTemplate) -> views.TemplateView:
    template, _ = await read_template(call, asked.template)
    return views.TemplateView(
        name=template.name,
        description=template.description,
        params=template.params,
        roles=list(template.lanes),
    )
