"""Chooses the steps that are soon to start, whose files are checked out while they wait."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from ...recovery import space
from ..engine import Engine
from ..model.graph import Graph
from ..model.hosts import LOCAL
from ..model.steps import Step, StepStatus
from ..workspaces import prepared
from . import hosting, places, subplans

_MOST_LOOKED_AT = 100
"""In each plan, since this is done after every change."""


def look_ahead(engine: Engine) -> None:
    store, most = engine.store, engine.settings.limits.prepared_worktrees
    orders: dict[str, prepared.Order] = {}
    # Those that have one come first, so that no checkout is thrown away for a newcomer's.
    served = filter(None, map(store.find_step, prepared.steps()))
    kept = (step for step in served if step.phase == "preparing" or _is_next(engine, step))
    for step in chain(kept, _coming(engine)) if most and not engine.shutting_down else ():
        if step.address not in orders and (order := _order(engine, step)):
            orders[step.address] = order
        if len(orders) == most:
            break
    if orders and space.shortage(engine.home.state, engine.home.workspaces):
        orders = {}
    prepared.keep_only(engine, orders)


def _coming(engine: Engine) -> Iterator[Step]:
    for graph in engine.store.graphs.values():
        if not graph.count(StepStatus.WORKING):
            continue
        begun = (step for step in graph.having(StepStatus.WORKING) if step.phase != "preparing")
        names = chain(graph.startable, (name for s in begun for name in graph.dependents(s.name)))
        for step in (graph.steps[name] for name in islice(names, _MOST_LOOKED_AT)):
            checkout = step.spec.project or engine.store.plans[step.plan].checkout
            if (
                _needs_one(engine, step)
                and prepared.pays_off(checkout, step.base)
                and _is_next(engine, step)
            ):
                yield step


def _needs_one(engine: Engine, step: Step) -> bool:
    here = not step.host and hosting.wanted(engine.settings, step.spec) == LOCAL
    return here and step.spec.workspace == "worktree" and step.spec.started_by_gater


def _is_next(engine: Engine, step: Step) -> bool:
    """It waits only for its turn, or for steps that are at work."""
    plan, graph = engine.store.plans[step.plan], engine.store.graphs[step.plan]
    if subplans.paused(engine.store, plan):
        return False
    if step.status is not StepStatus.WAITING:
        return step.name in graph.startable
    return all(_on_its_way(graph, graph.steps[name]) for name in step.spec.needs)


def _on_its_way(graph: Graph, step: Step) -> bool:
    at_work = step.status is StepStatus.WORKING or step.name in graph.startable
    return at_work or step.status.satisfied


def _order(engine: Engine, step: Step) -> prepared.Order | None:
    plan, graph = engine.store.plans[step.plan], engine.store.graphs[step.plan]
    if not (_needs_one(engine, step) and step.base):
        return None
    workspace = step.workspace or places.workspace_for(engine, plan, step)
    if step.phase != "preparing" and Path(workspace.path).exists():
        return None
    blockers = (each for each in graph.blockers(step) if each.repo == step.repo)
    starts = (each.workspace.start for each in blockers if each.workspace and each.workspace.branch)
    commit = step.commit or next(filter(None, starts), step.base)
    checkout = Path(workspace.checkout or step.repo)
    return prepared.Order(step.repo, workspace.path, checkout, commit, step.environment)
