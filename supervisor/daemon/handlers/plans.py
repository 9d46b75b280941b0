"""Operations that show, refresh, pause and end plans."""

import shlex
from typing import Any

import msgspec
from msgspec.structs import replace

from ....recovery.errors import BadInput, Refused
from ... import environments
from ...api import operations, tools, views
from ...engine import waiting
from ...landing import moved_base
from ...model.plans import Plan
from ...model.runs import Cause, Run, RunState
from ...model.steps import Step, StepStatus
from ...plans import cancellation, claims, edges, export, gater, reconcile, refresh, subplans
from ...runs import transitions
from ...text import listed, plural
from .. import calls, lookup, permissions
from ..calls import Call
from ..plan_views import plan_view, step_view


def _runs(call: Call, plan: Plan) -> list[Run]:
    names = {each.name for each in subplans.family(call.store, plan)}
    return [run for run in call.store.open_runs.values() if run.plan in names]


def _gives_workspace_back(call: Call, step: Step) -> bool:
    """As after a refresh, which has no run to clean up after it."""
    in_hand = any(each.has_in_hand(step.address) for each in call.engine.reconcilers)
    return in_hand and reconcile.leaves_a_workspace(call.store, step)


async def wait(call: Call, asked: operations.PlanWait) -> views.PlanView:
    store = call.store

    def settled() -> bool:
        if subplans.is_busy(store, plan := lookup.plan(call, asked.plan)):
            return False
        # A script that goes on to use a branch must not find it still checked out.
        if any(_gives_workspace_back(call, s) for s in store.graphs[plan.name].steps.values()):
            return False
        heard = (run for run in _runs(call, plan) if not store.silent_since(run.workspace.host))
        ending = (run for run in heard if run.state in (RunState.STOPPING, RunState.IDLE))
        return all(
            step.phase and run.id in (step.run, step.review.run)
            for run in ending
            if (step := store.step_served_by(run))
        )

    again = f"heeler plan wait {shlex.quote(asked.plan)}"
    await calls.wait_until(call, settled, asked.timeout, f"`{asked.plan}` is still running", again)
    return plan_view(store, store.plans[asked.plan])


async def status(call: Call, asked: operations.PlanStatus) -> views.PlanView:
    return plan_view(call.store, lookup.plan(call, asked.plan))


async def overview(call: Call, asked: tools.PlanOverview) -> dict[str, Any]:
    if plan := lookup.plan(call, asked.plan) if asked.plan else permissions.own_plan(call):
        return msgspec.to_builtins(tools.briefly(plan_view(call.store, plan)))
    here = (await listing(call, operations.PlanList())).plans
    return msgspec.to_builtins(views.PlanList(plans=list(map(tools.briefly, here))))


async def listing(call: Call, asked: operations.PlanList) -> views.PlanList:
    repo = await call.repo()
    plans = (plan for plan in call.store.plans.values() if asked.all or plan.repo == repo)
    return views.PlanList(plans=[plan_view(call.store, plan) for plan in plans])


async def ready(call: Call, asked: operations.PlanReady) -> views.StepList:
    store, repo = call.store, await call.repo()
    here = [plan for plan in store.plans.values() if plan.repo == repo]
    working = gater.working(store)
    steps = (
        step
        for plan in ([lookup.plan(call, asked.plan)] if asked.plan else here)
        for step in store.graphs[plan.name].ordered()
        if step.status is StepStatus.READY and not claims.obstacle(store, step, working)
    )
    return views.StepList(steps=[step_view(store, step, gone_in=set()) for step in steps])


async def write_out(call: Call, asked: operations.PlanExport) -> views.Exported:
    plan = lookup.plan(call, asked.plan)
    graph = call.store.graphs[plan.name]
    text = export.as_mermaid(graph) if asked.mermaid else export.as_file(plan, graph)
    return views.Exported(plan=plan.name, text=text)


