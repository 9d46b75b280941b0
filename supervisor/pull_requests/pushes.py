"""Records a landing: with it the pull request that it opened, or the round that it ends."""

import secrets
from collections.abc import Mapping

from msgspec.structs import replace

from ...recovery.errors import Refused
from .. import environments
from ..engine import Engine
from ..landing import pull_request_body
from ..landing.work import Work
from ..model.pull_requests import Checks, Following, PullRequest, PullState, Request
from ..model.runs import Landing, Run
from ..model.steps import StepStatus
from . import records
from .feedback import signature
from .records import Owner, Pull
from .routing import last_commits

_HEADS_REMEMBERED = 4


def keep(
    engine: Engine,
    owner: Owner,
    landed: Work,
    landing: Landing,
    environment: Mapping[str, str],
    draft: bool,
    follow: Following | None,
) -> None:
    """Store the pull request that a command has opened or pushed to. Safe to repeat."""
    assert landing.url
    same = (e for e in owner.pull_requests if (e.url, e.repo) == (landing.url, landing.repo))
    known = next(same, None)
    record = known or PullRequest(
        id=f"pull-{secrets.token_hex(8)}",
        url=landing.url,
        repo=landing.repo,
        into=landing.into,
        branch=landed.branch,
        head=landing.commit,
        pushed=landing.time,
        changed=landing.time,
        draft=draft,
    )
    # A later lander's login may be the one that works.
    environments.keep(engine.home, record.id, environment)
    record = replace(record, state=PullState.OPEN, changed=landing.time, stuck=None)
    if follow:
        requests = record.following.requests if record.following else ()
        following = replace(follow, into=landed.into or landing.into, requests=requests)
        record = replace(record, following=following, rounds=int(bool(requests)))
    with engine.store.transaction():
        if record != known:
            event = "changed" if known else "opened"
            records.put(engine.store, owner, record, event, {"following": bool(record.following)})
        pushed(records.find(engine, owner, record.id), landed, landing)


def unfollow(engine: Engine, owner: Owner) -> None:
    if not owner.pull_requests:
        raise Refused("no_pull_request", f"`{owner.name}` has no pull request.")
    with engine.store.transaction():
        for each in owner.pull_requests:
            records.find(engine, owner, each.id).change("unfollowed", following=None, stuck=None)


def pushed(pull: Pull, landed: Work, landing: Landing) -> None:
    """The pull request has this work now. Safe to repeat."""
    record = pull.record
    with pull.engine.store.transaction():
        if landing.commit != record.head:
            earlier = (each for each in (*record.replaced, record.head) if each != landing.commit)
            pull.change(
                "pushed",
                {"commit": landing.commit},
                head=landing.commit,
                replaced=(*earlier,)[-_HEADS_REMEMBERED:],
                pushed=landing.time,
                changed=landing.time,
                checks=Checks.NONE,
                failed=(),
            )
        if record.following and record.following.in_hand and pull.finished:
            _end_round(pull, landed, landing)


def _end_round(pull: Pull, landed: Work, landing: Landing) -> None:
    """The replies are worded now, while the handoffs are those of what was pushed."""
    following = pull.following
    answered = (
        replace(each, reply=reply)
        for each in following.requests
        if each.thread and (reply := each.reply or _reply(pull, each, landed, landing))
    )
    following = replace(following, requests=tuple(answered), repaired=False, refused=None)
    detail = {"round": pull.record.rounds}
    pull.change("round_ended", detail, following=following, stuck=None, changed=landing.time)


def _reply(pull: Pull, request: Request, landed: Work, landing: Landing) -> str | None:
    engine, owner = pull.engine, pull.owner
    run = owner if isinstance(owner, Run) else None
    safe = pull_request_body.publisher(engine, pull.environment, landed, run)
    step = engine.store.find_step(request.to)
    if step and step.status is not StepStatus.DROPPED:
        author, ends_at = step, last_commits(engine.store, step)
    elif run and "/" not in request.to:
        author, ends_at = run, landed.commits[0]
    else:
        return None
    changed = ends_at != request.had
    news = f"Pushed {landing.commit} in answer to this." if changed else "Nothing was changed."
    who = f"The agent of {safe.code(author.name)}"
    said = pull_request_body.summary_of(engine, safe, author)
    words = f"{who} says:\n\n{said}" if said else f"{who} has looked at it."
    return f"{news} {words}\n\n{signature(request.mark)}"
