"""Hands feedback to the agents, each time in the transaction that records it as handed on."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ...recovery.artifacts import fenced
from ...recovery.errors import BadInput, HeelerError, Refused
from ...recovery.journal import now
from ..agents import catalog
from ..delegation import follow_ups
from ..landing import pull_requests, work
from ..landing.mending import Mending
from ..landing.merge import Obstacle
from ..model.plans import Defaults, Plan
from ..model.pull_requests import Request
from ..model.runs import Cause, Run
from ..model.steps import Step, StepStatus
from ..plans import flow, gater, mends, messages, refresh, retries
from ..residue import advice, revival
from ..runs import transitions
from ..system.git import repository
from . import feedback
from .feedback import Feedback
from .records import Pull
from .routing import Router, last_commits

_STOP_SECONDS = 60
_TASK_SHOWN = 8000
_WAITS = "Feedback on the pull request waits."
_PURPOSE = mends.Purpose(
    "Answer feedback on the pull request",
    "Work that was finished is now in a pull request, and your worktree has it. Make the smallest "
    "change that answers the feedback below and keeps what the work was meant to do. Do not weaken "
    "a test or a check to make it pass.",
)


async def hand_on(pull: Pull, found: Sequence[Feedback]) -> None:
    """What an agent cannot take just now stays new, and is found again by a later look."""
    await _fetch_head(pull)
    owner, shares = pull.owner, defaultdict[str | None, list[Feedback]](list)
    for each in _one_message_of(pull, found):
        shares[await _receiver(pull, each)].append(each)
    if for_a_mend := shares.pop(None, None):
        await _to_a_mend(pull, for_a_mend)
    if isinstance(owner, Run) and (for_the_worker := shares.pop(owner.id, None)):
        await _to_the_worker(pull, for_the_worker)
    with pull.engine.store.transaction():
        for address, share in shares.items():
            if step := pull.engine.store.find_step(address or ""):
                _to_a_step(pull, step, share)


def _one_message_of(pull: Pull, found: Sequence[Feedback]) -> Sequence[Feedback]:
    limit = pull.engine.settings.limits.message_bytes
    for count in range(1, len(found)):
        if len(feedback.message(pull.record.url, found[: count + 1]).encode()) > limit:
            return found[:count]
    return found


async def _fetch_head(pull: Pull) -> None:
    """The lines of a comment are those of the head, to which others may have pushed."""
    git, record = pull.git, pull.record
    if not await repository.resolve(git, record.head):
        target = await pull_requests.target(git, pull.following.into)
        await pull_requests.pushed(git, target.push_to, record.branch)


async def _receiver(pull: Pull, found: Feedback) -> str | None:
    """A step's address or the worker's id, or None for a new mend."""
    engine, owner, plan = pull.engine, pull.owner, pull.steps_plan
    if plan and (address := await Router(pull, plan).step_for(found)):
        return address
    if isinstance(owner, Run) and not advice.is_script(engine, owner):
        within_reach = owner.state.live or not advice.against_reviving(engine, owner)
        if within_reach:
            return owner.id
    for step in mends.unfinished(engine.store, plan) if plan else ():
        its = step if step.mend else engine.store.step(f"{step.plan}/{step.spec.needs[0]}")
        # With one in another repository, the feedback waits until that is over.
        if its.repo == pull.record.repo:
            return its.address
    return None


def _record(pull: Pull, share: Sequence[Feedback], to: str, had: str | None) -> None:
    record, following = pull.record, pull.following
    threads = {each.thread.id: each.thread for each in share if each.thread}
    # One reply answers all that was said in a thread during the round.
    asked = {each.thread for each in following.requests if each.reply is None}
    new = [
        Request(
            mark=secrets.token_hex(8),
            to=to,
            had=had,
            thread=thread.id,
            comment=thread.comments[0].database_id,
        )
        for thread in threads.values()
        if thread.id not in asked
    ]
    new += [Request(mark="", to=to)] * any(not each.thread for each in share)
    keys, rounds = [key for each in share for key in each.keys], record.rounds
    if "/" not in to:
        end_wait(pull)
    pull.change(
        "handed_on",
        {"to": to, "feedback": keys},
        following=replace(following, requests=(*following.requests, *new)),
        rounds=rounds + (not following.in_hand),
        seen=(*record.seen, *keys),
        answered=record.answered | dict.fromkeys(threads, to),
        changed=now(),
    )


def _to_a_step(pull: Pull, step: Step, share: Sequence[Feedback]) -> None:
    engine, store = pull.engine, pull.engine.store
    # One that is at work might say done without having read it.
    if step.phase in ("running", "verifying") or step.status is StepStatus.DROPPED:
        return
    _record(pull, share, step.address, last_commits(store, step))
    if retries.needs_reopening(step):
        retries.reopen(engine, step, pull.environment)
    body = feedback.message(pull.record.url, share)
    summary = "There is feedback on the pull request."
    messages.post(
        store, step.plan, messages.HEELER, step.address, body, about=step.address, summary=summary
    )
    refresh.ask(engine, store.plans[step.plan], pull.environment)


async def _to_a_mend(pull: Pull, share: Sequence[Feedback]) -> None:
    engine, owner, record = pull.engine, pull.owner, pull.record
    try:
        if isinstance(owner, Plan):
            commits = flow.work_for(engine.store.graphs[owner.name], pull.following.into)
            works = work.of_commits(engine.store, owner, commits, pull.following.into)
        else:
            works = (await work.of_run(engine, pull.git, owner, pull.following.into)).works
        for found in (each for each in works if each.repo == record.repo):
            ours = any(each.commit == record.head for each in owner.landings)
            theirs = not ours and await repository.resolve(pull.git, record.head)
            cause = feedback.message(record.url, share)
            obstacle = Obstacle("feedback", cause, "", found, theirs or found.commits[0])
            await mend(pull, obstacle, lambda step: _record(pull, share, step.address, None))
    except (BadInput, Refused) as error:
        _leave(pull, share, f"No mend could be started for the feedback: {error.in_full}")


async def mend(pull: Pull, obstacle: Obstacle, then: Callable[[Step], None]) -> None:
    following = pull.following
    who = Defaults(profile=following.profile, agent=following.agent)
    mending = Mending(pull.engine, pull.environment, pull.owner, who, True, lambda _: None)
    await mending.add(obstacle, _PURPOSE if obstacle.code == "feedback" else mends.JOINING, then)


def _leave(pull: Pull, share: Sequence[Feedback], why: str) -> None:
    pull.get_stuck(why, seen=(*pull.record.seen, *(key for each in share for key in each.keys)))


def _wait_for_budget(pull: Pull, share: Sequence[Feedback], spent: HeelerError) -> None:
    """The feedback stays new, so the first look after the budget is raised hands it on."""
    why = f"{_WAITS} {spent.in_full}"
    pull.alert(f"budget {share[0].keys[0]}", why, stuck=why)


def end_wait(pull: Pull) -> None:
    """No feedback waits for the worker's budget any more."""
    if (pull.record.stuck or "").startswith(_WAITS):
        pull.change("changed", stuck=None)


