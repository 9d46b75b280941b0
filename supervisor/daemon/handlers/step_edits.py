"""Operations of a coordinator on its steps: editing, stopping, cancelling and retrying them."""

import json
import shlex
from contextlib import suppress
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from ....recovery.errors import BadInput, Refused
from ...api import operations, views
from ...engine import budgets, waiting
from ...model.hosts import LOCAL
from ...model.plans import PlanSpec
from ...model.steps import Step, StepKind, StepSpec, StepStatus
from ...plans import (
    cancellation,
    creation,
    edges,
    holdups,
    hosting,
    planfile,
    retries,
    sandboxing,
    stepfile,
    subplans,
    transitions,
)
from .. import lookup, permissions, sandboxed_callers
from ..calls import Call
from ..lookup import wrong_status
from ..plan_views import shown
from .plan_creation import origin_of

_NOT_IN_AN_UPDATE = ("needs", "candidates", "pick", "candidate_of", "budget")


def _editable(call: Call, address: str | None) -> Step:
    call.engine.check_rules(step := _coordinated(call, address), "edited")
    return step


def _coordinated(call: Call, address: str | None) -> Step:
    permissions.check_coordinates(call, step := lookup.step(call, address))
    subplans.check_open(call.store, call.store.plans[step.plan])
    return step


async def update(call: Call, asked: operations.StepUpdate) -> views.StepView:
    engine, store = call.engine, call.store
    step = lookup.step(call, asked.step)
    given = {k: v for k, v in msgspec.to_builtins(asked).items() if v is not None and k != "step"}
    if (switch := given.get("sandbox")) is not None:
        given["sandbox"] = switch == "true"
        if switch == "false" and call.caller.is_agent:
            raise Refused("operator_only", "Only the operator may lift a sandbox.", "Ask them to.")
    if not given:
        raise BadInput("usage", "Say what to change.", "See `heeler step update --help`.")
    if step.holder and given.keys() <= {"text", "title"}:
        permissions.check_holds(call, step)
        spec = _updated(call, step, given)
        return shown(call, store.put_step(replace(step, spec=spec), "step.updated", keys=[*given]))
    edges.check_editable(step := _coordinated(call, step.address), "updated")
    engine.check_rules(step, "edited")
    spec, plan = _updated(call, step, given), store.plans[step.plan]
    sites = await creation.survey(
        engine, [spec], await origin_of(call, plan), plan.base, call.environment
    )
    edges.check_editable(step := _coordinated(call, step.address), "updated")
    if step.spec.candidates:
        spec = replace(spec, project=step.spec.project)
    moved = (spec.project, spec.place) != (step.spec.project, step.spec.place)
    leaves = spec.host != step.spec.host and not step.displaced
    stranded = step.host and hosting.why_local(engine.settings, spec)
    if (moved or leaves or stranded) and step.workspace:
        raise Refused(
            "has_workspace",
            f"`{step.address}` has begun in {step.workspace.path}, so it cannot move.",
            "Cancel it, and add another step.",
        )
    creation.check_limits(engine, plan, [spec])
    task = step.spec.kind, step.spec.text
    with store.transaction():
        kept = {key: getattr(step.spec, key) for key in _NOT_IN_AN_UPDATE}
        step = replace(step, spec=replace(spec, **kept))
        changed = PlanSpec(name=plan.name, steps=(step.spec,), defaults=plan.defaults)
        creation.check_priced(engine, changed, call.environment, plan)
        step = creation.sited(store, step, sites) if moved else step
        # A refresh would keep the work that was done for the old task.
        if step.refreshing and (spec.kind, spec.text) != task:
            step = replace(step, **transitions.UNDONE)
        store.put_step(step, "step.updated", keys=[*given])
    return shown(call, step)


def _updated(call: Call, step: Step, given: dict[str, object]) -> StepSpec:
    """Through the reader of plan files, so that the same rules hold."""
    was, keys = step.spec.kind, stepfile.written(replace(step.spec, needs=()))
    changes = {was if key == "text" else key: value for key, value in given.items()}
    kinds: list[StepKind] = [kind for kind in stepfile.KINDS if kind in changes]
    kind = kinds[0] if kinds else was
    if was == "gate" and given.keys() != {"title"}:
        raise Refused("gate", f"`{step.address}` is a gate, of which only the title can change.")
    if kind != was and step.sub_plan:
        raise Refused("has_sub_plan", f"`{step.address}` has a sub-plan, so it stays a goal.")
    forgotten = {was, "agent", *stepfile.NOT_FOR[kind]} if kind != was else set()
    forgotten |= {"profile"} if "archetype" in changes else set()
    keys = {key: value for key, value in keys.items() if key not in forgotten} | changes
    if changes.get("review") == "":
        keys.pop("rounds", None)
    keys = {key: value for key, value in keys.items() if key == kind or value not in ("", [""], [])}
    defaults = call.store.plans[step.plan].defaults
    existing = planfile.Existing(defaults=defaults) if kind != was else None
    try:
        file = json.dumps({"steps": [keys]}).encode()
        spec = planfile.read(step.address, file, call.engine.reload_settings(), existing).steps[0]
    except BadInput as error:
        raise BadInput("bad_step", " ".join(text for _, text in error.problems)) from None
    if call.run and call.sandboxed:
        reach = attrgetter("project", "dir", "profile")
        if reach(spec) != reach(step.spec) or not step.spec.sandbox:
            sandboxed_callers.check_places(call.run, call.store.plans[step.plan].checkout, [spec])
        return replace(spec, sandbox=True if kind != "gate" else step.spec.sandbox)
    if kind == "gate":
        return replace(spec, sandbox=step.spec.sandbox)
    spec = sandboxing.settled(call.engine.settings, spec)
    if given.get("sandbox") is False and spec.sandbox:
        raise Refused(
            "sandboxed",
            f"The configuration sandboxes `{step.address}`.",
            "Change `always` in [sandbox], or `sandbox` in its profile, first.",
        )
    return spec


