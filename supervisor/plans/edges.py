"""Adds and drops edges, so that there is never a cycle and no agent gets round a gate."""

import shlex
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from ...recovery.errors import Refused
from ..engine.store import Store
from ..model.graph import Graph, reach
from ..model.steps import Step, StepStatus
from . import transitions


def check_editable(step: Step, verb: str) -> None:
    if not (step.status.unstarted or step.status.mendable):
        working = step.status is StepStatus.WORKING
        stop = f" Stop it first: heeler step stop {shlex.quote(step.address)}" if working else ""
        raise Refused(
            "wrong_status",
            f"`{step.address}` is {step.status}, so it cannot be {verb}.",
            f"Only a step that has not started, or is failed or blocked, can be changed.{stop}",
        )


def through_dropped(graph: Graph, needs: Iterable[str]) -> tuple[str, ...]:
    """These blockers, and those of any that are dropped, so that order survives."""
    found = list(needs)
    for name in found:
        if (blocker := graph.steps[name]).status is StepStatus.DROPPED:
            found += [each for each in blocker.spec.needs if each not in found]
    return tuple(dict.fromkeys(found))


def hand_on(store: Store, step: Step) -> None:
    """Give a step's blockers to its dependents, before it stops standing between them."""
    graph = store.graphs[step.plan]
    for dependent in (graph.steps[name] for name in graph.dependents(step.name)):
        needs = tuple(dict.fromkeys((*dependent.spec.needs, *step.spec.needs)))
        rewire(store, dependent, needs, "step.linked", through=step.name)


def link(store: Store, step: Step, blocker: Step) -> Step:
    graph = store.graphs[step.plan]
    if blocker.name in step.spec.needs:
        return step
    check_editable(step, "linked")
    if (join := blocker.spec.candidate_of) not in (None, step.name):
        raise Refused(
            "candidate", f"`{blocker.name}` may not be kept.", f"Wait for `{join}` instead."
        )
    needs = through_dropped(graph, (*step.spec.needs, blocker.name))
    later = {name: graph.steps[name].spec.needs for name in reach(step.name, graph.dependents)}
    try:
        TopologicalSorter(later | {step.name: needs}).prepare()
    except CycleError as error:
        walk = " -> ".join(reversed(error.args[1]))
        raise Refused("cycle", f"That would make a cycle, each needing the next: {walk}.") from None
    return rewire(store, step, needs, "step.linked", blocker=blocker.name)


def unlink(store: Store, step: Step, blocker: Step, *, by_agent: bool) -> Step:
    if blocker.name not in step.spec.needs:
        return step
    check_editable(step, "unlinked")
    if by_agent and (gate := _bypassed(store.graphs[step.plan], step, blocker)):
        raise round_a_gate(gate)
    if blocker.spec.candidate_of == step.name:
        raise Refused(
            "candidate",
            f"`{blocker.name}` is one of the candidates of `{step.name}`.",
            f"Pick another, or drop it: heeler step cancel {shlex.quote(blocker.address)}",
        )
    needs = tuple(name for name in step.spec.needs if name != blocker.name)
    return rewire(store, step, needs, "step.unlinked", blocker=blocker.name)


def round_a_gate(gate: Step) -> Refused:
    return Refused(
        "gate",
        f"That would get round the gate `{gate.address}`, and this comes from an agent.",
        "Ask the operator to do it.",
    )


def _bypassed(graph: Graph, step: Step, blocker: Step) -> Step | None:
    """A gate that, without this edge, would cover less work or hold back fewer steps."""

    def needs(name: str) -> list[str]:
        had = graph.steps[name].spec.needs if graph.binds(name) else ()
        return [each for each in had if (name, each) != (step.name, blocker.name)]

    for name in filter(graph.binds, {blocker.name, *graph.before(blocker.name)}):
        if graph.steps[name].spec.kind == "gate" and name not in reach(step.name, needs):
            return graph.steps[name]
    for name in filter(graph.binds, {step.name, *graph.after(step.name)}):
        is_gate = graph.steps[name].spec.kind == "gate"
        if is_gate and any(map(graph.binds, graph.before(name) - reach(name, needs))):
            return graph.steps[name]
    return None


def rewire(store: Store, step: Step, needs: tuple[str, ...], event: str, **detail: str) -> Step:
    if needs == step.spec.needs:
        return step
    with store.transaction():
        step = store.put_step(replace(step, spec=replace(step.spec, needs=needs)), event, **detail)
        standing = transitions.standing(store.graphs[step.plan], step)
        if step.status.unstarted and standing != (step.status, step.held_by):
            return transitions.requeue(store, step)
    return step
