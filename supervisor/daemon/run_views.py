"""Turns runs into the views that callers get."""

from datetime import UTC, datetime
from itertools import chain

from msgspec import UNSET
from msgspec.structs import replace

from ...recovery.journal import now
from .. import text
from ..api import views
from ..api.views import RunView
from ..delegation import subagents
from ..engine import Engine, budgets
from ..engine.store import Store
from ..landing import landed
from ..model.allowances import LONGEST_WAIT, zoned_time
from ..model.clashes import Clash
from ..model.hosts import LOCAL
from ..model.plans import Plan
from ..model.runs import OPERATOR, Outcome, Run, RunState
from ..model.spending import Payer
from ..residue import advice
from ..runs import archive
from ..runs.transitions import title_of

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
    stopped = over_budget_view(budgets.holding_run(engine.store, run)) if halt else None
    silent = None if run.state.at_rest else host_silence(engine.store, run.workspace.host)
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
        cwd=folder_of(run),
        pid=None if run.remote else run.pane and run.pane.process.pid,
        pane=run.pane and run.pane.id,
        window=run.pane and run.pane.window,
        tag=run.tag,
        worktree=run.worktree and folder_of(run),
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


def folder_of(run: Run) -> str:
    return (run.remote and run.remote.folder) or run.workspace.path


def host_silence(store: Store, host: str | None) -> str | None:
    if not (since := store.silent_since(host)):
        return None
    return f"Its host, {host}, has been silent since {zoned_time(since, now())}."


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


def over_budget_view(spent: budgets.Standing | None) -> views.OverBudget | None:
    return spent and views.OverBudget(of=spent.payer.name or None, next=spent.next)


def _clashes(store: Store, run: Run) -> tuple[Clash, ...]:
    """A step's latest run has those of the step."""
    step = store.step_of(run)
    return store.clashes.get(step.address if step and step.run == run.id else run.id, ())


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
