"""Has a reader judge a step's work, or its candidates: starts it, asks it, and takes its verdict.

A reviewer is a run that the step owns beside its author's. It keeps its conversation from one
round to the next.
"""

import time
from pathlib import Path

from msgspec.structs import replace

from ...recovery import faults
from ...recovery.errors import HeelerError, explain
from ..agents import catalog
from ..engine import Engine
from ..engine.store import Store
from ..model.hosts import Machine
from ..model.runs import Cause, Run, RunState
from ..model.steps import BlockKind, Evidence, Review, Step, StepStatus
from ..model.workspaces import Workspace
from ..runs import archive, remote
from ..runs import transitions as run_transitions
from ..runs.usage_limits import limited_agents
from . import fallbacks, flow, hosting, messages, retries, review_prompts, transitions, usage_limits
from .reminders import has_rested

_MOST_RESTARTS = 3


def is_due(step: Step) -> bool:
    """Its commands have passed, and only a verdict is missing."""
    checked = len(step.evidence) >= len(step.spec.verify)
    return step.phase == "verifying" and bool(step.reviewer_profile) and checked


def has_blocked(step: Step) -> bool:
    """Its work has passed its commands, and got no further."""
    checks = step.evidence[: len(step.spec.verify)]
    passed = len(checks) == len(step.spec.verify) and not any(each.exit_code for each in checks)
    # A script that was cut short, and a refresh that met a conflict, have a handoff too.
    finished = step.handoff and not (step.interrupted or step.unattended)
    return step.status is StepStatus.BLOCKED and bool(step.spec.review and finished) and passed


def reviewer(store: Store, step: Step) -> Run | None:
    return store.runs.get(step.review.run or "")


def _subject(store: Store, step: Step) -> str:
    """Differs whenever what is to be judged does."""
    if step.spec.candidates:
        return " ".join(f"{s.name}:{s.commit}" for s in store.graphs[step.plan].finalists(step))
    return step.commit or ""


def was_asked(store: Store, step: Step, run: Run) -> bool:
    """This run's verdict is awaited, on the work as it is now."""
    return is_due(step) and (step.review.run, step.review.awaits) == (run.id, _subject(store, step))


async def advance(engine: Engine, step: Step) -> None:
    store, run = engine.store, reviewer(engine.store, step)
    if not (run and was_asked(store, step, run)):
        await _ask(engine, step, run)
    elif remote.is_unheard(store, run):
        pass
    elif usage_limits.waiting_run(store, step):
        await _sit_out(engine, step, run)
    elif run.limit and run.cause is Cause.EXITED:  # That limit has been lifted.
        await _ask(engine, step, run)
    elif run.state is RunState.LOST or run.cause in (Cause.SHUTDOWN, Cause.FINISHED):
        if step.review.restarts < _MOST_RESTARTS:
            await _ask(engine, step, run)
        else:
            _give_up(store, step, "Its reviewer keeps being lost.")
    elif run.state.at_rest:
        why = run.reason or ("was stopped" if run.cause is Cause.ASKED else "has ended")
        _give_up(store, step, f"Its reviewer gave no verdict: it {why.rstrip('.')}.")
    elif _overdue(engine, step, run):
        limit = engine.settings.limits.verify_seconds
        with store.transaction():
            run_transitions.stop(store, run, Cause.FINISHED)
            _give_up(store, step, f"Its reviewer gave no verdict in {limit} s (verify_seconds).")
    elif has_rested(store, run):
        _remind(engine, step, run)


async def _sit_out(engine: Engine, step: Step, run: Run) -> None:
    """Its usage limit. A reviewer that cannot be told to go on is asked afresh."""
    if not usage_limits.is_over(engine.store, step, run):
        if run.limit and fallbacks.is_far(run.limit) and _has_stand_in(engine, step):
            await _ask(engine, step, run)
    elif run.state.live and run.takes_messages:
        usage_limits.tell_to_go_on(engine.store, step, run)
    else:
        await _ask(engine, step, run)


def _has_stand_in(engine: Engine, step: Step) -> bool:
    try:
        machine = hosting.machine(engine, step)
        return bool(fallbacks.first_free(engine, machine, _own(engine, step, machine)))
    except HeelerError:
        return False


