"""Turns plans and steps into the views that callers get."""

from collections.abc import Iterable, Set

from ..api import views
from ..api.views import HandoffView, PlanView, StepView
from ..engine import budgets
from ..engine.store import Store
from ..landing import landed
from ..lifecycle import ledger
from ..model.hosts import LOCAL
from ..model.plans import Plan
from ..model.runs import RunState
from ..model.steps import Step, StepStatus
from ..plans import fallbacks, holdups, hosting, reminders, reviews, subplans, usage_limits
from ..workflows import compiler
from .calls import Call
from .run_views import folder_of, host_silence, over_budget_view, pull_request_view


def step_view(store: Store, step: Step, gone_in: Set[str] | None = None) -> StepView:
    """`gone_in` is its plan's landed commits, for a caller that shows many steps."""
    if gone_in is None:
        gone_in = landed.commits(store, store.plans[step.plan])
    spec, workspace = step.spec, step.workspace
    branch = workspace and workspace.branch
    handoff = step.handoff and HandoffView(
        summary=step.handoff.summary,
        metadata=step.handoff.metadata,
        branch=branch,
        commit=step.commit,
        evidence=step.evidence,
    )
    cycle = store.plans[step.plan].lifecycle
    at_the_gate = spec.kind == "gate" and step.status is StepStatus.READY and not spec.candidates
    return StepView(
        plan=step.plan,
        name=step.name,
        kind=spec.kind,
        status=step.status,
        stage=store.graphs[step.plan].stages[step.name],
        title=spec.title,
        text=spec.text,
        needs=spec.needs,
        touches=spec.touches,
        verify=spec.verify,
        guard=spec.guard,
        repo=step.repo,
        profile=spec.profile,
        agent=spec.agent,
        archetype=spec.archetype,
        sandbox=bool(spec.sandbox),
        review=spec.review,
        rounds=spec.rounds if spec.review else None,
        reviewer=step.review.run,
        in_review=reviews.is_due(step),
        blocked_by_review=reviews.has_blocked(step),
        verdicts=step.verdicts,
        candidates=spec.candidates,
        pick=spec.pick if spec.candidates else None,
        picked=step.picked,
        candidate_of=spec.candidate_of,
        log=step.log,
        stale=tuple(step.stale),
        lacks_base=step.lacks_base,
        refreshing=step.refreshing,
        needs_refresh=bool(holdups.unrefreshed(store, step)),
        outside=step.outside,
        clashes=store.clashes.get(step.address, ()),
        sub_plan=step.sub_plan,
        alert=reminders.alert(store, step),
        heartbeat=step.heartbeat,
        skills=cycle.pack.stages.get(step.name, ()) if cycle else (),
        constraints=cycle.constraints_for(step.name) if cycle else (),
        lifecycle=cycle and ledger.identity(step.plan, cycle),
        digest=cycle.revision.digest if cycle and spec.kind == "gate" else None,
        together=store.plans[step.plan].together if at_the_gate else None,
        usage=store.ledger.of_step(step),
        budget=spec.budget,
        over_budget=over_budget_view(budgets.holding_step(store, step))
        if step.over_budget
        else None,
        workspace=spec.place,
        phase=step.phase,
        holder=step.held_by_whom,
        run=step.run,
        host=_host(store, step),
        worktree=_worktree(store, step),
        branch=branch,
        commit=step.commit,
        commits=step.commits,
        landing=landed.of_step(step, gone_in),
        opened=step.opened,
        closed=step.closed,
        reason=_reason(store, step),
        block_kind=step.block_kind,
        held_by=step.held_by,
        attempts=step.attempts,
        handoff=handoff,
        evidence=step.evidence,
    )


def _host(store: Store, step: Step) -> str:
    placed = step.workspace and not step.displaced
    return (step.host or LOCAL) if placed else hosting.wanted(store.ledger.settings(), step.spec)


def _worktree(store: Store, step: Step) -> str | None:
    if not (step.workspace and step.workspace.branch):
        return None
    run = store.runs.get(step.run or "") if step.host else None
    return folder_of(run) if run and run.workspace.host == step.host else step.workspace.path


def _reason(store: Store, step: Step) -> str | None:
    if step.phase and (silent := host_silence(store, step.host)):
        return silent
    if (waiting := usage_limits.waiting_run(store, step)) and waiting.limit:
        return fallbacks.waits_for(waiting.agent, waiting.limit)
    if reviews.is_due(step) and not step.reason:
        rounds = f", in round {step.rejections + 1} of {step.spec.rounds}"
        what = "judges its candidates" if step.spec.candidates else f"reviews it{rounds}"
        return f"`{step.reviewer_profile}` {what}."
    if step.status is StepStatus.HELD:
        return f"Held behind `{step.held_by}`, which failed."
    if step.status is StepStatus.WAITING and step.spec.kind == "gate":
        return holdups.reason(store, step) or step.reason
    run = store.runs[step.run] if step.run and step.phase == "running" else None
    if run and run.state is RunState.IDLE and reminders.awaits_go_ahead(step):
        return "It waits for the go-ahead."
    if (
        run
        and run.state is RunState.IDLE
        and step.sub_plan
        and not store.graphs[step.sub_plan].finished
    ):
        return f"It waits for its sub-plan, {step.sub_plan}."
    if run and run.state is RunState.IDLE:
        return "Its agent is idle and has not said done" + (
            f": {run.reason}" if run.reason else "."
        )
    if run and run.state is RunState.BLOCKED:
        return f"Its agent needs a person: {run.reason}"
    if step.stale and not step.reason:
        return f"It is built on older work of {', '.join(step.stale)}."
    return step.reason


def plan_view(store: Store, plan: Plan, only: Iterable[str] | None = None) -> PlanView:
    graph, gone_in = store.graphs[plan.name], landed.commits(store, plan)
    stages = plan.workflow.template.stages.values() if plan.workflow and not plan.abandoned else ()
    return PlanView(
        id=plan.name,
        name=plan.name,
        repo=plan.repo,
        state=subplans.state(store, plan),
        base=plan.base,
        parallel=plan.parallel,
        created=plan.created,
        organisation=plan.organisation,
        coordinator=_coordinator(store, plan),
        goal=plan.goal,
        refreshing=subplans.refreshing(store, plan),
        verify=plan.verify,
        together=plan.together,
        pending=tuple(
            views.FanOutView(name=stage.id, source=stage.expand.source)
            for stage in stages
            if stage.expand and compiler.is_pending(stage, plan.lists)
        ),
        usage=store.ledger.of_plan(plan),
        budget=plan.budget,
        landings=plan.landings,
        pull_request=pull_request_view(plan),
        steps=[
            step_view(store, graph.steps[name], gone_in)
            for name in (graph.stages if only is None else only)
        ],
    )


def _coordinator(store: Store, plan: Plan) -> str | None:
    if plan.goal:
        return store.step(plan.goal).held_by_whom
    return store.parents[plan.coordinator].run if plan.coordinator else None


def shown(call: Call, step: Step) -> views.StepView:
    """As it stands now."""
    return step_view(call.store, call.store.step(step.address))
