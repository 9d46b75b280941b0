"""Says what really holds a step up, which need not be one of the blockers that it was given."""

import shlex

from ..engine.store import Store
from ..model.graph import Graph, reach
from ..model.steps import Step, StepStatus
from ..text import listed
from . import subplans

_MOST_NAMED = 5


def awaited(graph: Graph, gate: Step) -> list[str]:
    """The unfinished steps before it. One that only waits for its refresh stands for its own."""

    def is_queued(step: Step) -> bool:
        return step.status is StepStatus.WAITING and (step.refreshing or step.outdated)

    def unfinished(name: str) -> list[str]:
        step = graph.steps[name]
        earlier = graph.awaited(step) if name == gate.name or is_queued(step) else ()
        return [each.name for each in earlier if not each.status.satisfied]

    found = (name for name in reach(gate.name, unfinished) if not is_queued(graph.steps[name]))
    return sorted(found, key=lambda name: (graph.stages[name], name))


def unrefreshed(store: Store, step: Step) -> list[str]:
    """The stale steps that alone keep a gate from being ready, if nobody has asked to refresh."""
    graph, plan = store.graphs[step.plan], store.plans[step.plan]
    if not (graph.unsettled and step.spec.kind == "gate" and step.status is StepStatus.WAITING):
        return []
    if subplans.refreshing(store, plan) or awaited(graph, step):
        return []
    return [each.name for each in graph.outdated_before(step)]


def reason(store: Store, gate: Step) -> str | None:
    graph = store.graphs[gate.plan]
    if stale := unrefreshed(store, gate):
        return f"Stale work of {listed(stale, 5)} lies behind it. {advice(gate.plan)}"
    if names := awaited(graph, gate):
        return f"Waits for {listed(names, 5)}."
    stale = [each.name for each in graph.outdated_before(gate)]
    return f"Waits for {listed(stale, 5)} to be refreshed." if stale else None


def advice(plan: str) -> str:
    return f"Run `heeler plan refresh {shlex.quote(plan)}`."


def left_held(graph: Graph, dropped: Step) -> tuple[str, ...]:
    """How to free each dependent that is still held, since it has taken on that step's blockers."""
    dependents = (graph.steps[name] for name in graph.dependents(dropped.name))
    held = [step for step in dependents if step.status is StepStatus.HELD]
    found = []
    for step in held[:_MOST_NAMED]:
        stuck = (StepStatus.FAILED, StepStatus.HELD)
        unlinks = " && ".join(
            shlex.join(["heeler", "step", "unlink", step.address, blocker.name])
            for blocker in graph.blockers(step)
            if blocker.status in stuck
        )
        cause = shlex.quote(f"{step.plan}/{step.held_by}")
        found.append(
            f"`{step.name}` is still held, because it comes after `{step.held_by}`, which is "
            f"failed. To free it, run `heeler step retry {cause}` or `heeler step cancel {cause}`."
            + (f" To let it go ahead without that work: {unlinks}" if unlinks else "")
        )
    if more := [step.name for step in held[_MOST_NAMED:]]:
        found.append(f"The same goes for {listed(more)}.")
    return tuple(found)
