"""Turns records into the views that callers get."""

from collections.abc import Iterable, Set
from datetime import UTC, datetime
from itertools import chain

from msgspec import UNSET
from msgspec.structs import replace

from ...recovery.journal import now
from .. import text
from ..api import views
from ..api.views import HandoffView, PlanView, RunView, StepView
from ..delegation import subagents
from ..engine import Engine, budgets
from ..engine.store import Store
from ..landing import landed
from ..lifecycle import ledger
from ..model.allowances import LONGEST_WAIT, clock_time
from ..model.clashes import Clash
from ..model.hosts import LOCAL
from ..model.plans import Plan
from ..model.runs import OPERATOR, Outcome, Run, RunState
from ..model.spending import Payer
from ..model.steps import Step, StepStatus
from ..plans import fallbacks, holdups, hosting, reminders, reviews, subplans, usage_limits
from ..residue import advice
from ..runs import archive
from ..runs.transitions import title_of
from ..workflows import compiler
from .calls import Call

_LONGEST_TASK = _LONGEST_RESULT = 4000
_WORTH_READING = (Outcome.OK, Outcome.FAILED)


def run_view(engine: Engine, run: Run) -> RunView:
    """A long result is cut short. What a script printed keeps its end."""
    stored, most = engine.store.results.get(run.id, run.turn), _LONGEST_RESULT
    excerpt = stored.tail(most + 1) if run.agent == "shell" else stored.head(most + 1)
    result = text.tail(excerpt, most) if run.agent == "shell" else excerpt[:most]
    parent = engine.store.parents.get(run.owner)
    deliveries = [each for each in engine.store.deliveries_of(run.id) if each.kind != "notice"]
    expected = (each for each in deliveries if each.to == run.id or (parent and parent.held))
    due = (each for to in (run.id, run.conversation) for each in engine.store.open_deliveries(to))
    expected = chain(expected, (each for each in due if each.message and run.state.live))
    closed = run.state is RunState.CLOSED
    action, command = advice.for_run(engine, run)
    halt, own = None if run.successor else run.halt, Payer("run", run.origin)
    stopped = _over_budget(budgets.holding_run(engine.store, run)) if halt else None
    silent = None if run.state.at_rest else _silence(engine.store, run.workspace.host)
    return RunView(
        id=run.id,
        name=run.name,
        title=title_of(engine.store, run),
        state=run.state,
        profile=run.profile,
        agent=run.agent,
        model=run.model,
        owner=run.owner,
        plan=run.plan,
        step=run.step,
        repo=run.repo,
        host=run.workspace.host or LOCAL,
        cwd=_folder(run),
        pid=None if run.remote else run.pane and run.pane.process.pid,
        pane=run.pane and run.pane.id,
        window=run.pane and run.pane.window,
        tag=run.tag,
        worktree=run.worktree and _folder(run),
        branch=run.workspace.branch or run.workspace.checked_out,
        clashes=_clashes(engine.store, run),
        artifact=str(archive.artifact_path(engine.home, run)),
        locator=None if closed else str(archive.locator_path(engine.home, run)),
        turn=run.turn,
        task=engine.store.turn(run.id, 1).prompt[:_LONGEST_TASK] if run.turn else None,
        result=result if run.outcome else None,
        cut=len(excerpt) > most or UNSET,
        outcome=run.outcome,
        unread=run.owner == OPERATOR
        and run.seen < run.turn
        and run.outcome in _WORTH_READING
        and not run.opening,
        reason=halt.reason if halt else silent or run.reason,
        permission=run.permission,
        exit_code=run.exit_code,
        retained=tuple(
            replace(each, path=each.path and run.shown(each.path)) for each in run.retained
        ),
        next=command,
        action=action,
        reviews=run.reviews,
        takes_messages=run.takes_messages,
        sandbox=run.sandbox,
        parent=parent and parent.run,
        delivery=deliveries[-1].state if deliveries else None,
        trouble=next((each.trouble for each in expected if each.trouble), None),
        orphaned=subagents.is_orphan(engine.store, run),
        conversation=None if run.discarded else run.conversation,
        successor=run.successor,
        usage=run.usage,
        spent=engine.store.ledger.of(own),
        budget=budgets.budget_of(engine.store, own),
        over_budget=stopped,
        limited_until=run.limit and run.limit.until,
        waits_for_reset=run.waits_for_reset,
        landing=landed.of_run(engine.store, run),
        unlanded_subagents=tuple(each.id for each in landed.waiting_below(engine.store, run)),
        pull_request=pull_request_view(engine.store.latest(run)),
        created=run.created,
        ended=run.ended,
    )


def _folder(run: Run) -> str:
    return (run.remote and run.remote.folder) or run.workspace.path


def _silence(store: Store, host: str | None) -> str | None:
    """The supervisor's time zone need not be its reader's, so it is named."""
    if not (since := store.silent_since(host)):
        return None
    when = f"{clock_time(since, now())} {since.astimezone():%Z}"
    return f"Its host, {host}, has been silent since {when}."


def allowances(store: Store) -> tuple[views.AllowanceView, ...]:
    """As each agent last told them, less those that have reset since."""
    return tuple(
        views.AllowanceView(
            agent=agent,
            window=each.window,
            used_percent=each.used_percent,
            resets=datetime.fromtimestamp(each.resets, UTC) if each.resets else None,
        )
        for agent, run in sorted(store.best_informed.items())
        for each in run.allowances
        if not each.resets or 0 < each.resets - now().timestamp() < LONGEST_WAIT.total_seconds()
    )


def _over_budget(spent: budgets.Standing | None) -> views.OverBudget | None:
    return spent and views.OverBudget(of=spent.payer.name or None, next=spent.next)


def _clashes(store: Store, run: Run) -> tuple[Clash, ...]:
    """A step's latest run has those of the step."""
    step = store.step_of(run)
    return store.clashes.get(step.address if step and step.run == run.id else run.id, ())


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
        over_budget=_over_budget(budgets.holding_step(store, step)) if step.over_budget else None,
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
    return _folder(run) if run and run.workspace.host == step.host else step.workspace.path


def _reason(store: Store, step: Step) -> str | None:
    if step.phase and (silent := _silence(store, step.host)):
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


def pull_request_view(owner: Plan | Run) -> views.PullRequestView | None:
    """Of several, the one that needs the operator, or else the latest that is open."""
    latest_first = reversed(owner.pull_requests)
    shown = max(latest_first, key=lambda each: (bool(each.alert), each.open), default=None)
    return shown and views.PullRequestView(
        url=shown.url,
        state=shown.state,
        checks=shown.checks,
        review=shown.review,
        head=shown.head,
        draft=shown.draft,
        failed=shown.failed,
        following=bool(shown.following),
        rounds=shown.rounds,
        answering=bool(shown.following and shown.following.requests),
        alert=shown.alert,
        alerts=sum(len(each.told) for each in owner.pull_requests),
        trouble=shown.trouble,
    )


def _coordinator(store: Store, plan: Plan) -> str | None:
    if plan.goal:
        return store.step(plan.goal).held_by_whom
    return store.parents[plan.coordinator].run if plan.coordinator else None


def shown(call: Call, step: Step) -> views.StepView:
    """As it stands now."""
    return step_view(call.store, call.store.step(step.address))
