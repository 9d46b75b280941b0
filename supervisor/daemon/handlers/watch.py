"""The subscription that keeps a cockpit, or a progress display, up to date."""

from collections.abc import AsyncIterator

from msgspec.structs import replace

from ...api import operations, views
from ...engine.store import Changes
from ...landing import landed
from ...model.alerts import Alert
from ...model.runs import Run
from ...plans import subplans
from .. import lookup
from ..affected import affected
from ..calls import Call
from ..plan_views import plan_view
from ..run_views import allowances, run_view
from .hosts import host_views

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
            spent=store.ledger.total(None if asked.everywhere else repo),
            allowances=allowances(store),
            warnings=call.engine.warnings,
            alerts=changed_alerts(full),
            hosts=host_views(call, tried()) if full or unsent.hosts else None,
        )

    def tried() -> list[str]:
        return [name for name, host in store.hosts.items() if host.tried]

    def changed_alerts(full: bool) -> list[views.AlertView] | None:
        nonlocal alerted, sent
        earlier, alerted = alerted, call.engine.alerts.current()
        if earlier is alerted and not full:
            return None
        ours = (each for each in alerted if not each.repo or wanted(each.repo, each.plan))
        before, sent = sent, [views.AlertView.of(each) for each in ours]
        return sent if full or sent != before else None

    def everything() -> views.Update:
        runs = [run for run in store.runs.values() if wanted(run.repo, run.plan)]
        return update(True, _worth_showing(call, runs), dict.fromkeys(store.plans), [])

    def is_news() -> object:
        changed = unsent.runs or unsent.steps or unsent.plans or unsent.pruned or unsent.hosts
        alarmed = alerted is not call.engine.alerts.current()
        return changed or alarmed or warned != call.engine.warnings

    # Changes pile up here while the caller is slow, so that it gets each record's latest only.
    unsent, warned = Changes(), call.engine.warnings
    alerted: list[Alert] | None = None
    sent: list[views.AlertView] = []
    allowed = allowances(store)
    store.listeners.append(unsent.absorb)
    try:
        yield everything()
        while True:
            await store.until(is_news)
            removed = [plan for plan in unsent.plans if plan not in store.plans]
            if unsent.pruned:
                news = replace(everything(), removed=removed)
            else:
                news = update(False, *affected(store, unsent), removed)
            unsent.runs, unsent.steps, unsent.plans, unsent.pruned = {}, {}, {}, False
            unsent.hosts = {}
            changed = news.full or news.runs or news.plans or news.removed or news.hosts is not None
            general = (news.warnings, news.allowances) != (warned, allowed)
            if changed or general or news.alerts is not None:
                warned, allowed = news.warnings, news.allowances
                yield news
    finally:
        store.listeners.remove(unsent.absorb)


def _only_looked(run: Run) -> bool:
    """`open` started it, and nothing was committed in a worktree of its own."""
    return bool(run.opening) and (not run.worktree or run.tip in (None, run.workspace.start))


def _worth_showing(call: Call, runs: list[Run]) -> list[Run]:
    """Open runs, each step's latest, and of the rest the recent and those with work under way."""
    store = call.store
    ended = (run for run in runs if run.id not in store.open_runs)
    ended = (run for run in ended if not _only_looked(run))
    lone = [run.id for run in ended if not (run.plan or run.successor)]
    shown = {*store.open_runs, *lone[-_CLOSED_RUNS_SHOWN:]}
    shown |= {each.run for each in call.engine.alerts.current() if each.run}
    shown |= {run.id for run in runs if any(each.open for each in run.pull_requests)}
    for run in runs:
        step = store.step_served_by(run)
        if step and run.id in (step.run, step.review.run):
            shown.add(run.id)
    leads = [run for run in runs if run.id in shown]
    shown |= {each.id for lead in leads for each in landed.waiting_below(store, lead)}
    return [run for run in runs if run.id in shown]
