"""The subscription that keeps a cockpit, or a progress display, up to date."""

from collections import defaultdict
from collections.abc import AsyncIterator

from ...runs.records import Run
from ...store import Changes
from .. import lookup, operations, views
from ..calls import Call, handles
from ..presenting import plan_view, run_view

_RESULT_SHOWN = 4000
_CLOSED_RUNS_SHOWN = 20


@handles(operations.Watch)
async def watch(call: Call, asked: operations.Watch) -> AsyncIterator[views.Update]:
    store = call.store
    only = lookup.plan(call, asked.plan) if asked.plan else None
    repo = only.repo if only else await call.repo()

    def wanted(repository: str, plan: str | None) -> bool:
        return repository == repo and (not only or plan == only.name)

    def update(full: bool, runs: list[Run], steps: dict[str, list[str] | None]) -> views.Update:
        return views.Update(
            full=full,
            runs=[
                run_view(call.engine, run, most=_RESULT_SHOWN)
                for run in runs
                if wanted(run.repo, run.plan)
            ],
            plans=[
                plan_view(store, store.plans[plan], names)
                for plan, names in steps.items()
                if wanted(store.plans[plan].repo, plan)
            ],
        )

    # Changes pile up here while the caller is slow, so that it gets each record's latest only.
    unsent = Changes()
    store.listeners.append(unsent.absorb)
    try:
        yield update(True, _worth_showing(call, repo), dict.fromkeys(store.plans))
        while True:
            await store.until(lambda: unsent.runs or unsent.steps)
            # A step's view tells of its run's state too, and a run's of what its step needs.
            theirs = (store.step(address).run for address in unsent.steps)
            runs = [store.runs[run] for run in dict.fromkeys([*unsent.runs, *theirs]) if run]
            addresses = [*unsent.steps, *(f"{run.plan}/{run.step}" for run in runs if run.step)]
            unsent.runs, unsent.steps = {}, {}
            steps: dict[str, list[str]] = defaultdict(list)
            for plan, _, name in (address.partition("/") for address in dict.fromkeys(addresses)):
                steps[plan].append(name)
            news = update(False, runs, dict(steps))
            if news.runs or news.plans:
                yield news
    finally:
        store.listeners.remove(unsent.absorb)


def _worth_showing(call: Call, repo: str) -> list[Run]:
    """Open runs, each step's latest, and the most recent closed runs of no step."""
    store = call.store
    runs = [run for run in store.runs.values() if run.repo == repo]
    lone = [run.id for run in runs if not run.step and run.id not in store.open_runs]
    shown = {*store.open_runs, *lone[-_CLOSED_RUNS_SHOWN:]}
    return [
        run
        for run in runs
        if run.id in shown or ((step := store.step_of(run)) and step.run == run.id)
    ]
