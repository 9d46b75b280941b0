"""Compiles a lifecycle to steps, and moves it from one revision to the next."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from ...recovery.errors import Refused
from ...recovery.journal import now
from ..engine import Engine
from ..engine.store import Store
from ..model.lifecycle import (
    AFTER_APPROVAL,
    BEFORE_APPROVAL,
    GATE,
    Constraints,
    Lifecycle,
    Revision,
)
from ..model.plans import PlanSpec
from ..model.runs import Cause
from ..model.steps import Handoff, Step, StepSpec, StepStatus
from ..plans import creation, retries, transitions
from ..runs import transitions as run_transitions
from ..workspaces import preparation
from . import digests, ledger, prompts

_ORDER = (*BEFORE_APPROVAL, GATE, *AFTER_APPROVAL)


def spec_of(name: str, cycle: Lifecycle, heartbeat: float) -> StepSpec:
    needs = _ORDER[: _ORDER.index(name)][-1:]
    if name == GATE:
        return StepSpec(name=name, kind="gate", needs=needs)
    shared = cycle.revision.worktree if name in AFTER_APPROVAL else None
    return StepSpec(
        name=name,
        kind="prompt",
        text=f"{prompts.JOBS[name]}\n\nThe goal: {cycle.goal}",
        needs=needs,
        profile=cycle.profiles[name],
        workspace="dir" if shared else "worktree",
        dir=shared and shared.path,
        heartbeat=heartbeat,
    )


def first_steps(cycle: Lifecycle, heartbeat: float) -> tuple[StepSpec, ...]:
    return tuple(spec_of(name, cycle, heartbeat) for name in (*BEFORE_APPROVAL, GATE))


def plan_digest(cycle: Lifecycle, data: bytes, commands: Sequence[str]) -> str:
    facts = {"plan": digests.of_bytes(data), "verify": commands}
    return digests.of_value(facts | {"constraints": cycle.constraints_digest})


def propose(store: Store, name: str, data: bytes, commands: Sequence[str]) -> None:
    """Record the revision's plan, and put it before the operator."""
    cycle = ledger.of(store, name)
    plan, digest = ledger.write(cycle, "plan.md", data), plan_digest(cycle, data, commands)
    with store.transaction():
        cycle = ledger.revise(
            store, name, "planned", plan=plan, commands=tuple(commands), digest=digest
        )
        _show_at_gate(store, name, prompts.for_approval(cycle))


def _show_at_gate(store: Store, name: str, shown: str) -> None:
    gate = store.graphs[name].steps[GATE]
    store.put_step(replace(gate, spec=replace(gate.spec, text=shown)), "step.updated")


def approve(engine: Engine, name: str, digest: str, environment: Mapping[str, str]) -> None:
    store = engine.store
    plan, cycle, gate = store.plans[name], ledger.of(store, name), store.graphs[name].steps[GATE]
    revision = cycle.revision
    if not revision.plan or not (gate.status is StepStatus.READY or revision.approved):
        raise Refused(
            "wrong_status", f"`{name}` has no plan that awaits approval: its gate is {gate.status}."
        )
    if digest.strip().lower() != revision.digest:
        raise Refused(
            "wrong_digest",
            f"That is not the digest of the current plan of `{name}`, revision {revision.number}.",
            f"Read the plan, with its digest: heeler lifecycle status {name}",
        )
    if revision.approved:
        return
    ledger.read(revision.plan)
    slug = f"work-{revision.number}"
    worktree = preparation.worktree(
        engine.home, plan.repo, plan.checkout, plan.slug, slug, cycle.baseline
    )
    with store.transaction():
        store.put_plan(replace(plan, worktrees=(*plan.worktrees, worktree.path)), "plan.worktree")
        cycle = ledger.revise(store, name, "approved", approved=now(), worktree=worktree)
        heartbeat = engine.settings.limits.heartbeat_seconds
        specs = [spec_of(stage, cycle, heartbeat) for stage in AFTER_APPROVAL]
        specs = [replace(spec, sandbox=plan.sandbox or None) for spec in specs]
        if specs[0].name in store.graphs[name].steps:
            for spec in specs:
                _restart(
                    engine,
                    store.step(f"{name}/{spec.name}"),
                    environment,
                    spec=spec,
                    workspace=None,
                )
        else:
            site = creation.Site(plan.repo, plan.checkout, plan.base, cycle.baseline)
            later = PlanSpec(name=name, steps=tuple(specs))
            creation.add(engine, store.plans[name], later, {None: site}, gate.environment)
        handoff = Handoff(summary=f"Approved {revision.digest}.")
        transitions.move(store, store.step(gate.address), StepStatus.DONE, handoff=handoff)


def replace_plan(
    engine: Engine, name: str, data: bytes, commands: Sequence[str], environment: Mapping[str, str]
) -> None:
    store = engine.store
    cycle, steps = ledger.of(store, name), store.graphs[name].steps
    if not steps["define"].status.satisfied:
        raise Refused(
            "wrong_status", f"`{name}` is still being defined, so it has no plan to replace."
        )
    if plan_digest(cycle, data, commands) == cycle.revision.digest:
        return
    with store.transaction():
        _void(
            engine,
            name,
            replace(cycle, revision=Revision(number=cycle.revision.number + 1)),
            environment,
        )
        propose(store, name, data, commands)
        _stop(store, planner := steps["plan"])
        handoff = Handoff(summary="The operator replaced the plan.")
        transitions.move(store, planner, StepStatus.DONE, by_hand=True, handoff=handoff)


def replace_constraints(
    engine: Engine, name: str, constraints: Constraints, environment: Mapping[str, str]
) -> None:
    store, cycle = engine.store, ledger.of(engine.store, name)
    if constraints.digest == cycle.constraints_digest:
        return
    cycle = replace(
        cycle,
        policy_revision=cycle.policy_revision + 1,
        constraints=constraints,
        constraints_revision=(cycle.constraints_revision or 0) + 1,
        definition=None,
        revision=Revision(number=cycle.revision.number + 1),
    )
    with store.transaction():
        _void(engine, name, cycle, environment)
        for stage in BEFORE_APPROVAL:
            _restart(engine, store.graphs[name].steps[stage], environment)


def _void(engine: Engine, name: str, cycle: Lifecycle, environment: Mapping[str, str]) -> None:
    """Begin a new revision. The old one's worktree and artifacts stay as they are."""
    store, steps = engine.store, engine.store.graphs[name].steps
    ledger.keep(store, store.plans[name], cycle, "revised")
    _restart(engine, steps[GATE], environment)
    _show_at_gate(store, name, "")
    for stage in (stage for stage in reversed(AFTER_APPROVAL) if stage in steps):
        _stop(store, steps[stage])
        reason = "Its plan was replaced. It comes back when the new one is approved."
        undone = transitions.UNDONE | {"stale": {}, "reason": reason}
        transitions.move(store, steps[stage], StepStatus.DROPPED, by_hand=True, **undone)


def _restart(engine: Engine, step: Step, environment: Mapping[str, str], **changes: Any) -> None:
    """As if it had never been tried, since its attempts were at another revision."""
    _stop(engine.store, step)
    fresh = {"attempts": (), "log": (), "stale": {}, "opened": None, "by_hand": True}
    retries.retry(engine, step, environment, keep_environment=True, **fresh | changes)


def _stop(store: Store, step: Step) -> None:
    if step.run and (run := store.runs[step.run]).state.live:
        run_transitions.stop(store, run, Cause.FINISHED)
