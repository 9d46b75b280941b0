"""Refreshes a plan: puts each step that is built on older work back in the gater's queue.

What is asked for is stored with the plan, and holds until nothing in it is stale. `start.py` then
merges and checks such a step without its agent.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from .. import environments
from ..engine import Engine
from ..engine.store import Store
from ..model.plans import Plan
from ..model.steps import Step
from . import creation, flow, subplans, transitions


def ask(engine: Engine, plan: Plan, environment: Mapping[str, str]) -> bool:
    """Refresh whatever is or becomes stale in a plan and its sub-plans, until all are whole again.

    Returns False, and asks for nothing, if they are whole now. So call it after reopening a step,
    best in the same transaction. `environment` is for the steps whose own has been forgotten.
    """
    store = engine.store
    if whole(store, plan):
        return False
    with creation.kept_environment(engine, environment) as key, store.transaction():
        store.put_plan(replace(store.plans[plan.name], refreshing=key), "plan.refreshing")
        advance(engine)
    return True


def whole(store: Store, plan: Plan) -> bool:
    """No step, here or in a sub-plan, is built on older work or is being refreshed."""
    family = (each for each in subplans.family(store, plan) if subplans.is_open(store, each))
    return not any(store.graphs[each.name].unsettled for each in family)


def advance(engine: Engine) -> None:
    """The gater does this first, so that it starts nothing on work that is about to change."""
    store = engine.store
    for plan in [plan for plan in store.plans.values() if plan.refreshing]:
        with store.transaction():
            for each in subplans.family(store, plan):
                if not subplans.paused(store, each):
                    # Last steps first, so that none is marked stale again for each before it.
                    for step in reversed(subplans.due_for_refresh(store, each)):
                        _requeue(engine, store.step(step.address), plan.refreshing or "")
            if whole(store, plan):
                store.put_plan(replace(store.plans[plan.name], refreshing=None), "plan.refreshed")


def _requeue(engine: Engine, step: Step, spare_environment: str) -> None:
    kept = environments.recall_if_kept(engine.home, step.environment) is not None
    changes = {"refreshing": True, "fixes": 0, "evidence": (), "kept": None}
    changes |= {"environment": step.environment if kept else spare_environment}
    if replace(step, refreshing=True).unattended:
        changes |= {"passes": flow.own_part(step), "resumes": bool(step.run)}
    else:
        changes |= {"passes": {}, "handoff": None, "resumes": False}
    transitions.requeue(engine.store, step, **changes)


def rearm_gates(store: Store) -> None:
    """An earlier version left a gate ready though stale work lay behind it."""
    for graph in store.graphs.values():
        if graph.unsettled:
            transitions.restand_gates(store, graph)
