"""Changes a step's status: checked, journalled, and carried through to its dependents."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ...recovery.journal import now
from ..store import Store
from .records import Step
from .states import STEP_MOVES, StepStatus

_UNSTARTED = (StepStatus.WAITING, StepStatus.HELD)


def standing(blockers: Sequence[Step]) -> tuple[StepStatus, str | None]:
    """The status of an unstarted step with these blockers, and the failed step that holds it."""
    for blocker in blockers:
        if blocker.status is StepStatus.FAILED:
            return StepStatus.HELD, blocker.name
        if blocker.status is StepStatus.HELD:
            return StepStatus.HELD, blocker.held_by
    free = all(blocker.status.satisfied for blocker in blockers)
    return StepStatus.READY if free else StepStatus.WAITING, None


def move(store: Store, step: Step, status: StepStatus, **changes: Any) -> Step:
    graph = store.graphs[step.plan]
    with store.transaction():
        moved = _put(store, step, status, **changes)
        matters = status.satisfied or StepStatus.FAILED in (status, step.status)
        affected = list(reversed(graph.dependents(step.name))) if matters else []
        while affected:
            dependent = graph.steps[affected.pop()]
            if dependent.status not in _UNSTARTED:
                continue
            due, held_by = standing(graph.blockers(dependent))
            if (due, held_by) != (dependent.status, dependent.held_by):
                _put(store, dependent, due, held_by=held_by)
                if StepStatus.HELD in (due, dependent.status):
                    affected += graph.dependents(dependent.name)
    return moved


def _put(store: Store, step: Step, status: StepStatus, **changes: Any) -> Step:
    if status is not step.status and status not in STEP_MOVES[step.status]:
        raise ValueError(f"step {step.address} cannot go from {step.status} to {status}")
    over = status.satisfied or status is StepStatus.FAILED
    reset = {"phase": None, "reason": None, "block_kind": None, "closed": now() if over else None}
    step = replace(step, status=status, **reset | changes)
    detail = {"reason": step.reason, "held_by": step.held_by, "commit": step.commit}
    return store.put_step(step, f"step.{status}", **detail)
