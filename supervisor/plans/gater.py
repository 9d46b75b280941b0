"""Starts each step whose blockers are satisfied, as far as the limits leave room."""

from itertools import islice

from ...recovery.journal import now
from ..engine import Engine
from ..store import Store
from . import moves
from .states import StepStatus


def taken_places(store: Store) -> int:
    """Live runs, and the steps that are about to have one."""
    working = (step for graph in store.graphs.values() for step in graph.having(StepStatus.WORKING))
    return store.live_runs() + sum(step.phase == "preparing" for step in working)


def open_gates(engine: Engine) -> None:
    store = engine.store
    eager = [name for name, graph in store.graphs.items() if graph.startable]
    if engine.shutting_down or not eager:
        return
    places = engine.settings.limits.live_runs - taken_places(store)
    for plan in eager:
        graph = store.graphs[plan]
        room = min(places, store.plans[plan].parallel - graph.count(StepStatus.WORKING))
        for name in list(islice(graph.startable, max(room, 0))):
            step = graph.steps[name]
            opened = step.opened or now()
            moves.move(store, step, StepStatus.WORKING, phase="preparing", opened=opened)
            places -= 1
