"""Starts each step whose blockers are satisfied, as far as limits and file scopes leave room."""

from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from ...recovery.errors import BadInput, HeelerError
from ...recovery.journal import now
from ...recovery.space import LowSpace
from ..engine import Engine
from ..engine.store import Store
from ..model.steps import FIRST, Step, StepStatus, are_rivals
from ..runs import hosts
from ..workspaces import preparation
from . import (
    budgets,
    candidates,
    fallbacks,
    hosting,
    refresh,
    scopes,
    subplans,
    transitions,
    usage_limits,
)
from .places import assign


def working(store: Store) -> list[Step]:
    return [step for graph in store.graphs.values() for step in graph.having(StepStatus.WORKING)]


def taken_places(store: Store) -> int:
    """The live runs on this machine, and the steps that are about to have one here."""
    preparing = (step for step in working(store) if step.phase == "preparing")
    return store.live_runs() + sum(not (step.holder or step.host) for step in preparing)


def in_the_way(store: Store, step: Step, others: Iterable[Step]) -> str | None:
    """Which of these working steps may touch a file that this one may."""
    if not step.spec.touches:
        return None
    own = {
        step.address,
        *(goal.address for goal in subplans.goals_above(store, store.plans[step.plan])),
    }
    for other in (each for each in others if each.repo == step.repo and each.address not in own):
        patterns = scopes.overlap(step.spec.touches, other.spec.touches)
        if patterns and not are_rivals(*(subplans.candidacies(store, s) for s in (step, other))):
            holder = f", which {other.held_by_whom} holds" if other.held_by_whom else ""
            return f"`{patterns[0]}` overlaps `{patterns[1]}` of {other.address}{holder}."
    return None


def waits_for_room(low: LowSpace) -> str:
    return f"It waits for room. {low.in_full}"


def _lacks_worktree(step: Step) -> bool:
    made = step.workspace and Path(step.workspace.path, ".git").exists()
    return step.spec.workspace == "worktree" and step.spec.kind != "gate" and not made


def _hold(store: Store, step: Step, reason: str) -> None:
    if step.reason != reason:
        store.put_step(replace(step, reason=reason), "step.waits", reason=reason)


def _keep_the_first(store: Store) -> None:
    """That needs no room, and must not queue behind the very candidates that it ends."""
    for name, graph in store.graphs.items():
        ready = [gate for gate in graph.gates if gate in graph.startable] if graph.startable else []
        for gate in ready:
            if graph.steps[gate].spec.pick == FIRST and not subplans.paused(
                store, store.plans[name]
            ):
                candidates.begin(store, graph.steps[gate])


def _let_in(engine: Engine, step: Step, host: str | None) -> Step:
    """A new folder of Heeler's is named in the same write, which saves the step one of its own."""
    with engine.store.transaction():
        opened = step.opened or now()
        step = transitions.move(
            engine.store, step, StepStatus.WORKING, phase="preparing", opened=opened
        )
        plain = step.spec.started_by_gater and step.spec.workspace != "dir"
        is_new = step.displaced or not (step.workspace or step.refreshing)
        return assign(engine, step, host) if plain and is_new else step


def open_gates(engine: Engine) -> None:
    store = engine.store
    refresh.advance(engine)
    _keep_the_first(store)
    eager = [store.plans[name] for name, graph in store.graphs.items() if graph.startable]
    engine.awaits_room = False
    if engine.shutting_down or not eager:
        return
    shortage = cache(partial(preparation.shortage, engine.home))
    limits, rooms = fallbacks.Obstacles(engine), hosting.Rooms(engine)
    places = engine.settings.limits.live_runs - taken_places(store)
    scoped = [step for step in working(store) if step.spec.touches]
    for plan in (plan for plan in eager if not subplans.paused(store, plan)):
        graph = store.graphs[plan.name]
        at_work = graph.having(StepStatus.WORKING)
        running = sum(usage_limits.takes_a_place(store, step) for step in at_work)
        room, held = plan.parallel - running, 0
        for step in (graph.steps[name] for name in list(graph.startable if room > 0 else ())):
            if places <= 0 and not engine.settings.hosts:
                break
            if isinstance(host := rooms.host_for(step), BadInput):
                reason = f"It could not start: {host.in_full}"
                transitions.move(store, step, StepStatus.FAILED, reason=reason)
                continue
            if isinstance(host, HeelerError):
                # As with any other queue, waiting for a place needs no reason.
                plain = isinstance(host, hosts.Full) and not step.reason
                if not plain and (held := held + 1) <= plan.parallel:
                    _hold(store, step, f"It waits for a host. {host.in_full}")
                continue
            if (places <= 0 and not host) or budgets.holds_back(store, step):
                continue
            if obstacle := in_the_way(store, step, scoped):
                _hold(store, step, f"It waits, because {obstacle}")
                continue
            if limit := limits.of(step, host):
                if (held := held + 1) <= plan.parallel:
                    _hold(store, step, limit)
                continue
            if not host and (low := shortage(step.repo)) and _lacks_worktree(step):
                engine.awaits_room = True
                # Saying so of every step of a large plan would use up the room that is left.
                if (held := held + 1) <= plan.parallel:
                    _hold(store, step, waits_for_room(low))
                continue
            if host:
                rooms.take(host)
            scoped.append(_let_in(engine, step, host))
            places, room = places - (not host), room - 1
            if not room:
                break
