"""Keeps one of a step's candidates. They are ordinary steps, joined by a gate that takes one."""

from msgspec.structs import replace

from ...recovery.errors import Refused
from ...recovery.journal import now
from ..engine.store import Store
from ..model.steps import FIRST, Handoff, Step, StepStatus
from . import cancellation, flow, transitions


def begin(store: Store, join: Step) -> None:
    """For a join that is ready, and at which no person picks."""
    finalists = store.graphs[join.plan].finalists(join)
    if not finalists:
        transitions.move(store, join, StepStatus.FAILED, reason="It has no candidate left.")
    elif join.spec.pick == FIRST or len(finalists) == 1:
        first = min(finalists, key=lambda step: step.closed or now())
        pick(
            store,
            first,
            "Heeler",
            "It passed first." if join.spec.pick == FIRST else "No other passed.",
        )
    else:
        store.put_step(replace(join, phase="verifying"), "step.verifying", commit=None)


def join_of(store: Store, candidate: Step) -> Step:
    if not candidate.spec.candidate_of:
        names = candidate.spec.candidates
        raise Refused(
            "not_a_candidate",
            f"`{candidate.address}` is no candidate, so it cannot be picked.",
            f"Its candidates are {', '.join(names)}." if names else None,
        )
    return store.graphs[candidate.plan].steps[candidate.spec.candidate_of]


def pick(store: Store, chosen: Step, by: str, note: str) -> Step:
    """Drop the others, whose branches stay, and pass this one's work on. Returns the join."""
    graph, join = store.graphs[chosen.plan], join_of(store, chosen)
    with store.transaction():
        for name in join.spec.candidates:
            if name != chosen.name and graph.binds(name):
                cancellation.drop(store, graph.steps[name], f"{by} picked {chosen.name}.")
        join = graph.steps[join.name]
        said = f"picked {chosen.name}" + (f": {note}" if note else "")
        join = transitions.logged(store, join, by, said)
        passes = flow.inflow(graph, join)
        return transitions.move(
            store,
            join,
            StepStatus.DONE,
            by_hand=True,
            picked=chosen.name,
            passes=passes,
            commit=chosen.commit,
            commits=tuple(commit for commits in passes.values() for commit in commits),
            handoff=chosen.handoff or Handoff(),
        )
