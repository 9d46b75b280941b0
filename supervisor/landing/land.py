"""Lands work: every repository's commit is worked out first, and only then is anything moved.

What has landed is read from git, not from the records, so a landing that was cut off is simply
done again.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import HeelerError
from ...recovery.journal import now
from ..engine import Engine
from ..model.runs import Landing
from ..system.git import hooks, repository
from ..system.git.command import Git, GitError
from ..text import listed
from . import base, merge, pull_requests
from .pull_requests import Target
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
    target: Target | None = None
    body: str = ""


@dataclass
class Lander:
    engine: Engine
    environment: Mapping[str, str]
    cwd: Path
    squash: bool
    pr: bool
    message: str | None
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

    def _checkouts(self, work: Work) -> list[Path]:
        """Where the repository's working tree is likely to be, should git not know."""
        return [*map(Path, work.checkouts), self.cwd, *self.cwd.parents]

    def _in_a_checkout(self, work: Work) -> Git:
        """In a working tree, from which hooks and `gh` expect to be run."""
        git = self._git(work)
        if repository.is_git_folder(git.folder):
            for each in self._checkouts(work):
                if each != git.folder and repository.shared_folder_at(each) == git.folder:
                    return git.at(each)
        return git

    async def _wording(self, work: Work, own: str, trailers: str) -> str:
        message = "\n\n".join(filter(None, [self.message or own, trailers]))
        try:
            return await hooks.checked_message(self._in_a_checkout(work), message)
        except GitError as error:
            refusal = f"commit-msg refuses the message: {error.message.partition(': ')[2]}"
            # Such rules commonly pass over merges, which they know by git's own wording.
            if self.squash or self.message:
                advice = "Give one that it accepts with --message."
                raise GitError("commit_failed", f"Nothing has landed: {refusal}", advice) from None
            self.warnings[f"A merge was made, though {refusal}\n--message gives it another."] = None
            return message

    async def _combine(self, work: Work, owed: merge.Due) -> str:
        git, wording = self._git(work), partial(self._wording, work)
        new = await merge.combine(git, work, owed, wording, squash=self.squash)
        if self.message and new in owed.tips and not self.pr:
            self.warnings["It was a fast-forward, which made no commit for the message."] = None
        if not self.squash and owed.tips and (unsigned := await merge.unsigned_merges(git, owed)):
            names = listed([commit[:10] for commit in unsigned])
            warning = f"These merges are unsigned, since signing failed for them: {names}."
            self.warnings[warning] = None
        return new

    async def _work_out(self, work: Work) -> _Move:
        git, into = self._git(work), base.name(work)
        repository.check_there(git)
        target = await pull_requests.target(git, into) if self.pr else None
        into, tip = (target.branch, target.tip) if target else (into, await base.tip(git, into))
        if not (owed := await merge.due(git, work, tip)).tips:
            return _Move(work, into, tip, tip)
        if gates := gates_over(self.engine.store, set(owed.commits)):
            if self.by_agent:
                raise not_approved(gates)
            self.warnings[f"This includes work that was not approved at {listed(gates)}."] = None
        if not target:
            await base.checkout(git, into, self._checkouts(work))
            return _Move(work, into, tip, await self._combine(work, owed))
        body = await merge.description(git, work, owed)
        old = await pull_requests.pushed(git, target.push_to, work.branch)
        # A conflict with the base is for the pull request to show.
        start = old or await repository.fork_point(git, tip, owed.tips) or tip
        owed = await merge.due(git, work, start)
        new = await self._combine(work, owed)
        if warning := await pull_requests.unpushed(git, target, work):
            self.warnings[warning] = None
        return _Move(work, into, old, new, target, body)

    async def _carry_out(self, move: _Move) -> None:
        if move.target:
            await self._propose(move, move.target)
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
            git, likely = self._git(move.work), self._checkouts(move.work)
            if not await base.advance(git, move.into, move.old, move.new, likely):
                return False
            self.changed = True
        self._note(move, None)
        return True

    async def _propose(self, move: _Move, target: Target) -> None:
        git, work = self._in_a_checkout(move.work), move.work
        self.check()
        if move.new != move.old:
            await pull_requests.push(git, target.push_to, work.branch, move.new)
        same = (each for each in work.earlier if (each.into, each.commit) == (move.into, move.new))
        # A pull request closes when its branch is deleted.
        if not (url := next((each.url for each in same if each.url and move.old), None)):
            title = (self.message or work.title).partition("\n")[0]
            url = await pull_requests.open_one(git, work, target, title, move.body)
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
