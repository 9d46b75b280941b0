"""The subscription that keeps a cockpit, or a progress display, up to date."""

from collections import defaultdict
from collections.abc import AsyncIterator

from msgspec.structs import replace

from ...api import operations, views
from ...engine.store import Changes, Store
from ...landing import landed
from ...model.runs import Run
from ...model.steps import Step, StepStatus
from ...plans import subplans
from .. import lookup
from ..calls import Call
from ..presenters import plan_view, run_view

_CLOSED_RUNS_SHOWN = 20


async def watch(call: Call, asked: operations.Watch) -> AsyncIterator[views.Update]:
    store = call.store
    only = lookup.plan(call, asked.plan) if asked.plan else None
    repo = only.repo if only else await call.repo()

    def wanted(repository: str, plan: str | None) -> bool:
        top = subplans.lineage(store, store.plans[plan])[-1] if plan else None
        if only:
            return plan == only.name
        return asked.everywhere or repo in (repository, top and top.repo)

    def update(
        full: bool, runs: list[Run], steps: dict[str, list[str] | None], removed: list[str]
    ) -> views.Update:
        steps = {
            plan: names for plan, names in steps.items() if wanted(store.plans[plan].repo, plan)
        }
        return views.Update(
            full=full,
            runs=[run_view(call.engine, run) for run in runs if wanted(run.repo, run.plan)],
            plans=[plan_view(store, store.plans[plan], names) for plan, names in steps.items()],
            reshaped=[plan for plan, names in steps.items() if names is None],
            removed=removed,
            warnings=call.engine.warnings,
        )

    def everything() -> views.Update:
        runs = [run for run in store.runs.values() if wanted(run.repo, run.plan)]
        return update(True, _worth_showing(store, runs), dict.fromkeys(store.plans), [])

    def is_news() -> object:
        changed = unsent.runs or unsent.steps or unsent.plans or unsent.pruned
        return changed or warned != call.engine.warnings

    # Changes pile up here while the caller is slow, so that it gets each record's latest only.
    unsent, warned = Changes(), call.engine.warnings
    store.listeners.append(unsent.absorb)
    try:
        yield everything()
        while True:
            await store.until(is_news)
            removed = [plan for plan in unsent.plans if plan not in store.plans]
            if unsent.pruned:
                news = replace(everything(), removed=removed)
            else:
                news = update(False, *_affected(store, unsent), removed)
            unsent.runs, unsent.steps, unsent.plans, unsent.pruned = {}, {}, {}, False
            if news.full or news.runs or news.plans or news.removed or news.warnings != warned:
                warned = news.warnings
                yield news
    finally:
        store.listeners.remove(unsent.absorb)


def _affected(store: Store, changes: Changes) -> tuple[list[Run], dict[str, list[str] | None]]:
    """A step's view tells of its run and its sub-plan too, and a run's of what its step needs."""
    steps = [step for address in changes.steps if (step := store.find_step(address))]
    runs = [store.runs[run] for run in {**changes.runs, **{s.run: None for s in steps}} if run]
    runs += {each.id: each for run in runs for each in _kin(store, run)}.values()
    runs = list({run.id: run for run in runs}.values())
    steps += [step for run in runs if (step := store.step_of(run))]
    whole = [store.plans[plan] for plan in changes.plans if plan in store.plans]
    for plan in {*(step.plan for step in steps), *(plan.name for plan in whole)}:
        steps += subplans.goals_above(store, store.plans[plan])
    steps += _waiting_gates(store, steps)
    names: dict[str, list[str]] = defaultdict(list)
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


def _only_looked(run: Run) -> bool:
    """`open` started it, and nothing was committed in a worktree of its own."""
    return bool(run.opening) and (not run.worktree or run.tip in (None, run.workspace.start))


def _worth_showing(store: Store, runs: list[Run]) -> list[Run]:
    """Open runs, each step's latest, and of the rest the recent and those with work under way."""
    ended = (run for run in runs if run.id not in store.open_runs)
    ended = (run for run in ended if not _only_looked(run))
    lone = [run.id for run in ended if not (run.plan or run.successor)]
    shown = {*store.open_runs, *lone[-_CLOSED_RUNS_SHOWN:]}
    shown |= {run.id for run in runs if any(each.open for each in run.pull_requests)}
    for run in runs:
        step = store.step_of(run) or store.find_step(run.reviews or "")
        if step and run.id in (step.run, step.review.run):
            shown.add(run.id)
    leads = [run for run in runs if run.id in shown]
    shown |= {each.id for lead in leads for each in landed.waiting_below(store, lead)}
    return [run for run in runs if run.id in shown]
