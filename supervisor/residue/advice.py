"""The one safe next action for a run that the journal knows."""

import shlex
from pathlib import Path
from typing import NamedTuple

from ...recovery.residue import Action
from ..agents import catalog
from ..agents.adapter import conversation_folder
from ..engine import Engine, budgets
from ..model.runs import Cause, Run, RunState
from ..model.steps import Step, StepStatus
from ..plans import flow, transitions


class Advice(NamedTuple):
    action: Action | None = None
    command: str | None = None


def is_script(engine: Engine, run: Run) -> bool:
    """It has no conversation, so reviving it would do its work again."""
    agent = catalog.agents(engine.settings).get(run.agent)
    return bool(agent and not agent.reads_prose)


def interrupted(engine: Engine, run: Run) -> bool:
    """Its work was broken off by neither its agent nor its owner."""
    if run.successor or run.discarded or run.reviews or run.guest:
        return False
    if step := engine.store.step_of(run):
        return step.run == run.id and step.interrupted
    shut_down = run.cause is Cause.SHUTDOWN and any(k.kind == "conversation" for k in run.retained)
    return run.state is RunState.LOST or shut_down


def against_reviving(engine: Engine, run: Run) -> str | None:
    step = engine.store.step_of(run)
    obstacles = {
        f"it is {run.state}": not run.state.at_rest,
        f"{run.successor} has revived it already": run.successor,
        "it is a reviewer, which its step starts when it needs one": run.reviews,
        "it is another machine's, which can revive it": run.guest,
        "its host was given up": run.workspace.given_up
        or (run.remote and step and step.host != run.workspace.host),
        "its conversation was discarded": run.discarded,
        "its conversation was cleaned away": _cleaned_away(engine, run),
        "some of its processes could not be ended": not run.ended,
        "its step has a later run": step and step.run != run.id,
        f"its step is {step and step.status}": step and not step.status.mendable,
        "its step's blockers have changed, so retry that": step and _rewired(engine, step),
    }
    return next((why for why, holds in obstacles.items() if holds), None)


def _rewired(engine: Engine, step: Step) -> bool:
    graph = engine.store.graphs[step.plan]
    free = transitions.standing(graph, step)[0] is StepStatus.READY
    return not step.stale and (not free or flow.inflow(graph, step) != step.received)


def _cleaned_away(engine: Engine, run: Run) -> bool:
    """Heeler's own folder held its conversation, until clean-up or `gc` removed that."""
    folder = conversation_folder(engine.home, run)
    held = run.transcript and Path(run.transcript).is_relative_to(folder)
    return bool(held) and not folder.exists()


def for_run(engine: Engine, run: Run) -> Advice:
    halted = run.halt and not run.successor and run.state is not RunState.CLOSED
    if halted and (spent := budgets.holding_run(engine.store, run)):
        return Advice(None, spent.next)
    if run.state.at_rest and interrupted(engine, run) and not is_script(engine, run):
        return Advice("revive", f"heeler revive {run.id}")
    if run.state not in (RunState.LOST, RunState.RETAINED):
        return Advice()
    step = engine.store.step_of(run)
    mendable = step and step.run == run.id and step.status.mendable
    if step and mendable and run.cause is not Cause.ASKED:
        return Advice("retry", f"heeler step retry {shlex.quote(step.address)}")
    if [kept.kind for kept in run.retained] == ["conversation"] and not run.discarded:
        return Advice("discard", run.next)
    return Advice("recover", run.next or f"heeler recover {run.id}")


def instead_of_a_message(engine: Engine, run: Run) -> str:
    if run.successor:
        return f"It goes on as {run.successor}."
    if is_script(engine, run) or against_reviving(engine, run):
        return "Start a new run."
    return f"The operator can continue its conversation with `heeler revive {run.id}`."
