"""Finds the run, plan or step that a caller names."""

import shlex
from collections.abc import Mapping

from ...recovery.errors import BadInput, Refused
from .. import text
from ..model.plans import Plan
from ..model.runs import Run
from ..model.steps import Step, StepStatus
from ..plans import gater
from . import permissions
from .calls import Call


def run(call: Call, name: str) -> Run:
    """A parent finds only its own subagents, each as the run that has revived it."""
    found = _run(call, name)
    return call.store.latest(found) if call.parent else found


def is_address(call: Call, name: str) -> bool:
    """It is PLAN/STEP, with a plan that exists. A run's name may have a slash too."""
    return "/" in name and name.partition("/")[0] in call.store.plans


def visible_runs(call: Call) -> Mapping[str, Run]:
    if not call.parent:
        return {call.run.id: call.run} if call.run and call.sandboxed else call.store.runs
    return {run.id: run for run in call.store.owned_by(call.parent.id)}


def _run(call: Call, name: str) -> Run:
    store, visible = call.store, visible_runs(call)
    if name in visible:
        return visible[name]
    named = [run for run in visible.values() if run.name == name]
    rivals = [run.id for run in named if run.id in store.open_runs]
    if len(rivals) > 1:
        raise BadInput(
            "ambiguous", f"Several runs are named `{name}`.", f"Use an id: {', '.join(rivals)}."
        )
    if named:
        return store.runs[rivals[0]] if rivals else named[-1]
    if call.parent or call.sandboxed:
        raise BadInput("unknown_run", f"You have no subagent `{name}`.")
    if is_address(call, name):
        if latest := step(call, name).run:
            return store.runs[latest]
        raise BadInput("unknown_run", f"The step `{name}` has no run yet.")
    known = [word for run in store.open_runs.values() for word in (run.id, run.name)]
    raise BadInput(
        "unknown_run",
        f"There is no run `{name}`.{text.nearest(name, known)}",
        "`heeler status --all` lists them.",
    )


def plan(call: Call, name: str) -> Plan:
    plans = call.store.plans
    if (run := call.run) and call.sandboxed:
        plans = {key: p for key, p in plans.items() if p.repo == run.repo or key == run.plan}
    if name not in plans:
        raise BadInput(
            "unknown_plan",
            f"There is no plan `{name}`.{text.nearest(name, plans)}",
            "`heeler plan list --all` lists them.",
        )
    return plans[name]


def step(call: Call, address: str | None, *, near: str | None = None) -> Step:
    """A bare name is looked for in the plan `near`, or in the caller's own."""
    reviewed = call.run and call.store.find_step(call.run.reviews or "")
    graphs, own = call.store.graphs, permissions.own_step(call) or reviewed or _only_claim(call)
    if own and address is None:
        return own
    coordinated = permissions.own_plan(call)
    around = [name for name in (near, coordinated and coordinated.name, own and own.plan) if name]
    if address and "/" in address:
        plan_name, _, name = address.partition("/")
    elif address and around:
        name = address
        plan_name = next((each for each in around if name in graphs[each].steps), around[0])
    else:
        raise BadInput("no_step", "Outside a step's run, name the step as PLAN/STEP.")
    steps = graphs[plan(call, plan_name).name].steps
    if name not in steps:
        raise BadInput(
            "unknown_step",
            f"The plan `{plan_name}` has no step `{name}`.{text.nearest(name, steps)}",
            f"`heeler plan status {plan_name}` lists them.",
        )
    return steps[name]


def _only_claim(call: Call) -> Step | None:
    held = [
        each for each in gater.working(call.store) if each.holder and permissions.holds(call, each)
    ]
    return held[0] if len(held) == 1 else None


def wrong_status(step: Step, verb: str) -> Refused:
    status = "still being prepared" if step.phase == "preparing" else step.status
    address, advice = shlex.quote(step.address), None
    if step.status.mendable:
        advice = f"To try it again: heeler step retry {address}"
    elif (step.spec.kind, step.status) == ("text", StepStatus.READY):
        advice = f"Claim it first: heeler step claim {address} --as NAME"
    return Refused("wrong_status", f"`{step.address}` is {status}, so it cannot {verb}.", advice)
