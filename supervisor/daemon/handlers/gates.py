"""What only the operator does to a step: deciding a gate, and setting a status by hand."""

import shlex

from msgspec.structs import replace

from ....recovery.errors import BadInput, Refused
from ....recovery.journal import now
from ... import text
from ...api import operations, views
from ...model.runs import OPERATOR
from ...model.steps import BlockKind, Handoff, Step, StepStatus
from ...plans import (
    cancellation,
    candidates,
    edges,
    finish,
    flow,
    holdups,
    retries,
    subplans,
    transitions,
)
from ...review import looks
from .. import calls, lookup
from ..calls import Call
from ..plan_views import shown
from . import steps

_STATUSES = {status.value: status for status in StepStatus if status is not StepStatus.HELD}
_STATUSES |= {"closed": StepStatus.DONE, "on hold": StepStatus.BLOCKED}


async def approve(call: Call, asked: operations.Approve) -> views.StepView:
    store = call.store
    step = _ready_gate(call, asked.step, asked.note, "be approved")
    call.engine.check_rules(step, "approved")
    if finalists := store.graphs[step.plan].finalists(step):
        if finalists[1:]:
            raise Refused(
                "pick",
                f"`{step.address}` has {len(finalists)} candidates, of which one is kept.",
                f"Choose it, as with: heeler pick {shlex.quote(finalists[0].address)}",
            )
        return shown(call, candidates.pick(store, finalists[0], OPERATOR, asked.note))
    passes = flow.inflow(store.graphs[step.plan], step)
    commits = tuple(commit for commits in passes.values() for commit in commits)
    handoff = Handoff(summary=asked.note)
    transitions.move(store, step, StepStatus.DONE, passes=passes, commits=commits, handoff=handoff)
    return shown(call, step)


async def reject(call: Call, asked: operations.Reject) -> views.StepView:
    step = _ready_gate(call, asked.step, asked.note, "be rejected")
    reason = f"Rejected: {asked.note}" if asked.note else "Rejected by the operator."
    return shown(call, transitions.move(call.store, step, StepStatus.FAILED, reason=reason))


def _ready_gate(call: Call, address: str, note: str, verb: str) -> Step:
    call.check_size("The note", note.encode())
    step = lookup.step(call, address)
    if step.spec.kind != "gate":
        raise Refused("not_a_gate", f"`{step.address}` is not a gate, so it cannot {verb}.")
    if stale := holdups.unrefreshed(call.store, step):
        raise Refused(
            "stale",
            f"`{step.address}` cannot {verb}: the work of {text.listed(stale)} behind it is stale.",
            holdups.advice(step.plan),
        )
    if step.status is not StepStatus.READY:
        refusal = lookup.wrong_status(step, verb)
        if step.status is StepStatus.WAITING:
            refusal.next = holdups.reason(call.store, step)
        raise refusal
    looks.note(call.store, step)
    return call.store.step(step.address)


async def set_status(call: Call, asked: operations.StepSet) -> views.StepView:
    store = call.store
    word = " ".join(asked.status.lower().replace("_", " ").replace("-", " ").split())
    call.check_size("The note", asked.note.encode())
    if not (status := _STATUSES.get(word)):
        problem = f"A step cannot be set to `{asked.status}`.{text.nearest(word, _STATUSES)}"
        raise BadInput("unknown_status", problem, f"It can be set to {', '.join(_STATUSES)}.")
    step = lookup.step(call, asked.step)
    subplans.check_open(store, store.plans[step.plan])
    if not (flow.has_work(step) and status is StepStatus.VERIFIED):
        call.engine.check_rules(step, "set by hand")
    if status is step.status or (status.unstarted and step.status.unstarted):
        return shown(call, step)
    if holder := step.held_by_whom:
        calls.confirm(
            asked.yes, f"{holder} holds `{step.address}`, and will be told that it is taken away."
        )
    if step.spec.kind == "gate" and status in (StepStatus.DONE, StepStatus.VERIFIED):
        return await approve(call, operations.Approve(step.address, asked.note))
    if status is StepStatus.WORKING:
        return await steps.claim(call, operations.StepClaim(step.address, OPERATOR))
    pins = step
    if status in (StepStatus.DONE, StepStatus.VERIFIED) and not flow.has_work(step):
        call.engine.check_rules(step, "done by hand")
        received = step.received if step.workspace else flow.inflow(store.graphs[step.plan], step)
        pins = await finish.pinned(call.engine, replace(step, received=received, evidence=()))
        if not store.unchanged(step):
            return await set_status(call, asked)
    with store.transaction():
        said = f"set to {status}: {asked.note}" if asked.note else f"set to {status}"
        _set(
            call,
            transitions.logged(store, store.step(step.address), OPERATOR, said),
            status,
            pins,
            asked.note,
        )
    left = holdups.left_held(store.graphs[step.plan], step) if status.satisfied else ()
    return replace(shown(call, step), warnings=left)


def _set(call: Call, step: Step, status: StepStatus, pins: Step, note: str) -> None:
    store, reason = call.store, note or f"The operator set it to {status}."
    if status is StepStatus.DROPPED:
        cancellation.drop(store, step, reason)
        return
    cancellation.dismiss(store, step, f"The operator has set {step.address} to {status}.")
    if status.unstarted:
        retries.retry(call.engine, step, call.environment, keep_environment=True, by_hand=True)
    elif status.mendable:
        kind = BlockKind.NEEDS_INPUT if status is StepStatus.BLOCKED else None
        transitions.move(
            store, step, status, by_hand=True, reason=reason, block_kind=kind, **transitions.UNDONE
        )
    elif flow.has_work(step):
        transitions.move(store, step, status, by_hand=True, closed=step.closed)
    else:
        graph = store.graphs[step.plan]
        # It may lack its blockers' work, so its dependents take that from them.
        if transitions.standing(graph, step)[0] is not StepStatus.READY or step.status.mendable:
            edges.hand_on(store, step)
        pinned = finish.pins_of(replace(pins, handoff=step.handoff or Handoff(summary=note)))
        transitions.move(store, step, status, by_hand=True, opened=step.opened or now(), **pinned)
