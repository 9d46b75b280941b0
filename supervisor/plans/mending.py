"""Tries steps again, takes them from their holders, and drops them."""

import shlex
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from ...recovery.errors import Refused
from .. import environments
from ..engine import Engine
from ..runs import moves as run_moves
from ..runs.records import Cause
from ..runs.states import RunState
from ..store import Store
from . import creation, edges, messages, moves, teams
from .records import Attempt, Plan, Step
from .states import StepStatus


def check_open(store: Store, plan: Plan) -> None:
    """Nothing may be set going in a plan whose work nobody will take."""
    if plan.abandoned:
        raise Refused("abandoned", f"The plan `{plan.name}` is abandoned.")
    if plan.goal and (goal := store.step(plan.goal)).status.satisfied:
        raise Refused(
            "goal_ended",
            f"`{plan.name}` is the sub-plan of `{goal.address}`, which is {goal.status}.",
            f"Reopen that first: heeler message send {shlex.quote(goal.address)} TEXT",
        )


def again(
    engine: Engine,
    step: Step,
    environment: Mapping[str, str],
    *,
    keep_environment: bool,
    resumes: bool = False,
    **changes: Any,
) -> Step:
    """Put a step back in the queue, with the same branch and worktree.

    With `resumes` it continues its conversation. Otherwise a fresh one is told of the last.
    """
    store = engine.store
    check_open(store, store.plans[step.plan])
    changes |= moves.UNDONE | {"resumes": resumes, "fixes": 0}
    if not resumes:
        attempts = with_attempt(step, step.reason or f"It was {step.status}.")
        changes = {"attempts": attempts, "go_ahead": False} | changes
    if keep_environment and environments.recall_if_kept(engine.home, step.environment) is not None:
        return moves.requeue(store, step, **changes)
    with creation.kept_environment(engine, environment) as key:
        return moves.requeue(store, step, environment=key, **changes)


def with_attempt(step: Step, reason: str) -> tuple[Attempt, ...]:
    if not step.run or any(attempt.run == step.run for attempt in step.attempts):
        return step.attempts
    return (*step.attempts, Attempt(run=step.run, reason=reason, evidence=step.evidence))


def dismiss(store: Store, step: Step, news: str) -> None:
    """Before a step is taken from its holder: tell them, and end a run that would not hear it."""
    messages.tell_holder(store, step, news)
    run = store.runs[step.run] if step.run else None
    if run and run.state is not RunState.CLOSED and not (run.state.live and run.takes_messages):
        run_moves.stop(store, run, Cause.FINISHED)


def drop(store: Store, step: Step, reason: str) -> Step:
    with store.transaction():
        dismiss(store, step, f"{step.address} was dropped.")
        if step.sub_plan:
            abandon(store, store.plans[step.sub_plan])
        edges.hand_on(store, step)
        changes = moves.UNDONE | {"reason": reason, "stale": {}}
        return moves.move(
            store, store.step(step.address), StepStatus.DROPPED, by_hand=True, **changes
        )


def abandon(store: Store, plan: Plan) -> None:
    """Last steps first, so that dropping one frees no other."""
    with store.transaction():
        for each in reversed(teams.family(store, plan)):
            if not each.abandoned:
                store.put_plan(replace(each, abandoned=True), "plan.abandoned")
            for step in reversed(store.graphs[each.name].ordered()):
                if step.holder:
                    messages.tell_holder(store, step, f"The plan {each.name} was abandoned.")
                if not step.status.satisfied:
                    moves.move(store, step, StepStatus.DROPPED, reason="Its plan was abandoned.")
                if step.run and not (run := store.runs[step.run]).state.at_rest:
                    run_moves.stop(store, run, Cause.FINISHED)
