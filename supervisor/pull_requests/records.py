"""Reads and changes a pull request in the record of its plan or lone worker."""

import hashlib
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from .. import environments
from ..engine import Engine
from ..engine.store import Store
from ..landing import publishing, work
from ..model.plans import Plan, PlanState
from ..model.pull_requests import Following, PullRequest
from ..model.runs import OPERATOR, Landing, Outcome, Run, RunState
from ..plans import flow, messages, subplans
from ..system.git.command import Git

Owner = Plan | Run

_IN_MOTION = (RunState.STARTING, RunState.STOPPING)
_UNFINISHED = (Outcome.FAILED, Outcome.ABORTED)


class Gone(Exception):
    """The pull request was forgotten with its plan, or is no longer followed, meanwhile."""


@dataclass(frozen=True)
class Pull:
    """Names a pull request. What it reads is always current, also after waiting."""

    engine: Engine
    id: str
    plan: str | None
    run: str | None

    @property
    def owner(self) -> Owner:
        store = self.engine.store
        if self.plan in store.plans and self.plan:
            return store.plans[self.plan]
        if self.run in store.runs and self.run:
            return store.latest(store.runs[self.run])
        raise Gone

    @property
    def record(self) -> PullRequest:
        for each in self.owner.pull_requests:
            if each.id == self.id:
                return each
        raise Gone

    @property
    def following(self) -> Following:
        if not (following := self.record.following):
            raise Gone
        return following

    @property
    def is_followed(self) -> bool:
        with suppress(Gone):
            return bool(self.following)
        return False

    @property
    def steps_plan(self) -> Plan | None:
        """Its plan, or the one that has a lone worker's mends."""
        owner = self.owner
        return owner if isinstance(owner, Plan) else work.mend_plan(self.engine.store, owner)

    @property
    def at_rest(self) -> bool:
        """No agent is at work on it, so none can say done over a message that it has not read."""
        run, plan, store = self.owner, self.steps_plan, self.engine.store
        if isinstance(run, Run) and (run.turn_open or run.state in _IN_MOTION):
            return False
        return not (plan and (plan.paused or subplans.is_busy(store, plan)))

    @property
    def failed_worker(self) -> Run | None:
        """A lone worker that was given feedback, and whose last turn did not end well."""
        asked = any("/" not in each.to for each in self.following.requests)
        run = self.owner
        return run if asked and isinstance(run, Run) and run.outcome in _UNFINISHED else None

    @property
    def finished(self) -> bool:
        """All of its work is done, fresh and approved."""
        plan = self.steps_plan
        done = not plan or subplans.state(self.engine.store, plan) is PlanState.DONE
        return done and self.at_rest

    @property
    def fingerprint(self) -> str:
        """Differs after each round, and whenever its finished work may."""
        run, plan, record = self.owner, self.steps_plan, self.record
        commits = flow.finished_work(self.engine.store.graphs[plan.name]) if plan else {}
        turn = (run.id, run.turn) if isinstance(run, Run) else ()
        facts = (record.rounds, *turn, *commits.get(record.repo, ()))
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    @property
    def git(self) -> Git:
        return self.engine.git_as_kept(self.record.repo, self.id)

    @property
    def environment(self) -> Mapping[str, str]:
        return environments.untied(self.git.environment)

    def without_secrets(self, words: str) -> str:
        return publishing.without_secrets(words, self.environment)

    def change(self, event: str, detail: Mapping[str, Any] | None = None, **changes: Any) -> None:
        if (changed := replace(self.record, **changes)) != self.record:
            put(self.engine.store, self.owner, changed, event, detail or {})

    def alert(self, cause: str, summary: str, **changes: Any) -> None:
        """Tell the operator, unless they were told of this cause before."""
        store, record = self.engine.store, self.record
        if cause in record.told:
            self.change("changed", **changes)
            return
        with store.transaction():
            self.change("alert", {"summary": summary}, told=(*record.told, cause), **changes)
            if self.plan:
                body = f"{summary}\n{record.url}"
                messages.post(store, self.plan, messages.HEELER, OPERATOR, body, about=None)

    def get_stuck(self, why: str, **changes: Any) -> None:
        why = self.without_secrets(why)
        self.alert(f"stuck {len(self.record.told)}", why, stuck=why, **changes)

    @property
    def land_command(self) -> str:
        """With the options that it was followed with, or it could open another pull request."""
        owner, following = self.owner, self.following
        base = owner.base if isinstance(owner, Plan) else owner.workspace.base
        own = (each.following for each in reversed(owner.pull_requests) if each.repo == owner.repo)
        into = next((each.into for each in own if each), base)
        given = {
            "--into": into if into != base else None,
            "--profile": following.profile,
            "--agent": following.agent,
        }
        options = [word for name, value in given.items() if value for word in (name, value)]
        what = ["plan", "land", owner.name] if isinstance(owner, Plan) else ["land", owner.id]
        squash = ["--squash"] * following.squash
        return shlex.join(["heeler", *what, "--pr", "--follow", *squash, *options])


def add_landing(store: Store, owner: Owner, landing: Landing) -> None:
    landed = replace(owner, landings=(*owner.landings, landing))
    detail = {name: getattr(landing, name) for name in ("repo", "into", "commit", "url", "tested")}
    if isinstance(landed, Plan):
        store.put_plan(landed, "plan.landed", **detail)
        return
    with store.transaction():
        store.put_run(landed, "run.landed", **detail)
        if (plan := work.mend_plan(store, landed)) and store.graphs[plan.name].finished:
            add_landing(store, plan, landing)


def find(engine: Engine, owner: Owner, pull: str) -> Pull:
    plan, run = (owner.name, None) if isinstance(owner, Plan) else (None, owner.id)
    return Pull(engine, pull, plan, run)


def current(store: Store, owner: Owner) -> Owner | None:
    """As it is stored now."""
    if isinstance(owner, Plan):
        return store.plans.get(owner.name)
    return store.latest(store.runs[owner.id]) if owner.id in store.runs else None


def put(
    store: Store, owner: Owner, record: PullRequest, event: str, detail: Mapping[str, Any]
) -> None:
    records = tuple(
        ({each.id: each for each in owner.pull_requests} | {record.id: record}).values()
    )
    event, detail = f"pull_request.{event}", {"url": record.url, **detail}
    if isinstance(owner, Plan):
        store.put_plan(replace(owner, pull_requests=records), event, **detail)
    else:
        store.put_run(replace(owner, pull_requests=records), event, **detail)