async def link(call: Call, asked: operations.StepLink | operations.StepUnlink) -> views.StepView:
    store, step = call.store, _editable(call, asked.step)
    plan = store.plans[step.plan]
    coordinators = {*planfile.COORDINATORS, plan.goal, plan.goal and store.step(plan.goal).name}
    coordinators |= {call.run.name, call.run.id} if call.run else set()
    if asked.blocker in coordinators - store.graphs[plan.name].steps.keys():
        raise Refused(
            "coordinator", f"`{asked.blocker}` is the coordinator, which no step can wait for."
        )
    blocker = lookup.step(call, asked.blocker, near=plan.name)
    if blocker.plan != step.plan:
        raise Refused(
            "cross_plan",
            f"`{blocker.address}` is not in `{step.plan}`, and an edge cannot cross plans.",
        )
    if isinstance(asked, operations.StepLink):
        if call.sandboxed:
            sandboxed_callers.check_may_feed(store.graphs[plan.name], step.name)
        linked = shown(call, edges.link(store, step, blocker))
        return replace(linked, warnings=sandboxing.warnings(store.graphs[plan.name], {step.name}))
    return shown(call, edges.unlink(store, step, blocker, by_agent=call.caller.is_agent))


async def cancel(call: Call, asked: operations.StepCancel) -> views.StepView:
    call.check_size("The note", asked.note.encode())
    step = _editable(call, asked.step)
    if step.status is not StepStatus.DROPPED:
        if step.spec.kind == "gate" and call.caller.is_agent:
            raise edges.round_a_gate(step)
        below = call.store.plans[step.sub_plan] if step.sub_plan else None
        if below and call.caller.is_agent and (gate := subplans.open_gate(call.store, below)):
            raise edges.round_a_gate(gate)
        if step.phase != "preparing":  # Nothing has begun there that could be stopped instead.
            edges.check_editable(step, "cancelled")
        cancellation.drop(
            call.store, step, asked.note or f"Cancelled by {permissions.name_of(call)}."
        )
    warnings = holdups.left_held(call.store.graphs[step.plan], step)
    return replace(shown(call, step), warnings=warnings)


async def stop(call: Call, asked: operations.StepStop) -> views.StepView:
    call.check_size("The note", asked.note.encode())
    store, step = call.store, _coordinated(call, asked.step)
    address = shlex.quote(step.address)
    if step.status is StepStatus.WORKING:
        who = permissions.name_of(call) if call.caller.is_agent else "the operator"
        note = f": {asked.note.strip()}" if asked.note.strip() else "."
        ending = cancellation.stop(store, step, f"Stopped by {who}{note}")
    elif step.status is StepStatus.FAILED:
        ending = [run for run in (step.run, step.review.run) if run]
    else:
        refusal = wrong_status(step, "be stopped")
        if step.status.unstarted and step.spec.kind != "gate":
            refusal.next = f"To keep it from starting: heeler step cancel {address}"
        raise refusal
    await waiting.until_stopped(
        call.engine,
        lambda: [run for each in ending if (run := store.runs.get(each)) and not run.state.live],
        f"A run of `{step.address}` is still stopping",
        f"heeler step stop {address}",
    )
    return shown(call, lookup.step(call, step.address))


async def retry(call: Call, asked: operations.StepRetry) -> views.StepView:
    settings, spec = call.engine.reload_settings(), _coordinated(call, asked.step).spec
    if hosting.wanted(settings, spec) != LOCAL:  # Its host may have been given the agent since.
        with suppress(BadInput):
            await hosting.check(call.engine, [spec], call.environment)
    if not (step := _coordinated(call, asked.step)).status.mendable:
        raise wrong_status(step, "be retried")
    budgets.refuse_if_stopped(call.store, step)
    keep = asked.keep_environment or step.spec.kind == "gate"
    return shown(call, retries.retry(call.engine, step, call.environment, keep_environment=keep))


async def unblock(call: Call, asked: operations.StepUnblock) -> views.StepView:
    call.check_size("The note", asked.note.encode())
    call.engine.reload_settings()
    step = lookup.step(call, asked.step)
    if not (call.parent and step.blocked_by == call.parent.id):
        permissions.check_coordinates(call, step)
    subplans.check_open(call.store, call.store.plans[step.plan])
    if step.status is not StepStatus.BLOCKED:
        raise wrong_status(step, "be unblocked")
    budgets.refuse_if_stopped(call.store, step)
    with call.store.transaction():
        note = f"unblocked: {asked.note}" if asked.note else "unblocked"
        step = transitions.logged(call.store, step, permissions.name_of(call), note)
        retries.retry(call.engine, step, call.environment, keep_environment=True)
    return shown(call, step)
