"""Finds the work that a gate covers and has not approved."""

from collections.abc import Iterator

from ...recovery.errors import Refused
from ..engine.store import Store
from ..model.graph import Graph, reach
from ..model.steps import Step, StepStatus
from ..plans import flow
from ..text import listed


def not_approved(gates: list[str]) -> Refused:
    return Refused(
        "gate",
        f"An agent cannot land this while {listed(gates)} is not approved.",
        "Ask the operator to approve it, or to land the work.",
    )


def unapproved(graph: Graph) -> Iterator[Step]:
    gates = (s for s in graph.ordered() if s.spec.kind == "gate" and not flow.has_work(s))
    return (gate for gate in gates if not _went_with_its_mend(graph, gate))


def _went_with_its_mend(graph: Graph, gate: Step) -> bool:
    mend = next(iter(graph.blockers(gate)), None)
    return bool(mend and mend.mend and not (graph.binds(mend.name) or graph.binds(gate.name)))


def withheld(graph: Graph) -> set[str]:
    """The steps before a gate that is open or rejected, and those that hold their commits."""
    gates = (gate for gate in unapproved(graph) if gate.status is not StepStatus.DROPPED)
    covered = {name for gate in gates for name in graph.before(gate.name)}
    held = {name for name in covered if graph.steps[name].has_commits}
    for step in graph.ordered():
        if not held.isdisjoint(step.spec.needs):
            held.add(step.name)
    return held


def gates_over(store: Store, commits: set[str]) -> list[str]:
    """The gates without approval, in any plan, that cover one of these commits.

    Work gets past its own plan's edges when a run or another plan starts from its branch.
    """
    return [
        gate.address
        for graph in store.graphs.values()
        for gate in unapproved(graph)
        if not commits.isdisjoint(_covered(graph, gate))
    ]


def _covered(graph: Graph, gate: Step) -> Iterator[str]:
    """Also by a gate that was dropped, which `Graph.before` does not look behind."""
    for name in reach(gate.name, lambda each: graph.steps[each].spec.needs):
        step = graph.steps[name]
        yield from step.commits
        if step.sub_plan and step.commit:
            yield step.commit
