"""Lets a step sit out its agent's usage limit, and then continues it, or hands it over before."""

import shlex
from contextlib import suppress
from datetime import timedelta

from msgspec.structs import replace

from ...recovery import spool
from ...recovery.errors import HeelerError
from ...recovery.journal import now
from .. import text
from ..agents import catalog
from ..engine import Engine
from ..engine.announcements import announce
from ..engine.store import Store
from ..model.runs import Cause, Run
from ..model.steps import Step, StepStatus
from ..runs.usage_limits import worked
from . import fallbacks, hosting, messages, retries, subplans, transitions

# The vendor's clock may be a little behind, and an agent may be about to go on by itself.
_GRACE = timedelta(seconds=2)
_LAST_WORDS, _TURNS_SEARCHED = 4000, 20

_SUMMARY = "The usage limit has reset."
GO_ON = (
    f"{_SUMMARY} It broke off your last turn. Continue where you stopped, without doing twice "
    "what is done."
)


def waiting_run(store: Store, step: Step) -> Run | None:
    """Its agent, reviewer or judge, if all that keeps the step from moving is that one's limit."""
    at_work = {"running": step.own_run, "verifying": step.review.awaits and step.review.run}
    run = store.limited_runs.get(at_work.get(step.phase or "") or "")
    return run if run and (run.state.live or run.cause is Cause.EXITED) else None


def takes_a_place(store: Store, step: Step) -> bool:
    """Among its plan's `parallel`. It gives that up until its reset, and then has first call."""
    run = waiting_run(store, step)
    return not (step.holder or (run and run.limit and run.limit.until > now()))


def is_over(store: Store, step: Step, run: Run) -> bool:
    """The limit has reset, and the plan has room for this step again."""
    if not run.limit or run.limit.until + _GRACE > now():
        return False
    others = store.graphs[step.plan].having(StepStatus.WORKING)
    busy = sum(not (each.holder or waiting_run(store, each)) for each in others)
    return busy < store.plans[step.plan].parallel


def needs_a_look(engine: Engine, step: Step) -> bool:
    """A fallback becomes free, or a sub-plan's step waits, with no event for this step."""
    if step.phase == "running" and _sub_plan_waits(engine, step) != (step.paused_at is not None):
        return True
    if not ((run := waiting_run(engine.store, step)) and run.limit):
        return False
    may_hand_over = any(each.fallback for each in engine.settings.profiles.values())
    return (may_hand_over and fallbacks.is_far(run.limit)) or is_over(engine.store, step, run)


def _sub_plan_waits(engine: Engine, goal: Step) -> bool:
    store = engine.store
    if not (goal.spec.timeout and goal.sub_plan and store.limited_runs):
        return False
    obstacles = fallbacks.Obstacles(engine)
    graphs = (
        store.graphs[plan.name] for plan in subplans.family(store, store.plans[goal.sub_plan])
    )
    return any(
        any(waiting_run(store, step) for step in graph.having(StepStatus.WORKING))
        or any(obstacles.of(graph.steps[name]) for name in graph.startable)
        for graph in graphs
    )


def time_used(step: Step, run: Run) -> float:
    """Of its `timeout`."""
    return step.prepared_in + (worked(run) if step.paused_at is None else step.paused_at)


def keep_goals_time(engine: Engine, step: Step, run: Run) -> Step:
    """A goal's `timeout` stands still while a limit holds up a step of its sub-plan."""
    waits = _sub_plan_waits(engine, step)
    if waits == (step.paused_at is not None):
        return step
    if waits:
        return engine.store.put_step(replace(step, paused_at=worked(run)), "step.timeout_paused")
    going = replace(step, prepared_in=time_used(step, run) - worked(run), paused_at=None)
    return engine.store.put_step(going, "step.timeout_resumed")


def advance(engine: Engine, step: Step, run: Run) -> None:
    """For a step whose own agent waits."""
    if engine.shutting_down or spool.pending(engine.home, run.id):
        return
    if not is_over(engine.store, step, run):
        _hand_over(engine, step, run)
    elif run.state.live and run.takes_messages:
        tell_to_go_on(engine.store, step, run)
    else:
        with engine.store.transaction():
            _start_again(engine.store, step, run, "step.continued", resumes=True)
            _post(engine.store, step, step.address)


def tell_to_go_on(store: Store, step: Step, run: Run) -> None:
    """The wait ends in the transaction that queues the message, so that goes out once."""
    with store.transaction():
        store.put_run(run.after_waiting(), "run.continued")
        message = _post(store, step, run.id)
        delivery = next(each for each in store.open_deliveries(run.id) if each.message == message)
        store.put_delivery(replace(delivery, turn=run.turn), None)


def _post(store: Store, step: Step, to: str) -> str:
    heeler = messages.HEELER
    return messages.post(store, step.plan, heeler, to, GO_ON, about=None, summary=_SUMMARY).id


def _hand_over(engine: Engine, step: Step, run: Run) -> None:
    store, other = engine.store, None
    if run.limit and fallbacks.is_far(run.limit) and step.spec.kind != "run":
        with suppress(HeelerError):
            machine = hosting.machine(engine, step)
            other = fallbacks.first_free(
                engine, machine, fallbacks.asked_for(engine, step, machine)
            )
    if not other:
        return
    with store.transaction():
        said = tell_of_relief(store, step, run, other.profile_name)
        step = transitions.logged(store, step, messages.HEELER, said)
        step = replace(step, attempts=retries.with_attempt(step, f"{said} {_so_far(engine, run)}"))
        _start_again(store, step, run, "step.preparing", resumes=False)


def tell_of_relief(store: Store, step: Step, run: Run, profile: str) -> str:
    what = "its review" if run.reviews else "the step"
    said = f"`{run.agent}` met its usage limit, so the profile `{profile}` takes {what} over."
    store.put_step(step, "step.handed_over", agent=run.agent, to=profile)
    look = shlex.join(["heeler", "step", "show", step.address])
    announce(store, f"relief of {run.id}", "limit", step, said, look)
    return said


def _so_far(engine: Engine, run: Run) -> str:
    told = (
        "Nothing was wrong with the work so far. `git status`, `git diff` and `git log` show it, "
        "uncommitted files included. Go on from there."
    )
    agent = catalog.agents(engine.settings).get(run.agent)
    words = agent.last_words(run.transcript) if agent and run.transcript else ""
    if not words:
        store, turns = engine.store, range(run.turn, max(0, run.turn - _TURNS_SEARCHED), -1)
        good = next((turn for turn in turns if store.turn(run.id, turn).outcome == "ok"), run.turn)
        words = store.results.get(run.id, good).tail(_LAST_WORDS)
    return f"{told}\n\nIts last words:\n{text.tail(words, _LAST_WORDS)}" if words else told


def _start_again(store: Store, step: Step, run: Run, event: str, *, resumes: bool) -> None:
    """In the same workspace, with what is left of its `timeout`."""
    again = replace(step, phase="preparing", resumes=resumes, carries_on=True)
    again = replace(again, prepared_in=time_used(step, run), paused_at=None)
    store.put_step(again, event)
