"""Plans within plans, and the state that a plan's steps add up to."""

import shlex
from collections.abc import Iterator

from ...recovery.errors import Refused
from ..engine.store import Store
from ..model.graph import Graph
from ..model.plans import Plan, PlanState
from ..model.runs import RunState
from ..model.steps import Candidacies, Step, StepStatus


def goals_above(store: Store, plan: Plan) -> Iterator[Step]:
    """The step that a sub-plan carries out, then the one that its plan does, and so on."""
    while plan.goal:
        yield (goal := store.step(plan.goal))
        plan = store.plans[goal.plan]


def candidacies(store: Store, step: Step) -> Candidacies:
    above = (step, *goals_above(store, store.plans[step.plan]))
    return frozenset(
        (f"{s.plan}/{s.spec.candidate_of}", s.name) for s in above if s.spec.candidate_of
    )


def lineage(store: Store, plan: Plan) -> list[Plan]:
    return [plan, *(store.plans[goal.plan] for goal in goals_above(store, plan))]


def family(store: Store, plan: Plan) -> list[Plan]:
    """A plan, and after it all its sub-plans."""
    found = [plan]
    for each in found:
        steps = store.graphs[each.name].steps.values()
        found += [store.plans[step.sub_plan] for step in steps if step.sub_plan]
    return found


def paused(store: Store, plan: Plan) -> bool:
    stopped = any(goal.stopped for goal in goals_above(store, plan))
    return stopped or any(each.paused for each in lineage(store, plan))


def open_gate(store: Store, plan: Plan) -> Step | None:
    """A gate, here or in a sub-plan, that has yet to be passed."""
    steps = (step for each in family(store, plan) for step in store.graphs[each.name].ordered())
    return next((s for s in steps if s.spec.kind == "gate" and not s.status.satisfied), None)


def state(store: Store, plan: Plan) -> PlanState:
    graph = store.graphs[plan.name]
    if plan.abandoned:
        return PlanState.ABANDONED
    if graph.finished and (graph.steps or not plan.paused) and not due_for_refresh(store, plan):
        return PlanState.DONE
    if paused(store, plan):
        return PlanState.PAUSED
    if is_busy(store, plan):
        return PlanState.RUNNING
    waits = graph.count(StepStatus.READY, StepStatus.BLOCKED, StepStatus.WORKING)
    return PlanState.NEEDS_OPERATOR if waits or _gated(graph) else PlanState.HELD


def refreshing(store: Store, plan: Plan) -> bool:
    """What is stale in it, or becomes so, is refreshed without anybody's asking again."""
    return any(each.refreshing for each in lineage(store, plan))


def due_for_refresh(store: Store, plan: Plan) -> list[Step]:
    """Blockers first. A step waits until the newer work is finished, which may change nothing."""
    graph = store.graphs[plan.name]
    if not (graph.unsettled and refreshing(store, plan) and is_open(store, plan)):
        return []
    return [
        step
        for step in graph.outdated()
        if all(graph.steps[name].status.satisfied for name in step.stale)
    ]


def _gated(graph: Graph) -> bool:
    """A gate is ready, or would be but for the stale work behind it."""
    gates = (graph.steps[name] for name in graph.gates)
    return any(
        gate.status.unstarted and all(each.status.satisfied for each in graph.awaited(gate))
        for gate in gates
    )


def is_busy(store: Store, plan: Plan) -> bool:
    """A step, here or in a sub-plan, is working or about to start."""
    graph = store.graphs[plan.name]
    if (graph.startable or due_for_refresh(store, plan)) and not paused(store, plan):
        return True
    return any(_at_work(store, step) for step in graph.having(StepStatus.WORKING))


def _at_work(store: Store, step: Step) -> bool:
    """A goal step is not, while its sub-plan waits for what only the operator can do."""
    if not (step.sub_plan and step.run and step.phase == "running"):
        return True
    below, run = store.plans[step.sub_plan], store.runs[step.run]
    graph = store.graphs[below.name]
    if graph.finished or is_busy(store, below):
        return True
    gated = _gated(graph)
    resting = run.state is RunState.IDLE and run.id not in store.awaiting
    mendable = graph.count(StepStatus.FAILED, StepStatus.BLOCKED)
    if mendable:
        return not (resting and step.nudges > 1)
    return not (resting or gated or paused(store, below) or graph.count(StepStatus.WORKING))


def is_open(store: Store, plan: Plan) -> bool:
    return not (plan.abandoned or (plan.goal and store.step(plan.goal).status.satisfied))


def check_open(store: Store, plan: Plan) -> None:
    """Nothing may be set going in a plan whose work nobody will take."""
    if plan.abandoned:
        raise Refused("abandoned", f"The plan `{plan.name}` is abandoned.")
    if plan.goal and (goal := store.step(plan.goal)).status.satisfied:
        raise Refused(
            "goal_ended",
            f"`{plan.name}` is the sub-plan of `{goal.address}`, which is {goal.status}.",
            f"Reopen that first: heeler message send {shlex.quote(goal.address)} TEXT",
        )