async def refresh_stale(call: Call, asked: operations.PlanRefresh) -> views.PlanView:
    engine, store = call.engine, call.store
    permissions.check_coordinates(call, plan := lookup.plan(call, asked.plan))
    subplans.check_open(store, plan)
    engine.check_rules(plan, "refreshed")
    engine.reload_settings()
    if asked.base:
        due = await moved_base.take_in(engine, plan, call.environment)
    else:
        due = refresh.ask(engine, plan, call.environment)
    plan, warnings = store.plans[plan.name], ()
    if not due:
        older = "older work or an older base" if asked.base else "older work"
        warnings = (f"There is nothing to refresh: no step of `{plan.name}` is built on {older}.",)
    elif subplans.paused(store, plan):
        warnings = (f"`{plan.name}` is paused, and will be refreshed when it is resumed.",)
    return replace(plan_view(store, plan), warnings=warnings)


async def refresh_by_tool(call: Call, asked: tools.RefreshPlan) -> views.PlanView:
    if not (plan := lookup.plan(call, asked.plan) if asked.plan else permissions.own_plan(call)):
        raise BadInput("usage", "You coordinate no plan.", "`plan_create` makes one.")
    return tools.briefly(await refresh_stale(call, operations.PlanRefresh(plan.name, asked.base)))


async def pause(call: Call, asked: operations.PlanPause | operations.PlanResume) -> views.PlanView:
    permissions.check_coordinates(call, plan := lookup.plan(call, asked.plan))
    subplans.check_open(call.store, plan)
    if (paused := isinstance(asked, operations.PlanPause)) != plan.paused:
        if not paused:
            _replace_lost_environments(call, plan)
        event = "plan.paused" if paused else "plan.resumed"
        call.store.put_plan(plan := replace(plan, paused=paused), event)
    warnings = tuple(
        f"`{goal.address}` was stopped, so nothing here starts until that is retried."
        for goal in subplans.goals_above(call.store, plan)
        if goal.stopped
    )
    return replace(plan_view(call.store, plan), warnings=warnings)


def _replace_lost_environments(call: Call, plan: Plan) -> None:
    """A plan that was restored from a backup may have ended since, and taken them along."""
    home, store = call.engine.home, call.store
    graphs = (store.graphs[each.name] for each in subplans.family(store, plan))
    needed = {s.environment for graph in graphs if not graph.finished for s in graph.steps.values()}
    for key in needed - environments.kept(home) - {""}:
        environments.keep(home, key, call.environment)


async def abandon(call: Call, asked: operations.PlanAbandon) -> views.PlanView:
    store = call.store
    permissions.check_coordinates(call, plan := lookup.plan(call, asked.plan))
    # An abandoned sub-plan lets its goal be done with the work that it has.
    if plan.goal and call.caller.is_agent and (gate := subplans.open_gate(store, plan)):
        raise edges.round_a_gate(gate)
    cancellation.abandon(store, plan)
    await _at_rest(call, plan)
    return plan_view(store, store.plans[plan.name])


async def _at_rest(call: Call, plan: Plan) -> None:
    what = f"A run of `{plan.name}` is still stopping"
    await waiting.until_stopped(call.engine, lambda: _runs(call, plan), what, "repeat the command")


async def remove(call: Call, asked: operations.PlanRemove) -> views.Acknowledged:
    store, plan = call.store, lookup.plan(call, asked.plan)
    if plan.goal:
        top = subplans.lineage(store, plan)[-1].name
        raise Refused("sub_plan", f"`{plan.name}` is part of `{top}`, and goes only with that.")
    steps = [s for each in subplans.family(store, plan) for s in store.graphs[each.name].ordered()]
    held = [f"{step.held_by_whom} ({step.name})" for step in steps if step.held_by_whom]
    told = f" It is taken from {listed(held)}, who will be told." if held else ""
    calls.confirm(
        asked.yes,
        f"This deletes `{plan.name}` and its {plural(len(steps), 'step')} for good.{told}",
    )
    cancellation.abandon(store, plan)
    # Asked, so that the worktrees that hold nothing go too.
    for run in _runs(call, plan):
        transitions.stop(store, run, Cause.ASKED)
    await _at_rest(call, plan)
    with store.transaction():
        for each in subplans.family(store, lookup.plan(call, plan.name)):
            store.remove_plan(each.name)
    return views.Acknowledged()