async def _to_the_worker(pull: Pull, share: Sequence[Feedback]) -> None:
    engine, store = pull.engine, pull.engine.store
    words = feedback.message(pull.record.url, share)
    pushes = (each for each in reversed(pull.owner.landings) if each.url == pull.record.url)
    had = next((each.work[0] for each in pushes), None)
    if (run := _worker(pull)).state.live:
        try:
            run = await follow_ups.accept(engine, run.id, words)
        except Refused as refusal:
            if refusal.code == "over_budget":
                _wait_for_budget(pull, share, refusal)
                return
            if refusal.code in ("turn_open", "undelivered"):
                return
            # It takes no message, or none so long, but it does take a prompt.
            transitions.stop(store, store.runs[run.id], Cause.FINISHED)
            await store.within(_STOP_SECONDS, lambda: store.runs[run.id].state.at_rest)
        else:
            with store.transaction():
                _record(pull, share, run.id, had)
                follow_ups.begin(store, store.runs[run.id], words)
            return
    crowded = gater.taken_places(store) >= engine.settings.limits.live_runs
    if not _worker(pull).state.at_rest or crowded or engine.shutting_down:
        return
    try:
        revival.check(engine, _worker(pull), pull.environment)
    except (BadInput, Refused) as error:
        if error.code == "over_budget":
            _wait_for_budget(pull, share, error)
        else:
            _leave(pull, share, f"The feedback cannot reach its agent: {error.in_full}")
        return
    with store.transaction():
        _record(pull, share, run.id, had)
        revival.revive(engine, _worker(pull), pull.environment, _reminder(pull, run) + words)


def _worker(pull: Pull) -> Run:
    run = pull.owner
    assert isinstance(run, Run)
    return run


def _reminder(pull: Pull, run: Run) -> str:
    """For an agent that begins each run with no memory of the last."""
    store, agent = pull.engine.store, catalog.named(pull.engine.settings, run.agent)
    first = store.runs.get(run.origin, run)
    if (agent.announces_itself and Path(run.transcript or "").is_file()) or not first.turn:
        return ""
    task = fenced(store.turn(first.id, 1).prompt[:_TASK_SHOWN])
    return f"The commits on your branch were made for this task, which is done:\n\n{task}\n\n"
