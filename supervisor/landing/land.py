"""Lands work: every repository's commit is worked out first, and only then is anything moved.

What has landed is read from git, not from the records, so a landing that was cut off is simply
done again.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import NamedTuple

from ...recovery.errors import HeelerError
from ...recovery.journal import now
from ..engine import Engine
from ..model.runs import Landing
from ..system.git import repository
from ..system.git.command import Git
from ..text import listed
from . import base, merge, pull_requests
from .work import Work, gates_over, not_approved

_TRIES = 5

locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
"""By repository, so that landings and the clearing of branches go one at a time."""


class _Move(NamedTuple):
    work: Work
    into: str
    old: str | None
    """None for a branch that the remote does not have yet."""
    new: str
    remote: str | None = None
    body: str = ""


@dataclass
class Lander:
    engine: Engine
    environment: Mapping[str, str]
    squash: bool
    pr: bool
    by_agent: bool
    check: Callable[[], None]
    """Raises if the work may no longer land. It is asked just before each move."""
    record: Callable[[Landing], None]
    landings: list[Landing] = field(default_factory=list)
    warnings: dict[str, None] = field(default_factory=dict)
    changed: bool = False

    async def land(self, works: list[Work]) -> None:
        await self.engine.git_is_ours.wait()
        async with AsyncExitStack() as held:
            for repo in sorted(work.repo for work in works):
                await held.enter_async_context(locks[repo])
            for move in [await self._work_out(work) for work in works]:
                try:
                    await self._carry_out(move)
                except HeelerError as error:
                    if done := [landing.repo for landing in self.landings]:
                        error.message = (
                            f"It has landed in {listed(done)}. In {move.work.repo}: {error.message}"
                        )
                    raise

    def _git(self, work: Work) -> Git:
        return self.engine.git(work.repo, self.environment)

    async def _work_out(self, work: Work) -> _Move:
        git, into = self._git(work), base.name(work)
        target = await pull_requests.target(git, into) if self.pr else None
        into, tip = (target.branch, target.tip) if target else (into, await base.tip(git, into))
        if not (owed := await merge.due(git, work, tip)).tips:
            return _Move(work, into, tip, tip)
        if gates := gates_over(self.engine.store, set(owed.commits)):
            if self.by_agent:
                raise not_approved(gates)
            self.warnings[f"This includes work that was not approved at {listed(gates)}."] = None
        if not target:
            await base.checkout(git, into)
            return _Move(work, into, tip, await merge.combine(git, work, owed, squash=self.squash))
        body = await merge.description(git, work, owed)
        old = await pull_requests.pushed(git, target.remote, work.branch)
        # A conflict with the base is for the pull request to show.
        start = old or await repository.fork_point(git, tip, owed.tips) or tip
        owed = await merge.due(git, work, start)
        new = await merge.combine(git, work, owed, squash=self.squash)
        return _Move(work, into, old, new, target.remote, body)

    async def _carry_out(self, move: _Move) -> None:
        if move.remote:
            await self._propose(move, move.remote)
            return
        for _ in range(_TRIES):
            self.check()
            # Seen through if the caller hangs up, since git must not be killed in a checkout.
            if await asyncio.shield(self._advance(move)):
                return
            move = await self._work_out(move.work)
        raise HeelerError(
            "base_moved", f"Nothing has landed: {move.into} keeps moving.", "Land again."
        )

    async def _advance(self, move: _Move) -> bool:
        if move.old and move.new != move.old:
            if not await base.advance(self._git(move.work), move.into, move.old, move.new):
                return False
            self.changed = True
        self._note(move, None)
        return True

    async def _propose(self, move: _Move, remote: str) -> None:
        git, work = self._git(move.work), move.work
        self.check()
        if move.new != move.old:
            await pull_requests.push(git, remote, work.branch, move.new)
        same = (each for each in work.earlier if (each.into, each.commit) == (move.into, move.new))
        if not (url := next((each.url for each in same if each.url), None)):
            url = await pull_requests.open_one(git, work, move.into, move.body)
            self.changed = True
        self._note(move, url)

    def _note(self, move: _Move, url: str | None) -> None:
        work = move.work
        landing = Landing(
            repo=work.repo, into=move.into, commit=move.new, work=work.commits, time=now(), url=url
        )
        self.landings.append(landing)
        known = ((each.into, each.work, each.url) for each in work.earlier)
        if move.new != move.old or (move.into, work.commits, url) not in known:
            self.record(landing)
