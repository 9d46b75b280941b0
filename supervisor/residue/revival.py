"""Continues an ended run's conversation, in the same workspace, as a new run."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from msgspec.structs import replace

from ...recovery.errors import Refused
from .. import environments
from ..agents import catalog
from ..engine import Engine
from ..model.runs import Cause, Outcome, Run
from ..model.steps import StepStatus
from ..plans import creation, transitions
from ..runs import adoption, affording, hosts
from ..runs import transitions as run_transitions
from . import advice

_GO_ON = (
    "Your terminal was closed before you had finished, and has been opened again. What you had "
    "done is still in your folder, but a command may have been cut short. Look at how things "
    "stand, and finish this, without doing twice what is done:"
)


def due(engine: Engine) -> list[Run]:
    """What `revive --all` takes. Parents come first, so that no subagent wakes as an orphan."""
    store = engine.store
    blocked = (step for graph in store.graphs.values() for step in graph.having(StepStatus.BLOCKED))
    runs = store.open_runs | {step.run: store.runs[step.run] for step in blocked if step.run}
    wanted = [run for run in runs.values() if advice.interrupted(engine, run)]
    agents = {run.id: run for run in wanted if not advice.is_script(engine, run)}
    # A parent that was idle, waiting for them, had no work to break off and so was closed.
    latest = {run.conversation: run for run in store.runs.values() if run.access == "lead"}
    parents = [latest[run.owner] for run in agents.values() if run.owner in latest]
    agents |= {run.id: run for run in parents if run.cause is Cause.SHUTDOWN}
    return sorted(agents.values(), key=lambda run: (not run.is_parent, run.created))


def check(engine: Engine, run: Run, environment: Mapping[str, str]) -> catalog.Choice:
    if why := advice.against_reviving(engine, run):
        raise Refused("cannot_revive", f"{run.id} cannot be revived: {why}.")
    if run.adopted:
        adoption.check_revivable(engine, run, environment)
    machine = hosts.machine(engine, run.workspace.host, environment)
    choice = catalog.choose(engine.settings, machine, run.profile, run.agent, run.model)
    if not run.opening:
        affording.check(engine, engine.store.ledger.payers_of_run(run), choice)
    if (step := engine.store.step_of(run)) and step.stand_in:
        return choice._replace(profile=replace(choice.profile, access=run.access))
    return choice


def revive(engine: Engine, run: Run, environment: Mapping[str, str], task: str = "") -> Run:
    """Without a new `task`, it goes on with what it had in hand."""
    store = engine.store
    choice = check(engine, run, environment)
    step, run_id = store.step_of(run), run_transitions.new_id(store.runs)
    if not step:
        environments.keep(engine.home, run_id, environment)
    keeping = creation.kept_environment(engine, environment) if step else nullcontext(run_id)
    with keeping as key, store.transaction():
        revived = run_transitions.create(
            store,
            run_id,
            name=run.name,
            choice=choice,
            owner=run.owner,
            repo=run.repo,
            workspace=run.workspace,
            environment=key,
            task=task or _task(engine, run),
            step=step,
            continues=run,
        )
        run_transitions.stop(store, store.runs[run.id], Cause.FINISHED)
        if step:
            going_on: dict[str, Any] = {"phase": "running", "run": run_id, "environment": key}
            going_on |= {"evidence": (), "nudges": 0, "refreshing": False}
            transitions.move(store, step, StepStatus.WORKING, **going_on)
    return revived


def _task(engine: Engine, run: Run) -> str:
    """The prompt that it had in hand. An agent that was waiting goes on waiting."""
    script = advice.is_script(engine, run)
    if not run.turn or not (run.step or script or run.outcome in (None, Outcome.ABORTED)):
        return ""
    # A step's instructions are in its first prompt.
    prompt = engine.store.turn(run.id, 1 if run.step else run.turn).prompt
    return prompt if script or prompt.startswith(_GO_ON) else f"{_GO_ON}\n\n{prompt}"
