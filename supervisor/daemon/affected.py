"""Which runs and steps may look different after some changes."""

from collections import defaultdict

from ..engine import budgets
from ..engine.store import Changes, Store
from ..model.plans import Plan
from ..model.runs import Run
from ..model.steps import Step, StepStatus
from ..plans import subplans


def affected(store: Store, changes: Changes) -> tuple[list[Run], dict[str, list[str] | None]]:
    """A step's view tells of its run and its sub-plan too, and a run's of what its step needs."""
    steps = [step for address in changes.steps if (step := store.find_step(address))]
    named = {**changes.runs, **{step.run or "": None for step in steps}}
    if hosts := changes.hosts:
        graphs = store.graphs.values()
        steps += [
            s for graph in graphs for s in graph.having(StepStatus.WORKING) if s.host in hosts
        ]
        named |= {run.id: None for run in store.open_runs.values() if run.workspace.host in hosts}
    runs = [store.runs[run] for run in named if run in store.runs]
    runs += {each.id: each for run in runs for each in _kin(store, run)}.values()
    payers = {payer for run in runs if run.usage for payer in store.ledger.payers_of_run(run)}
    paying = [budgets.record_of(store, payer) for payer in payers]
    steps += [each for each in paying if isinstance(each, Step)]
    runs += [each for each in paying if isinstance(each, Run)]
    runs = list({run.id: run for run in runs}.values())
    steps += [step for run in runs if (step := store.step_of(run))]
    whole = [store.plans[plan] for plan in changes.plans if plan in store.plans]
    for plan in {*(step.plan for step in steps), *(plan.name for plan in whole)}:
        steps += subplans.goals_above(store, store.plans[plan])
    steps += _waiting_gates(store, steps)
    names: dict[str, list[str]] = defaultdict(list)
    names |= {each.name: [] for each in paying if isinstance(each, Plan)}
    for plan, name in dict.fromkeys((step.plan, step.name) for step in steps):
        names[plan].append(name)
    return runs, {
        **names,
        **{each.name: None for plan in whole for each in subplans.family(store, plan)},
    }


def _kin(store: Store, run: Run) -> list[Run]:
    """A lead tells of its ended subagents' work, and a revived one is their parent again."""
    parent = store.parents.get(run.owner) if run.state.at_rest else None
    above = [store.runs[parent.run]] if parent and parent.run in store.runs and parent.run else []
    others = store.open_runs.values() if run.first and run.is_parent else ()
    return [*above, *(each for each in others if each.owner == run.conversation)]


def _waiting_gates(store: Store, changed: list[Step]) -> list[Step]:
    """Each names what holds it up, which with stale work about may be any step before it."""
    near = {(s.plan, name) for s in changed for name in store.graphs[s.plan].dependents(s.name)}
    for plan in {step.plan for step in changed if store.graphs[step.plan].unsettled}:
        near |= {(plan, name) for name in store.graphs[plan].gates}
    steps = (store.graphs[plan].steps[name] for plan, name in sorted(near))
    return [s for s in steps if s.spec.kind == "gate" and s.status is StepStatus.WAITING]
