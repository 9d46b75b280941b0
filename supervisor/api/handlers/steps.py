"""Operations on steps and gates."""

import shlex

import msgspec
from msgspec.structs import replace

from ....recovery.errors import Refused
from ... import text
from ...plans import creation, finishing, flow, moves
from ...plans.records import Attempt, Handoff, Step
from ...plans.states import StepStatus
from ...runs import moves as run_moves
from ...runs.records import Cause
from .. import lookup, operations, views
from ..calls import Call, handles
from ..presenting import step_view


@handles(operations.StepShow)
async def show(call: Call, asked: operations.StepShow) -> views.StepView:
    return step_view(call.store, lookup.step(call, asked.step))


@handles(operations.StepDone)
async def done(call: Call, asked: operations.StepDone) -> views.StepView:
    store = call.store
    handoff = Handoff(summary=asked.summary, metadata=asked.metadata or {})
    _check_size(call, "The handoff", msgspec.json.encode(handoff))
    while not (step := _own(call, asked.step)).status.satisfied:
        if step.phase not in ("running", "verifying"):
            raise _wrong_status(step, "be done")
        checked = replace(await finishing.checked(call.engine, step), handoff=handoff)
        if store.step(step.address) != step:
            continue
        if step.spec.kind == "run" and step.phase == "running":
            # A script's exit status has the last word.
            return step_view(store, store.put_step(replace(step, handoff=handoff), "step.handoff"))
        return step_view(store, finishing.finish(call.engine, checked))
    return step_view(store, step)


@handles(operations.StepFail)
async def fail(call: Call, asked: operations.StepFail) -> views.StepView:
    store = call.store
    _check_size(call, "The note", asked.note.encode())
    step = _own(call, asked.step)
    if step.status is not StepStatus.WORKING:
        raise _wrong_status(step, "fail")
    reason = asked.note or ("Its agent gave up." if call.by_agent else "The operator failed it.")
    with store.transaction():
        step = moves.move(store, step, StepStatus.FAILED, reason=reason)
        if step.run and not call.by_agent and store.runs[step.run].state.live:
            run_moves.stop(store, store.runs[step.run], Cause.FINISHED)
    return step_view(store, step)


@handles(operations.StepRetry)
async def retry(call: Call, asked: operations.StepRetry) -> views.StepView:
    call.engine.reload_settings()
    step = lookup.step(call, asked.step)
    if not step.status.mendable:
        raise _wrong_status(step, "be retried")
    environment = step.environment
    if not asked.keep_environment and step.spec.kind != "gate":
        environment = creation.keep_environment(call.engine, call.environment)
    attempts = step.attempts
    if step.run and all(attempt.run != step.run for attempt in attempts):
        attempts += (Attempt(run=step.run, reason=step.reason or "", evidence=step.evidence),)
    fresh = {"commit": None, "commits": (), "passes": {}, "handoff": None, "evidence": ()}
    moves.move(
        call.store, step, StepStatus.READY, environment=environment, attempts=attempts, **fresh
    )
    return step_view(call.store, call.store.step(step.address))


@handles(operations.Approve)
async def approve(call: Call, asked: operations.Approve) -> views.StepView:
    store = call.store
    step = _ready_gate(call, asked.step, asked.note, "be approved")
    passes = flow.inflow(store.graphs[step.plan].blockers(step))
    commits = tuple(commit for commits in passes.values() for commit in commits)
    handoff = Handoff(summary=asked.note)
    step = moves.move(store, step, StepStatus.DONE, passes=passes, commits=commits, handoff=handoff)
    return step_view(store, step)


@handles(operations.Reject)
async def reject(call: Call, asked: operations.Reject) -> views.StepView:
    step = _ready_gate(call, asked.step, asked.note, "be rejected")
    reason = f"Rejected: {asked.note}" if asked.note else "Rejected by the operator."
    return step_view(call.store, moves.move(call.store, step, StepStatus.FAILED, reason=reason))


def _own(call: Call, address: str | None) -> Step:
    """A step that the caller may finish."""
    step = lookup.step(call, address)
    if step.spec.kind == "gate":
        raise Refused(
            "gate",
            f"`{step.address}` is a gate, which only the operator's approval completes.",
            f"The operator can run: heeler approve {shlex.quote(step.address)}",
        )
    if call.by_agent and not (call.run and call.run.id == step.run):
        raise Refused("not_yours", f"`{step.address}` is not held by the run that this comes from.")
    return step


def _ready_gate(call: Call, address: str, note: str, verb: str) -> Step:
    _check_size(call, "The note", note.encode())
    step = lookup.step(call, address)
    if step.spec.kind != "gate":
        raise Refused("not_a_gate", f"`{step.address}` is not a gate, so it cannot {verb}.")
    if step.status is not StepStatus.READY:
        raise _wrong_status(step, verb)
    return step


def _wrong_status(step: Step, verb: str) -> Refused:
    status = "still being prepared" if step.phase == "preparing" else step.status
    return Refused(
        "wrong_status",
        f"`{step.address}` is {status}, so it cannot {verb}.",
        f"To try it again: heeler step retry {shlex.quote(step.address)}"
        if step.status.mendable
        else None,
    )


def _check_size(call: Call, what: str, data: bytes) -> None:
    text.check_size(what, len(data), call.engine.settings.limits.message_bytes, "message_bytes")
