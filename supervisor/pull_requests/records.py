"""Reads and changes a pull request in the record of its plan or lone worker."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from .. import environments
from ..engine import Engine
from ..engine.store import Store
from ..landing import publishing
from ..model.plans import Plan
from ..model.pull_requests import Following, PullRequest
from ..model.runs import OPERATOR, Landing, Run
from ..plans import messages
from ..system.git.command import Git

Owner = Plan | Run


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
        owner = self.owner
        what = f"plan land {shlex.quote(owner.name)}" if self.plan else f"land {self.run}"
        return f"heeler {what} --pr --follow"


def add_landing(store: Store, owner: Owner, landing: Landing) -> None:
    landed = replace(owner, landings=(*owner.landings, landing))
    detail = {name: getattr(landing, name) for name in ("repo", "into", "commit", "url")}
    if isinstance(landed, Plan):
        store.put_plan(landed, "plan.landed", **detail)
    else:
        store.put_run(landed, "run.landed", **detail)


def of(engine: Engine, owners: Iterable[Owner]) -> Iterator[Pull]:
    for owner in owners:
        plan, run = (owner.name, None) if isinstance(owner, Plan) else (None, owner.id)
        yield from (Pull(engine, each.id, plan, run) for each in owner.pull_requests)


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
