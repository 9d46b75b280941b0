"""Operations of whoever works on a step: claiming it, logging, and saying how it ended."""

import shlex

import msgspec
from msgspec.structs import replace

from ....recovery.errors import BadInput, HeelerError, Refused
from ...api import operations, tools, views
from ...delegation import parents
from ...model.runs import Cause
from ...model.steps import Handoff, Holder, Step, StepStatus
from ...model.workspaces import Workspace
from ...plans import (
    cancellation,
    claims,
    creation,
    finish,
    flow,
    places,
    reminders,
    transitions,
)
from ...runs import transitions as run_transitions
from ...system import processes
from .. import calls, lookup, permissions
from ..calls import Call
from ..lookup import wrong_status
from ..plan_views import shown


async def show(call: Call, asked: operations.StepShow) -> views.StepView:
    step = lookup.step(call, asked.step)
    if call.run and call.run.id == step.run and step.phase == "running":
        call.engine.rules_of(step).read(step)
    if call.by_agent and permissions.holds(call, step):
        return await _with_clashes(call, step)
    return shown(call, step)


async def _with_clashes(call: Call, step: Step, *warnings: str) -> views.StepView:
    """For whoever works on it, and may have made an edit only a moment ago."""
    view = shown(call, step)
    await call.engine.rehearse(step.address)
    if clashes := call.store.clashes.get(step.address, ()):
        warnings += (
            f"Its work clashes {'; '.join(map(str, clashes))}. Merging it will conflict. "
            "Keep clear of the other's lines if the task allows, or say so in the handoff.",
        )
    return replace(view, clashes=clashes, warnings=warnings)


async def claim(call: Call, asked: operations.StepClaim | tools.PlanClaim) -> views.StepView:
    engine, store, parent = call.engine, call.store, call.parent
    name = " ".join((asked.holder or (call.run.name if call.run else "")).split())[:100]
    if not (name or parent):
        raise BadInput("usage", "Say who claims it: --as NAME.")
    call.check_size("The text", (asked.text or "").encode())
    pid = asked.owner_pid if isinstance(asked, operations.StepClaim) else None
    if (lease := pid is not None and processes.identify(pid)) is None:
        raise BadInput("no_process", f"There is no process {pid} to own the claim.")
    origin, step = await call.origin(), lookup.step(call, asked.step)
    plan = store.plans[step.plan]
    if asked.worktree or step.spec.workspace != "worktree":
        workspace = places.workspace_for(engine, plan, step)
    else:
        folder = origin.checkout if origin.repo == step.repo else step.spec.project or plan.checkout
        workspace = Workspace(kind="dir", path=str(call.cwd) if call.sandboxed else folder)
    if workspace.branch and not step.base:
        raise BadInput("no_repository", f"{step.repo} had no commit for a worktree to start from.")
    if step.workspace and step.workspace.branch:
        workspace = step.workspace
    holder = Holder(name=name or "agent", parent=parent and parent.id, lease=lease or None)
    with creation.kept_environment(engine, call.environment) as key, store.transaction():
        if parent:
            parents.active(engine, parent)
        spec = replace(step.spec, text=asked.text or step.spec.text)
        spec = replace(spec, sandbox=True) if call.sandboxed else spec
        claims.claim(store, replace(step, spec=spec, environment=key), holder, workspace)
    await store.until(lambda: lookup.step(call, step.address).phase != "preparing")
    if (step := store.step(step.address)).holder != holder:
        raise HeelerError("not_started", f"`{step.address}` is {step.status}. {step.reason or ''}")
    return shown(call, step)


