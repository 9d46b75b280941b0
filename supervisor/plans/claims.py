"""Claims on steps: taking one, releasing it, and its expiry when its holder has gone."""

from collections.abc import Mapping

from ...recovery.errors import Refused
from ...recovery.journal import now
from ..engine import Engine
from ..engine.store import Store
from ..model.steps import Holder, Step, StepStatus
from ..model.workspaces import Workspace
from ..system import processes
from . import cancellation, gater, retries, subplans, transitions


def obstacle(store: Store, step: Step, working: list[Step]) -> Refused | None:
    """Why it cannot be claimed now."""
    if holder := step.held_by_whom:
        return Refused("taken", f"`{step.address}` is held by {holder}.")
    if step.spec.kind != "text":
        return Refused("not_claimable", f"`{step.address}` is a {step.spec.kind} step, not text.")
    if step.refreshing:
        return Refused("not_ready", f"`{step.address}` was done, and is being refreshed.")
    if step.status is not StepStatus.READY:
        awaited = store.graphs[step.plan].awaited(step)
        names = ", ".join(each.name for each in awaited if not each.status.satisfied)
        why = f": it needs {names}" if names else ""
        return Refused("not_ready", f"`{step.address}` is {step.status}{why}.")
    if subplans.paused(store, store.plans[step.plan]):
        return Refused("paused", f"The plan `{step.plan}` is paused.")
    if overlap := gater.in_the_way(store, step, working):
        return Refused("overlap", f"`{step.address}` cannot be claimed: {overlap}")
    return None


def claim(store: Store, step: Step, holder: Holder, workspace: Workspace) -> Step:
    """Nothing is awaited between the check and the record, so one claim wins."""
    if refusal := obstacle(store, step, gater.working(store)):
        raise refusal
    changes = {"holder": holder, "workspace": workspace, "opened": step.opened or now()}
    return transitions.move(store, step, StepStatus.WORKING, phase="preparing", **changes)


def release(
    engine: Engine, step: Step, environment: Mapping[str, str], note: str, *, by_holder: bool
) -> None:
    """Make a step ready again. A holder who does not give it up themselves is told."""
    with engine.store.transaction():
        if not by_holder:
            cancellation.dismiss(engine.store, step, f"{step.address} was released.")
        retries.retry(engine, step, environment, keep_environment=True, reason=note or None)


def holder_has_gone(store: Store, step: Step) -> bool:
    if not (holder := step.holder):
        return False
    if holder.lease:
        return not processes.alive(holder.lease)
    return bool(holder.parent and holder.parent not in store.held_parents)


def expire(store: Store, step: Step) -> None:
    transitions.requeue(store, step, reason="Its holder has gone.")
