"""Takes steps from their holders, stops or drops them, and abandons plans."""

from msgspec.structs import replace

from ..engine.store import Store
from ..model.graph import Graph
from ..model.plans import Plan
from ..model.runs import Cause, RunState
from ..model.steps import Step, StepStatus
from ..runs import transitions as run_transitions
from . import edges, messages, subplans, transitions


def dismiss(store: Store, step: Step, news: str) -> None:
    """Before a step is taken from its holder: tell them, and end a run that would not hear it."""
    messages.tell_holder(store, step, news)
    run = store.runs[step.run] if step.run else None
    # A candidate that has lost must cost nothing more.
    hears = run and run.state.live and run.takes_messages and not step.spec.candidate_of
    if run and run.state is not RunState.CLOSED and not hears:
        run_transitions.stop(store, run, Cause.FINISHED)


def stop(store: Store, step: Step, reason: str) -> list[str]:
    """Fail a working step and those of its sub-plan. Returns the ids of the runs that are ending.

    The change itself breaks off a checkout, a set-up or a check. Clean-up keeps the worktree.
    """
    ending = [run for run in (step.run, step.review.run) if run and run in store.open_runs]
    with store.transaction():
        if step.holder:
            messages.tell_holder(store, step, f"{step.address} was stopped.")
        unasked = replace(step.review, awaits=None)
        transitions.move(
            store, step, StepStatus.FAILED, reason=reason, stopped=True, review=unasked
        )
        for run in (store.runs[each] for each in ending):
            if run.state is not RunState.RETAINED:
                run_transitions.stop(store, run, Cause.FINISHED)
        below = store.graphs[step.sub_plan].having(StepStatus.WORKING) if step.sub_plan else []
        for each in below:
            ending += stop(store, store.step(each.address), f"Stopped with {step.address}.")
    return ending


def drop(store: Store, step: Step, reason: str) -> Step:
    with store.transaction():
        dismiss(store, step, f"{step.address} was dropped.")
        if step.sub_plan:
            abandon(store, store.plans[step.sub_plan])
        graph = store.graphs[step.plan]
        # Or the work of them all would flow on.
        for name in filter(graph.binds, step.spec.candidates):
            drop(store, graph.steps[name], reason)
        for gate in _own_gates(graph, step):
            drop(store, gate, f"Its mend, {step.name}, was dropped.")
        edges.hand_on(store, graph.steps[step.name])
        # What a candidate has made is still there to be compared.
        undone = {"passes": {}} if step.spec.candidate_of else transitions.UNDONE
        changes = undone | {"reason": reason, "stale": {}}
        return transitions.move(
            store, store.step(step.address), StepStatus.DROPPED, by_hand=True, **changes
        )


def _own_gates(graph: Graph, step: Step) -> list[Step]:
    """Those of a mend, which cover nothing else and hold nothing else back."""
    later = (graph.steps[name] for name in graph.dependents(step.name) if step.mend)
    return [
        gate
        for gate in later
        if gate.spec.kind == "gate" and gate.spec.needs == (step.name,)
        if graph.binds(gate.name) and not graph.dependents(gate.name)
    ]


def abandon(store: Store, plan: Plan) -> None:
    """Last steps first, so that dropping one frees no other."""
    with store.transaction():
        for each in reversed(subplans.family(store, plan)):
            if not each.abandoned:
                store.put_plan(replace(each, abandoned=True), "plan.abandoned")
            for step in reversed(store.graphs[each.name].ordered()):
                if step.holder:
                    messages.tell_holder(store, step, f"The plan {each.name} was abandoned.")
                if not step.status.satisfied:
                    transitions.move(
                        store, step, StepStatus.DROPPED, reason="Its plan was abandoned."
                    )
                for name in (step.run, step.review.run):
                    if (run := store.runs.get(name or "")) and not run.state.at_rest:
                        run_transitions.stop(store, run, Cause.FINISHED)