async def done(call: Call, asked: operations.StepDone | tools.PlanClose) -> views.StepView:
    store = call.store
    handoff = Handoff(summary=asked.summary, metadata=asked.metadata or {})
    call.check_size("The handoff", msgspec.json.encode(handoff))
    while not flow.has_work(step := _own(call, asked.step)):
        if step.phase not in ("running", "claimed", "verifying"):
            raise wrong_status(step, "be done")
        checked = await finish.checked(call.engine, replace(step, handoff=handoff))
        if not (current := store.unchanged(step)):
            continue
        if step.spec.kind == "run" and step.phase == "running":
            # A script's exit status has the last word.
            step = store.put_step(replace(current, handoff=handoff), "step.handoff")
        else:
            step = finish.record(call.engine, checked)
        break
    return await _with_clashes(call, step, *finish.warnings(step))


async def fail(call: Call, asked: operations.StepFail) -> views.StepView:
    reason = asked.note or ("Its agent gave up." if call.by_agent else "The operator failed it.")
    return _give_up(call, _own(call, asked.step), StepStatus.FAILED, reason)


async def block(call: Call, asked: operations.StepBlock) -> views.StepView:
    step = _own(call, asked.step)
    if not asked.note.strip():
        call.engine.check_rules(step, "blocked without a note")
    reason = asked.note.strip() or f"Blocked by {permissions.name_of(call)}."
    claimant = call.parent.id if call.parent and step.holder else None
    return _give_up(
        call, step, StepStatus.BLOCKED, reason, block_kind=asked.kind, blocked_by=claimant
    )


def _give_up(
    call: Call, step: Step, status: StepStatus, reason: str, **changes: object
) -> views.StepView:
    store = call.store
    call.check_size("The note", reason.encode())
    on_hold = status is StepStatus.BLOCKED and step.status.unstarted
    if not (step.status is StepStatus.WORKING or on_hold):
        raise wrong_status(step, "fail" if status is StepStatus.FAILED else "be blocked")
    with store.transaction():
        if not call.by_agent and step.holder and step.holder.parent:
            cancellation.dismiss(store, step, f"The operator has set {step.address} to {status}.")
        elif not call.by_agent and step.run and store.runs[step.run].state.live:
            run_transitions.stop(store, store.runs[step.run], Cause.FINISHED)
        transitions.move(store, step, status, by_hand=on_hold, reason=reason, **changes)
    return shown(call, step)


async def release(call: Call, asked: operations.StepRelease) -> views.StepView:
    step = lookup.step(call, asked.step)
    call.check_size("The note", asked.note.encode())
    if not (holder := step.held_by_whom):
        return shown(call, step)
    if not (by_holder := permissions.holds(call, step)):
        permissions.check_coordinates(call, step)
        warning = f"{holder} holds `{step.address}`, and will be told that it is taken back."
        calls.confirm(asked.yes, warning)
    claims.release(call.engine, step, call.environment, asked.note, by_holder=by_holder)
    return shown(call, step)


async def log(call: Call, asked: operations.StepLog) -> views.StepView:
    return add_to_log(call, asked)


def add_to_log(call: Call, asked: operations.StepLog) -> views.StepView:
    call.check_size("The note", asked.note.encode())
    step = lookup.step(call, asked.step)
    if not call.parent:
        permissions.check_holds(call, step)
    if note := asked.note.strip():
        speaks_for_it = step.holder and (permissions.holds(call, step) or not step.holder.parent)
        by = step.holder.name if step.holder and speaks_for_it else permissions.name_of(call)
        transitions.logged(call.store, step, by, note)
    return shown(call, step)


async def heartbeat(call: Call, asked: operations.StepHeartbeat) -> views.Acknowledged:
    if (step := _own(call, asked.step)).status is not StepStatus.WORKING:
        raise wrong_status(step, "have a heartbeat")
    reminders.beat(call.store, step, asked.note[:500] or None)
    return views.Acknowledged()


def _own(call: Call, address: str | None) -> Step:
    """A step that the caller may end."""
    step = lookup.step(call, address)
    if step.spec.kind == "gate":
        raise Refused(
            "gate",
            f"`{step.address}` is a gate, which only the operator's approval completes.",
            f"The operator can run: heeler approve {shlex.quote(step.address)}",
        )
    permissions.check_holds(call, step)
    return step