def needs_a_look(engine: Engine, step: Step) -> bool:
    if not is_due(step):
        return False
    run = reviewer(engine.store, step)
    if step.reason:  # It waits for an agent that is free to review it.
        return True
    if (
        not run
        or usage_limits.waiting_run(engine.store, step)
        or remote.is_unheard(engine.store, run)
    ):
        return False
    return has_rested(engine.store, run) or _overdue(engine, step, run)


def _overdue(engine: Engine, step: Step, run: Run) -> bool:
    since = max(step.review.since, run.went_on)
    return time.monotonic() - since > engine.settings.limits.verify_seconds


def _remind(engine: Engine, step: Step, run: Run) -> None:
    store = engine.store
    if step.review.reminded or not run.takes_messages:
        _give_up(store, step, "Its reviewer ended its turn without a verdict.")
        return
    with store.transaction():
        store.put_step(replace(step, review=replace(step.review, reminded=True)), "step.idle")
        how = review_prompts.how_to_answer(step, catalog.named(engine.settings, run.agent))
        _tell(store, step, run, "You have given no verdict.", f"{step.address} waits. {how}")


def _tell(store: Store, step: Step, run: Run, summary: str, body: str) -> None:
    messages.post(store, step.plan, messages.HEELER, run.id, body, about=None, summary=summary)


def _give_up(store: Store, step: Step, reason: str) -> None:
    _block(store, replace(step, review=replace(step.review, awaits=None)), reason)


def _block(store: Store, step: Step, reason: str) -> None:
    kind = BlockKind.NEEDS_INPUT
    transitions.move(store, step, StepStatus.BLOCKED, block_kind=kind, reason=reason)


async def _ask(engine: Engine, step: Step, earlier: Run | None) -> None:
    store, unanswered = engine.store, step.review.awaits is not None
    # An answer to an earlier question must not be taken for the answer to this one.
    listening = bool(earlier and earlier.state.live and earlier.takes_messages and not unanswered)
    listening = listening and bool(
        earlier and earlier.agent not in limited_agents(store, step.host)
    )
    if earlier and not listening and earlier.state not in (RunState.CLOSED, RunState.RETAINED):
        run_transitions.stop(store, earlier, Cause.FINISHED)
        return
    subject = _subject(store, step)
    try:
        choice = _choice(engine, step, earlier if listening else None)
        relieved = earlier if earlier and earlier.limit and unanswered else None
        if earlier and earlier.agent != choice.agent.name:
            earlier, listening = None, False
        remembers = listening or bool(earlier and archive.has_transcript(earlier))
        prompt = await review_prompts.write(engine, step, choice.agent, again=remembers)
    except fallbacks.Limited as limited:
        if step.reason != limited.message:
            store.put_step(replace(step, reason=limited.message), "step.waits", reason=str(limited))
        return
    except (HeelerError, OSError) as error:
        if faults.passes(error):
            raise
        if current := store.unchanged(step):
            _give_up(store, current, f"Its reviewer could not start: {explain(error).in_full}")
        return
    if not (current := store.unchanged(step)) or subject != _subject(store, current):
        return
    if earlier and listening and not store.runs[earlier.id].state.live:
        return
    with store.transaction():
        if earlier and listening:
            _tell(store, step, run := earlier, f"{step.name} is ready for review again.", prompt)
        else:
            run = _start(engine, step, choice, prompt, earlier and store.runs[earlier.id])
        restarts = step.review.restarts + 1 if step.review.awaits == subject else 0
        if relieved:
            restarts = step.review.restarts
            if not earlier:
                usage_limits.tell_of_relief(store, current, relieved, run.profile)
        asked = Review(run=run.id, awaits=subject, since=time.monotonic(), restarts=restarts)
        store.put_step(
            replace(current, review=asked, reason=None), "step.reviewing", reviewer=run.id
        )


