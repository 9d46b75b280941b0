"""Operations on plans."""

import asyncio
import shlex

from msgspec.structs import replace

from ...plans import creation, planfile
from ...plans.states import PlanState
from ...runs.states import RunState
from .. import lookup, operations, views, waiting
from ..calls import Call, handles
from ..presenting import plan_view


@handles(operations.PlanRun)
async def run(call: Call, asked: operations.PlanRun) -> views.PlanView:
    call.check_open()
    settings = call.engine.reload_settings()
    spec = await asyncio.to_thread(planfile.read, asked.file.name, asked.file.data, settings)
    origin = await call.origin()
    isolated = any(step.workspace == "worktree" and step.kind != "gate" for step in spec.steps)
    warnings = await origin.warnings() if isolated and origin.in_repository else ()
    plan = await creation.create(call.engine, spec, origin, call.environment)
    return replace(plan_view(call.store, plan), warnings=warnings)


@handles(operations.PlanWait)
async def wait(call: Call, asked: operations.PlanWait) -> views.PlanView:
    store = call.store
    plan = lookup.plan(call, asked.plan)

    def settled() -> bool:
        if store.graphs[plan.name].state is PlanState.RUNNING:
            return False
        # A script that goes on to use a branch must not find it still checked out.
        runs = (run for run in store.open_runs.values() if run.plan == plan.name)
        return not any(run.state in (RunState.STOPPING, RunState.IDLE) for run in runs)

    again = f"heeler plan wait {shlex.quote(plan.name)}"
    await waiting.until(call, settled, asked.timeout, f"`{plan.name}` is still running", again)
    return plan_view(store, plan)


@handles(operations.PlanStatus)
async def status(call: Call, asked: operations.PlanStatus) -> views.PlanView:
    return plan_view(call.store, lookup.plan(call, asked.plan))


@handles(operations.PlanList)
async def listing(call: Call, asked: operations.PlanList) -> views.PlanList:
    repo = await call.repo()
    plans = (plan for plan in call.store.plans.values() if asked.all or plan.repo == repo)
    return views.PlanList(plans=[plan_view(call.store, plan) for plan in plans])
