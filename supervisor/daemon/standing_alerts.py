"""Finds the alerts that follow from how a run, a step or a plan stands now."""

from datetime import datetime

from msgspec.structs import replace

from ..alerts import causes
from ..engine import Engine, budgets
from ..engine.budgets import Standing
from ..engine.store import Store
from ..model.alerts import Alert
from ..model.plans import Plan
from ..model.runs import Run, RunState
from ..model.spending import Payer
from ..model.steps import Step, StepStatus
from ..plans import flow
from ..spending import warnings
from .plan_views import plan_view, step_view
from .run_views import run_view


def of_run(engine: Engine, run: Run, at: datetime) -> list[Alert]:
    store = engine.store
    busy = run.state in (RunState.STARTING, RunState.WORKING)
    mail = store.awaiting or run.pull_requests
    if (busy and not mail) or is_superseded(store, run):
        return []
    found = causes.of_run(run_view(engine, run), at, run.dialogs, run.origin)
    return _under(budgets.holding_run(store, run), found) if run.halt else found


def of_step(store: Store, step: Step, at: datetime) -> list[Alert]:
    open_gate = step.spec.kind == "gate" and step.status.unstarted
    if not (open_gate or step.status.mendable or step.status is StepStatus.WORKING):
        return []
    return _found_in(store, step, at)


def of_queue(store: Store, plan: str, at: datetime) -> list[Alert]:
    """One ready step speaks for all that its budget holds, unless a blocked one does."""
    graph, first = store.graphs[plan], dict[Payer, Step]()
    for step in (*graph.having(StepStatus.BLOCKED), *graph.having(StepStatus.READY)):
        if step.over_budget and (spent := budgets.holding_step(store, step)):
            first.setdefault(spent.payer, step)
    ready = (step for step in first.values() if step.status is StepStatus.READY)
    return [each for step in ready for each in _found_in(store, step, at)]


def of_plan(store: Store, plan: Plan, at: datetime) -> list[Alert]:
    graph = store.graphs[plan.name]
    if not (graph.finished or plan.pull_requests):
        return []
    went_on = graph.finished and _went_on(store, plan)
    return causes.of_plan(plan_view(store, plan, ()), len(graph.steps), at, went_on=went_on)


def is_superseded(store: Store, run: Run) -> bool:
    """Or about to be: what a run has left is no residue while its step goes on."""
    if not (step := store.step_of(run)):
        return bool(run.successor)
    goes_on = step.status.unstarted or step.status is StepStatus.WORKING or step.over_budget
    replaced = run.successor or step.run != run.id or step.spec.kind == "text"
    return bool(replaced or (run.state.at_rest and goes_on))


def _found_in(store: Store, step: Step, at: datetime) -> list[Alert]:
    found = causes.of_step(step_view(store, step, frozenset()), at)
    return _under(budgets.holding_step(store, step), found) if step.over_budget else found


def _under(spent: Standing | None, alerts: list[Alert]) -> list[Alert]:
    budget = spent and warnings.cause_of(spent, spent=True)
    return [replace(each, budget=budget) if each.kind == "budget" else each for each in alerts]


def _went_on(store: Store, plan: Plan) -> bool:
    """It has finished more work since it last landed, which Heeler will not land by itself."""
    if not plan.landings or plan.mends or any(each.following for each in plan.pull_requests):
        return False
    graph, landed = store.graphs[plan.name], max(each.time for each in plan.landings)
    if not any(step.closed and step.closed > landed for step in graph.steps.values()):
        return False
    sent = {commit for each in plan.landings for commit in each.work}
    return any({*commits} - sent for commits in flow.finished_work(graph).values())
