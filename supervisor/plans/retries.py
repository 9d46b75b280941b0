"""Starts a step again: by a retry, or by handing a failed check back to its agent."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from ...recovery.artifacts import fenced
from .. import environments, text
from ..engine import Engine
from ..engine.store import Store
from ..model.steps import Attempt, Evidence, Step
from . import creation, messages, transitions
from .subplans import check_open

_OUTPUT_SHOWN = 8000


def retry(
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
    # A refresh that got stuck goes on, and still needs no agent.
    goes_on = step.unattended and not (resumes or changes.get("by_hand"))
    changes |= (
        {"evidence": ()}
        if goes_on
        else transitions.UNDONE | {"resumes": resumes, "fixes": 0, "rejections": 0}
    )
    if step.refreshing and step.spec.kind == "run" and not (resumes or changes.get("by_hand")):
        changes |= {"refreshing": True}  # It may still find that it has nothing new to commit.
    if not (resumes or goes_on):
        attempts = with_attempt(step, step.reason or f"It was {step.status}.")
        changes = {"attempts": attempts, "go_ahead": False} | changes
    if keep_environment and environments.recall_if_kept(engine.home, step.environment) is not None:
        return transitions.requeue(store, step, **changes)
    with creation.kept_environment(engine, environment) as key:
        return transitions.requeue(store, step, environment=key, **changes)


def needs_reopening(step: Step) -> bool:
    """No agent is at work on it or due to start, so none would read a message."""
    return step.status.satisfied or step.status.mendable or step.unattended


def reopen(engine: Engine, step: Step, environment: Mapping[str, str]) -> None:
    resumes = {"resumes": bool(step.run), "go_ahead": bool(step.run)}
    retry(engine, step, environment, keep_environment=True, **resumes)


def with_attempt(step: Step, reason: str) -> tuple[Attempt, ...]:
    if not step.run or any(attempt.run == step.run for attempt in step.attempts):
        return step.attempts
    return (*step.attempts, Attempt(run=step.run, reason=reason, evidence=step.evidence))


def hand_back(store: Store, step: Step, reason: str, failure: Evidence) -> None:
    """An agent that is still there is told. Any other is started again, and so is a script."""
    run = store.runs[step.run] if step.run else None
    listening = bool(run and run.state.live and run.takes_messages)
    phase = "claimed" if step.holder else "running" if listening else "preparing"
    step = transitions.logged(store, step, messages.HEELER, f"{reason} It goes back to be mended.")
    if step.unattended:
        # Nobody has failed at it yet, so this uses up no retry.
        fixes, why = step.fixes, "It passed until the newer work that it builds on was merged in."
    elif failure in step.verdicts:
        fixes, why = step.fixes, f"That was round {step.rejections} of {step.spec.rounds}."
    else:
        fixes, why = step.fixes + 1, f"This is retry {step.fixes + 1} of {step.spec.retries}."
    changes = transitions.UNDONE | {"fixes": fixes, "nudges": 0, "resumes": not listening}
    if step.spec.kind == "run":
        changes |= {"attempts": with_attempt(step, reason), "resumes": False}
    if step.spec.kind == "text" and not step.holder:
        transitions.requeue(store, step, reason=f"After a refresh, {reason}", **changes)
    else:
        store.put_step(replace(step, phase=phase, **changes), "step.handed_back", reason=reason)
    output = fenced(
        failure.output if failure in step.verdicts else text.tail(failure.output, _OUTPUT_SHOWN)
    )
    body = f"{reason} Mend that, commit, and say again that the step is done. {why}\n\n{output}"
    messages.post(
        store, step.plan, messages.HEELER, step.address, body, about=step.address, summary=reason
    )