def _choice(engine: Engine, step: Step, listener: Run | None) -> catalog.Choice:
    """A fallback that is still there stays on, since it knows the earlier rounds."""
    machine = hosting.machine(engine, step)
    own = _own(engine, step, machine)
    if listener and listener.profile != own.profile_name:
        return fallbacks.standing_in(engine, machine, own, listener.profile)
    last = reviewer(engine.store, step)
    relief = last and last.limit and fallbacks.is_far(last.limit)
    other = fallbacks.first_free(engine, machine, own) if relief else None
    return other or fallbacks.available(engine, machine, own)


def _own(engine: Engine, step: Step, machine: Machine) -> catalog.Choice:
    """Whatever its profile allows, it only reads."""
    settings, graph = engine.settings, engine.store.graphs[step.plan]
    name = step.reviewer_profile or ""
    authors = graph.finalists(step) if step.spec.candidates else [step]
    agents = [engine.store.plans[step.plan].defaults.agent, *(s.spec.agent for s in authors)]
    inherited = next((each for each in agents if each not in (None, "shell")), None)
    agent = None if settings.profile(name).agent else inherited
    choice = catalog.choose(settings, machine, name, agent, None)
    if not choice.agent.reads_prose:
        raise HeelerError("no_reviewer", f"The profile `{name}` runs scripts, and reads no task.")
    access = "research" if choice.profile.access == "research" else "read"
    return choice._replace(profile=replace(choice.profile, access=access))


def _start(
    engine: Engine, step: Step, choice: catalog.Choice, prompt: str, earlier: Run | None
) -> Run:
    store, plan = engine.store, engine.store.plans[step.plan]
    checkout = step.spec.project or plan.checkout
    folder = step.workspace.path if step.workspace else checkout
    folder = folder if step.host or Path(folder).is_dir() else step.repo
    return run_transitions.create(
        store,
        run_transitions.new_id(store.runs),
        name=f"{step.name}-{'judge' if step.spec.candidates else 'review'}",
        choice=choice,
        owner=f"plan-{plan.slug}",
        repo=step.repo,
        workspace=Workspace(kind="dir", path=folder, host=step.host),
        environment=step.environment,
        task=prompt,
        reviews=step,
        continues=earlier,
    )


def decide(store: Store, step: Step, by: str, *, accepted: bool, note: str) -> None:
    """For a step that is under review, or that its review has left blocked."""
    word = "accept" if accepted else "reject"
    verdict = Evidence(
        command=f"verdict of {by}: {word}",
        exit_code=int(not accepted),
        output=note,
        commit=step.commit,
        seconds=round(time.monotonic() - step.review.since, 3) if step.review.awaits else 0,
    )
    # The operator may speak before the reviewer, whose answer then no longer counts.
    awaits = step.review.awaits if by != step.reviewer_profile else None
    step = replace(
        step,
        evidence=(*step.evidence[: len(step.spec.verify)], verdict),
        verdicts=(*step.verdicts, verdict),
        review=replace(step.review, awaits=awaits),
        rejections=step.rejections + (not accepted),
        reason=None,
    )
    with store.transaction():
        step = store.put_step(step, "step.verdict", by=by, verdict=word, commit=step.commit)
        reason = f"Its review rejects it: {' '.join(note.split())[:300] or 'it gave no reason.'}"
        if accepted:
            status = StepStatus.VERIFIED if step.spec.verify else StepStatus.DONE
            transitions.move(store, step, status, by_hand=True)
            # It was kept for a retry that will not come, and its worktree with it.
            if (author := store.runs.get(step.run or "")) and author.state is RunState.RETAINED:
                run_transitions.stop(store, author, Cause.FINISHED)
        elif step.rejections < step.spec.rounds:
            retries.hand_back(store, step, reason, verdict)
        else:
            _block(store, step, f"That was the last of {step.spec.rounds} rounds. {reason}")


def dismiss(store: Store, step: Step) -> None:
    """End a reviewer that has nothing more to do. One that has answered first ends its turn."""
    if not (run := reviewer(store, step)) or is_due(step):
        return
    at_work = step.status is StepStatus.WORKING
    answered = step.review.awaits is None and (flow.has_work(step) or step.status.mendable)
    if run.state is RunState.LOST or (
        run.state.live and not at_work and (run.state is RunState.IDLE or not answered)
    ):
        run_transitions.stop(store, run, Cause.FINISHED)
