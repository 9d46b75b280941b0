"""Tests a plan's merged work in the background, when it reaches a gate and when it is done."""

from msgspec.structs import replace

from ...recovery.errors import HeelerError, explain
from .. import environments
from ..engine import Engine
from ..engine.store import Store
from ..model.plans import Plan, Together
from ..model.steps import Commits, Step, StepStatus
from ..plans import flow, messages, subplans
from ..system.git import repository
from . import merge, suites, trial, verdict, work
from .trial import Bench
from .work import Work


def _gates(store: Store, plan: Plan) -> list[Step]:
    ready = store.graphs[plan.name].having(StepStatus.READY)
    return [step for step in ready if step.spec.kind == "gate" and not step.spec.candidates]


def _subject(store: Store, plan: Plan) -> Commits:
    """The commits that are to be tested now, if any are."""
    graph = store.graphs[plan.name]
    if not plan.verify or plan.abandoned:
        return {}
    if graph.finished:
        stale = any(step.stale for step in graph.steps.values())
        found = {} if stale else flow.work_for(graph, plan.base)
    else:
        other = flow.for_other_bases(graph, plan.base) if (gates := _gates(store, plan)) else ()
        found = flow.joined(flow.inflow(graph, gate) for gate in gates if gate.name not in other)
    return {repo: tuple(sorted(commits)) for repo, commits in found.items() if commits}


def is_due(store: Store, plan: Plan) -> bool:
    last, subject = plan.together, _subject(store, plan)
    return bool(subject) and not (last and last.work == subject and last.state != "testing")


async def reconcile(engine: Engine, name: str) -> None:
    store = engine.store
    if not (plan := store.plans.get(name)) or engine.shutting_down:
        return
    if not is_due(store, plan):
        if plan.together and _is_outdated(store, plan, plan.together):
            store.put_plan(replace(plan, together=None), "plan.together", state=None)
        return
    if subplans.paused(store, plan):
        return
    subject = _subject(store, plan)

    def overtaken() -> bool:
        if engine.shutting_down or not (now := store.plans.get(name)):
            return True
        # An approval leaves nothing to test until the plan is done, and that may be the same work.
        return _subject(store, now) not in (subject, {}) or _is_withdrawn(store, now, subject)

    _store(store, name, Together(state="testing", work=subject))
    found = await store.unless(overtaken, _test(engine, plan, subject))
    if found and not overtaken():
        with store.transaction():
            _store(store, name, found)
            if found.state == "failed":
                _report(store, store.plans[name], found)


def _is_outdated(store: Store, plan: Plan, last: Together) -> bool:
    return last.state == "testing" or _is_withdrawn(store, plan, last.work)


def _is_withdrawn(store: Store, plan: Plan, tested: Commits) -> bool:
    """Some of it was reopened."""
    steps = (step for step in store.graphs[plan.name].steps.values() if not step.stale)
    standing = flow.joined(step.passes for step in steps if flow.has_work(step))
    return plan.abandoned or any({*its} - {*standing.get(repo, ())} for repo, its in tested.items())


def _store(store: Store, name: str, together: Together) -> None:
    if (plan := store.plans[name]).together != together:
        detail = {"state": together.state, "commit": together.commit, "reason": together.reason}
        store.put_plan(replace(plan, together=together), "plan.together", **detail)


def _report(store: Store, plan: Plan, found: Together) -> None:
    if (to := messages.coordinator_of(plan)) != messages.OPERATOR:
        summary = f"The steps of {plan.name} fail together."
        body = f"{summary}\n{found.reason} Add a step that mends that."
        messages.post(store, plan.name, messages.HEELER, to, body, about=None, summary=summary)


async def _test(engine: Engine, plan: Plan, subject: Commits) -> Together:
    steps = engine.store.graphs[plan.name].ordered()
    kept = (environments.recall_if_kept(engine.home, step.environment) for step in steps)
    found = Together(state="passed", work=subject)
    try:
        if not (environment := next(filter(None, kept), None)):
            raise HeelerError("no_environment", "The environment of its steps is no longer kept.")
        await engine.git_is_ours.wait()
        for each in work.of_commits(engine.store, plan, subject):
            if each.verify and found.state == "passed":
                found = await _with_repository(Bench(engine, each, environment), plan, found)
    except merge.Conflict as conflict:
        return replace(found, state="failed", reason=conflict.cause)
    except (HeelerError, OSError) as error:
        return replace(found, state="untested", reason=explain(error).in_full)
    if not found.evidence:
        return replace(found, state="untested", reason="None of its work is in its own repository.")
    return found


async def _with_repository(bench: Bench, plan: Plan, found: Together) -> Together:
    git, each = bench.git, bench.work
    owed = await merge.due(git, each, await _tip(bench, each, plan))
    commit = await merge.draft(git, each, owed)
    judged = await verdict.judge(bench, commit, suites.of(bench.engine.home, each), lambda _: None)
    found = replace(found, commit=commit, evidence=(*found.evidence, *judged.evidence))
    if judged.failed:
        return replace(found, state="failed", reason=trial.ending(judged.evidence[-1]))
    return found


async def _tip(bench: Bench, each: Work, plan: Plan) -> str:
    """Of its base. Work that began on no branch is merged only with itself."""
    tip = each.into and await repository.resolve(bench.git, f"refs/heads/{each.into}")
    return tip or (each.repo == plan.repo and plan.base_commit) or each.commits[0]
