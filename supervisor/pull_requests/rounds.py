"""Does what is due for a pull request that is followed: hand feedback on, push, and reply."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ...recovery.errors import BadInput, HeelerError, Refused
from ..landing import work
from ..landing.land import Lander
from ..landing.merge import Obstacle
from ..landing.pull_requests import Options
from ..landing.work import Work
from ..model.plans import Plan
from ..model.pull_requests import Request
from ..model.runs import Landing, Run
from ..system.gh import Denied
from ..text import plural, tail
from . import feedback, handing, pushes, records
from . import status as standing
from .github import GitHub, Status, Thread
from .records import Pull

_CAUSE_SHOWN = 1000


async def advance(pull: Pull, github: GitHub, status: Status) -> None:
    if isinstance(plan := pull.owner, Plan) and plan.abandoned:
        pull.change("unfollowed", following=None)
        return
    await _conclude(pull, github)
    if not (pull.is_followed and pull.at_rest):
        return
    # Also just before a push, which would outdate a comment that came during the round.
    threads = await github.threads()
    found = await feedback.of_reviews(pull, github, status, threads)
    found += await feedback.of_checks(pull, github, status)
    if found:
        await handing.hand_on(pull, found)
        return
    handing.end_wait(pull)
    _note_outdated(pull, threads)
    if pull.following.in_hand:
        await _deliver(pull, github)


def _note_outdated(pull: Pull, threads: Sequence[Thread]) -> None:
    """Before a push, so that the next look can tell which threads that has outdated."""
    due = pull.following.in_hand and pull.finished
    outdated = tuple(each.id for each in threads if each.is_outdated) if due else None
    pull.change("changed", following=replace(pull.following, outdated=outdated))


async def _deliver(pull: Pull, github: GitHub) -> None:
    """Push the round's work and reply, once that work is finished."""
    if run := pull.failed_worker:
        why = f"{run.id} did not finish its work on the feedback, so nothing was pushed."
        pull.alert(f"worker {pull.fingerprint}", why, stuck=why)
    elif pull.finished and pull.fingerprint != pull.following.refused and await _push(pull):
        # Testing may take long, and no reply is to tell of a push that came after the merge.
        if ((latest := await github.status()).state or "").upper() in ("MERGED", "CLOSED"):
            await standing.take_in(pull, latest)
        else:
            await _conclude(pull, github)


async def _conclude(pull: Pull, github: GitHub) -> None:
    """Post the replies that are due, and stop if that was the last round."""
    due = [each for each in pull.following.requests if each.reply]
    threads = await github.threads() if due else []
    for request in due:
        await _reply(pull, github, request, threads)
    rounds = pull.record.rounds
    if not pull.following.requests and rounds >= pull.engine.settings.limits.follow_rounds:
        pull.get_stuck(
            f"Heeler has stopped following the pull request after {plural(rounds, 'round')}, and "
            f"further feedback is left to you. To follow it again: {pull.land_command}",
            following=None,
        )


async def _reply(pull: Pull, github: GitHub, request: Request, threads: Sequence[Thread]) -> None:
    """Only the thread can say whether a reply was posted before a crash or a time-out."""
    said = [each.body or "" for t in threads if t.id == request.thread for each in t.comments]
    posted = any(feedback.signature(request.mark) in body for body in said)
    if said and request.comment and request.reply and not posted:
        try:
            await github.reply(request.comment, request.reply)
        except Denied as refusal:
            pull.get_stuck(f"The work is pushed, but a reply was not posted. {refusal.message}")
    left = tuple(each for each in pull.following.requests if each != request)
    following = replace(pull.following, requests=left)
    pull.change("replied", {"thread": request.thread}, following=following)


async def _push(pull: Pull) -> bool:
    """Returns whether the pull request has the round's work now."""
    fingerprint = pull.fingerprint

    def overtaken() -> bool:
        return not pull.is_followed or not pull.finished or pull.fingerprint != fingerprint

    try:
        return bool(await pull.engine.store.unless(overtaken, _land(pull)))
    except Obstacle as obstacle:
        await _answer(pull, obstacle, fingerprint)
        return False
    except HeelerError as error:
        if not pull.engine.shutting_down:
            why = f"The work on the feedback is not pushed yet. {_shown(pull, error.message)}"
            pull.alert(f"push {error.code} {fingerprint}", why, stuck=why)
        raise


async def _answer(pull: Pull, obstacle: Obstacle, fingerprint: str) -> None:
    """With a mend, but with only one in a round."""
    why = f"The work on the feedback was not pushed: {_shown(pull, obstacle.cause)}"

    def repaired(_: object) -> None:
        following = replace(pull.following, repaired=True)
        pull.change("mending", {"cause": obstacle.code}, following=following)

    if not pull.following.repaired:
        try:
            await handing.mend(pull, obstacle, repaired)
            return
        except (BadInput, Refused) as error:
            why += f"\nNo mend could be started: {error.message}"
    why += f"\nTo go on: {pull.land_command} --mend"
    pull.get_stuck(why, following=replace(pull.following, refused=fingerprint))


def _shown(pull: Pull, cause: str) -> str:
    first, _, rest = pull.without_secrets(cause).partition("\n")
    return f"{first}\n{tail(rest, _CAUSE_SHOWN)}".strip()


async def _work(pull: Pull) -> list[Work]:
    """As for an agent, so that nothing gets past a gate."""
    engine, owner, into = pull.engine, pull.owner, pull.following.into
    if isinstance(owner, Run):
        return (await work.of_run(engine, pull.git, owner, into)).works
    works = work.of_plan(engine.store, owner, into, partial=False, agent=True).works
    return [each for each in works if each.repo == pull.record.repo]


async def _land(pull: Pull) -> bool:
    engine, owner, fingerprint = pull.engine, pull.owner, pull.fingerprint
    if not (works := await _work(pull)):
        raise Refused("no_work", "It has no commits any more.")

    def check() -> None:
        if not (pull.is_followed and pull.finished and pull.fingerprint == fingerprint):
            raise Refused("plan_changed", "It has changed meanwhile.")

    def record(landed: Work, landing: Landing) -> None:
        with engine.store.transaction():
            records.add_landing(engine.store, pull.owner, landing)
            pushes.pushed(pull, landed, landing)

    lander = Lander(
        engine=engine,
        environment=pull.environment,
        cwd=Path(next(iter(works[0].checkouts), owner.repo)),
        squash=pull.following.squash,
        pr=Options(adding_to=pull.record.url),
        message=None,
        by_agent=True,
        check=check,
        record=record,
    )
    await lander.land(works)
    # A landing that adds nothing is not recorded, and ends the round all the same.
    [landing] = lander.landings
    pushes.pushed(
        pull, works[0], landing if landing.url else replace(landing, commit=pull.record.head)
    )
    return True
