"""Starts an ad-hoc worker, as a step of the caller's plan."""

import json
import re

from msgspec.structs import replace

from ....recovery.errors import BadInput
from ...api import operations, views
from ...api.declaration import Upload
from ...model.plans import Plan
from ...plans import subplans
from .. import lookup, permissions
from ..calls import Call
from ..plan_views import shown
from . import plan_creation, runs

_OPERATORS_PLAN = "workers"


async def spawn(call: Call, asked: operations.StepSpawn) -> views.StepView:
    store, settings = call.store, call.engine.reload_settings()
    if not asked.task.strip():
        raise BadInput("usage", "A worker needs a task.")
    agent = asked.agent or settings.profile(asked.profile or "worker").agent
    step = {
        "name": asked.name or runs.name_from(asked.task) or "worker",
        "run" if agent == "shell" else "prompt": asked.task,
        **{key: getattr(asked, key) for key in ("needs", "touches", "verify")},
        **{key: getattr(asked, key) for key in ("profile", "agent", "model")},
    }
    name = (call.run.name.replace("/", "-") if call.run else None) or _OPERATORS_PLAN
    written = {"name": name, "steps": [{key: value for key, value in step.items() if value}]}
    file = Upload("spawn.json", json.dumps(written).encode())
    async with plan_creation.in_turn(call):
        plan = lookup.plan(call, asked.plan) if asked.plan else await _own_plan(call)
        with plan_creation.without_lines():
            made = await (
                plan_creation.extend(call, plan, file)
                if plan
                else plan_creation.from_file(call, file)
            )
    added = list(store.graphs[made.name].steps.values())[-1]
    warnings = made.warnings
    if subplans.paused(store, store.plans[made.name]):
        warnings += (f"`{made.name}` is paused, so this starts only when that is resumed.",)
    return replace(shown(call, added), warnings=warnings)


async def _own_plan(call: Call) -> Plan | None:
    """The operator coordinates every plan, and so has one for each branch that is only for this."""
    origin = await call.origin()
    if call.parent:
        plan = permissions.own_plan(call)
        return plan if plan and (plan.goal or plan.repo == origin.repo) else None
    for plan in reversed(call.store.plans.values()):
        theirs = not (plan.coordinator or plan.goal or plan.kind or plan.abandoned)
        here = (plan.checkout, plan.base) == (origin.checkout, origin.branch)
        if theirs and here and re.fullmatch(rf"{_OPERATORS_PLAN}(-\d+)?", plan.name):
            return plan
    return None
