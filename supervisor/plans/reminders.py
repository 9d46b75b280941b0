"""Reminds an agent that is idle or silent and has not said done, and then raises an alert."""

import shlex
import time

from msgspec.structs import replace

from ...recovery.journal import now
from ..engine.store import Store
from ..model.deliveries import MARKER
from ..model.runs import Outcome, Run, RunState
from ..model.steps import ASKS, Step, StepStatus
from ..text import listed
from . import messages, subplans

# A script may report its result a moment before it says done.
_GRACE_SECONDS = 2
_LONGEST_PROPOSAL = 2**18


def _is_idle(store: Store, run: Run) -> bool:
    return run.state is RunState.IDLE and not run.turn_open and run.id not in store.awaiting


def has_rested(store: Store, run: Run) -> bool:
    """It has ended its turn a while ago, and nothing is about to begin another."""
    settled = run.settled if _is_idle(store, run) else None
    return bool(settled and (now() - settled).total_seconds() > _GRACE_SECONDS)


def _resting(store: Store, step: Step, run: Run) -> bool:
    at_work = step.phase == "running" and step.spec.kind != "run"
    return at_work and _is_idle(store, run) and not run.waits_for_reset


def awaits_go_ahead(step: Step) -> bool:
    return step.spec.checkin and not step.go_ahead


def _unclaimed(store: Store, goal: Step) -> list[str]:
    """The `text` steps that its sub-plan waits for. They start nobody, and raise no alert."""
    if not goal.sub_plan or subplans.paused(store, store.plans[goal.sub_plan]):
        return []
    ready = store.graphs[goal.sub_plan].having(StepStatus.READY)
    return [each.address for each in ready if each.spec.kind == "text" and not each.refreshing]


def _paused_below(store: Store, goal: Step) -> bool:
    """The pause may be the operator's, which a reminder would invite its agent to undo."""
    if not goal.sub_plan or subplans.paused(store, store.plans[goal.plan]):
        return False
    below = store.plans[goal.sub_plan]
    return below.paused and not (
        store.graphs[below.name].finished or subplans.is_busy(store, below)
    )


def _excused(store: Store, step: Step, run: Run) -> bool:
    """It waits for its sub-plan or subagents, or the operator is talking to it."""
    if step.sub_plan:
        graph = store.graphs[step.sub_plan]
        stuck = graph.count(StepStatus.FAILED, StepStatus.BLOCKED) or _unclaimed(store, step)
        if subplans.is_busy(store, store.plans[step.sub_plan]) or not (graph.finished or stuck):
            return True
    if any(each.turn_open for each in store.owned_by(run.conversation, open_only=True)):
        return True
    prompt = store.turn(run.id, run.turn).prompt if run.turn > max(1, run.resumed_turn) else ""
    return run.outcome is Outcome.ABORTED or bool(prompt and MARKER not in prompt)


def beat(store: Store, step: Step, note: str | None = None) -> None:
    heard = replace(step, heartbeat=now(), heard=time.monotonic(), silent=False)
    store.put_step(heard, "step.heartbeat", note=note)


def falls_silent(step: Step, run: Run) -> bool:
    if step.silent or not (step.spec.heartbeat and run.pane and run.state is RunState.WORKING):
        return False
    since = step.heard if step.heartbeat and step.heartbeat > run.created else run.pane.opened
    return time.monotonic() - max(since, run.went_on) > step.spec.heartbeat


def is_due(store: Store, step: Step, run: Run) -> bool:
    return step.nudges <= 1 and _resting(store, step, run) and has_rested(store, run)


def nudge(store: Store, step: Step, run: Run) -> None:
    if falls_silent(step, run):
        with store.transaction():
            step = store.put_step(replace(step, silent=True), "step.silent")
            messages.tell_coordinator(
                store, step, f"{step.address} has gone silent.", _silence(step)
            )
    if not is_due(store, step, run):
        return
    said = store.results.get(run.id, run.turn)
    if awaits_go_ahead(step):
        if not any(
            each.sender == step.address and each.time > run.created
            for each in store.about(step.address)
        ):
            to = messages.coordinator_of(store.plans[step.plan])
            summary = f"{step.name} waits for the go-ahead."
            proposal = said.head(_LONGEST_PROPOSAL) or "(nothing)"
            messages.post(
                store, step.plan, step.address, to, proposal, about=step.address, summary=summary
            )
    elif not _excused(store, step, run):
        with store.transaction():
            step = store.put_step(replace(step, nudges=step.nudges + 1), "step.idle")
            if step.nudges == 1:
                _remind(store, step)
            else:
                summary = f"{step.address} is idle, and has not said done."
                last = said.tail(4000) or "(nothing)"
                messages.tell_coordinator(store, step, summary, f"Its last words:\n{last}")


def _silence(step: Step) -> str:
    return f"Its agent has sent no heartbeat for {step.spec.heartbeat:g} s."


def _remind(store: Store, step: Step) -> None:
    body = (
        f"Your turn has ended, but the step {step.address} is still open, and later steps wait for "
        "it. Go on with it, or say that it is done, failed or blocked, as your first prompt tells."
    )
    if unclaimed := _unclaimed(store, step):
        body += f" Its sub-plan waits for somebody to claim {listed(unclaimed, 20)}."
    summary = "You have not said that your step is done."
    told = messages.post(
        store, step.plan, messages.HEELER, step.address, body, about=step.address, summary=summary
    )
    messages.mark(store, [told], read=False)


def alert(store: Store, step: Step) -> str | None:
    """Why a working step needs the operator."""
    if step.status is not StepStatus.WORKING:
        return None
    for message in reversed(store.about(step.address)):
        asks = message.sender == step.address and not message.read
        if asks and messages.reaches_operator(store, message.to):
            return f"{ASKS}{message.summary}"
    if step.silent:
        return _silence(step)
    run = store.runs[step.run] if step.run else None
    if not (run and _resting(store, step, run)):
        return None
    if awaits_go_ahead(step):
        alone = messages.reaches_operator(store, messages.coordinator_of(store.plans[step.plan]))
        return "It waits for your go-ahead: send it a message." if alone else None
    if step.sub_plan and _paused_below(store, step):
        resume = shlex.join(["heeler", "plan", "resume", step.sub_plan])
        return f"Its agent is idle, and its sub-plan is paused. To go on: {resume}"
    if step.nudges > 1 and not _excused(store, step, run):
        if run.outcome is Outcome.FAILED:
            cause = " ".join(store.results.get(run.id, run.turn).head(2000).split())
            return f"Its agent's turn failed: {cause[:300]}"
        return "Its agent is idle, and has not said done."
    return None
