"""Lands work: every repository's commit is worked out and tested, and only then is anything moved.

What has landed is read from git, not from the records, so a landing that was cut off is simply
done again.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...recovery.database import insisting
from ...recovery.errors import HeelerError, Refused
from ...recovery.journal import now
from ..engine import Engine
from ..model.runs import Landing
from ..model.steps import Evidence
from ..system.git import hooks, remotes, repository
from ..system.git.command import Git, GitError
from ..text import listed, one_line, plain
from . import base, merge, pull_request_body, pull_requests, suites, verdict, warnings
from .approvals import gates_over, not_approved
from .pull_requests import Options, Target
from .trial import Bench, Tell
from .work import Work

_TRIES = 5

locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
"""By repository, so that moving a base and the clearing of branches go one at a time."""
_turns: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
"""By repository and base, so that no landing spoils the test of another."""


class _Move(NamedTuple):
    work: Work
    into: str
    old: str | None
    """None for a branch that the remote does not have yet."""
    new: str
    target: Target | None = None
    overview: str = ""
    """A line for each step or commit, with which a pull request's body begins."""
    evidence: tuple[Evidence, ...] = ()
    """The checks that have vouched for it."""
    written: tuple[str, ...] = ()


@dataclass
class Lander:
    engine: Engine
    environment: Mapping[str, str]
    cwd: Path
    squash: bool
    pr: Options | None
    message: str | None
    by_agent: bool
    check: Callable[[], None]
    """Raises if the work may no longer land. It is asked just before each move."""
    record: Callable[[Work, Landing], None]
    verify: bool = True
    mending: bool = False
    """A pull request's conflict with its base is raised, where otherwise it is left to show it."""
    tell: Tell = lambda _: None
    evidence: dict[str, tuple[Evidence, ...]] = field(default_factory=dict)
    """By repository, for the last tree that was tested."""
    landings: list[Landing] = field(default_factory=list)
    warnings: dict[str, None] = field(default_factory=dict)
    changed: bool = False

    async def land(self, works: list[Work]) -> None:
        await self.engine.git_is_ours.wait()
        works = [work for work in works if not await self._was_merged(work)]
        async with AsyncExitStack() as held:
            for repo, into in sorted((work.repo, base.name(work)) for work in works):
                if _turns[repo, into].locked():
                    self.tell(f"Waiting for another landing in {into}.")
                await held.enter_async_context(_turns[repo, into])
            moves = [await self._work_out(work) for work in works]
            for move in [await self._tested(move) for move in moves]:
                try:
                    await self._carry_out(move)
                except HeelerError as error:
                    if done := [landing.repo for landing in self.landings]:
                        so_far = f"It {'was pushed from' if self.pr else 'has landed in'}"
                        error.message = (
                            f"{so_far} {listed(done)}. In {move.work.repo}: {error.message}"
                        )
                    raise

    async def _was_merged(self, work: Work) -> bool:
        """On the forge, of which the local base may know nothing yet."""
        for each in work.earlier:
            merged = each.merged and {*work.commits} <= {*each.work}
            if merged and await base.stands_for(self._git(work), base.name(work), each.into):
                self.landings.append(each)
                return True
        return False

    def _warn(self, warning: str | None) -> None:
        if warning:
            self.warnings[warning] = None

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
        message = "\n\n".join(filter(None, [plain(self.message or own), trailers]))
        try:
            return await hooks.checked_message(self._in_a_checkout(work), message)
        except GitError as error:
            refusal = f"commit-msg refuses the message: {error.message.partition(': ')[2]}"
            # Such rules commonly pass over merges, which they know by git's own wording.
            if self.squash or self.message:
                advice = "Give one that it accepts with --message."
                raise GitError("commit_failed", f"Nothing has landed: {refusal}", advice) from None
            self._warn(f"A merge was made, though {refusal}\n--message gives it another.")
            return message

    async def _combine(self, work: Work, owed: merge.Due) -> str:
        git, wording = self._git(work), partial(self._wording, work)
        new = await merge.combine(git, work, owed, wording, squash=self.squash)
        if self.message and new in owed.tips and not self.pr:
            self._warn("It was a fast-forward, which made no commit for the message.")
        if not self.squash and owed.tips and (unsigned := await merge.unsigned_merges(git, owed)):
            names = listed([commit[:10] for commit in unsigned])
            self._warn(f"These merges are unsigned, since signing failed for them: {names}.")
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
            self._warn(f"This includes work that was not approved at {listed(gates)}.")
        theirs = await warnings.built_on(git, work, owed)
        written = () if work.plan else tuple(each for each in owed.commits if each not in theirs)
        if not target:
            await base.checkout(git, into, self._checkouts(work))
            new = await self._combine(work, owed)
            self._warn(await warnings.others_commits(git, work, theirs))
            self._warn(await warnings.submodules(git, tip, new))
            return _Move(work, into, tip, new, written=written)
        overview = await merge.description(git, work, owed)
        old = await pull_requests.pushed(git, target.push_to, work.branch)
        if self.pr and self.pr.adding_to and not old:
            raise Refused("branch_gone", f"{work.branch} was deleted on {target.push_to}.")
        # A conflict with the base is for the pull request to show.
        start = old or await repository.fork_point(git, tip, owed.tips) or tip
        owed = await merge.due(git, work, start)
        if self.squash and target.fetched:
            owed = await merge.keeping_base(git, owed, target.fetched)
        try:
            new = await self._combine(work, owed)
        except merge.Conflict as conflict:
            raise pull_requests.with_the_branch(conflict) if old else conflict from None
        self._warn(await pull_requests.unpushed(git, target, work))
        forked = await repository.fork_point(git, tip, [new]) if old else start
        self._warn(await warnings.submodules(git, forked or tip, new))
        return _Move(work, into, old, new, target, overview, written=written)

    async def _tested(self, move: _Move) -> _Move:
        # A branch may have been pushed without its pull request, whose body needs the evidence.
        unopened = move.target and not any(each.url for each in move.work.earlier)
        # One that is open may since have come to conflict with its base, or to fail with it.
        if move.new == move.old and not (unopened or (move.target and self.mending)):
            return move if move.target else await self._tested_before(move)
        engine = self.engine
        testing = engine.track(engine.store.unless(lambda: engine.shutting_down, self._test(move)))
        if (evidence := await testing) is None:
            raise Refused(
                "shutting_down", "Nothing has landed: Heeler is shutting down.", "Land again."
            )
        return move._replace(evidence=evidence)

    async def _tested_before(self, move: _Move) -> _Move:
        """A landing may have been cut off after the base had moved, and before it was recorded."""
        with suppress(HeelerError):
            bench = Bench(self.engine, move.work, self.environment)
            checks = suites.of(self.engine.home, move.work)
            return move._replace(evidence=await bench.recall(move.new, checks))
        return move

    async def _test(self, move: _Move) -> tuple[Evidence, ...]:
        checks = suites.of(self.engine.home, move.work) if self.verify else []
        if not (checks or self.mending):
            return ()
        bench = Bench(self.engine, move.work, self.environment)
        commit, tip = move.new, move.old or move.new
        if move.target:
            commit, tip = await self._once_merged(move, move.target)
        if not checks:
            return ()
        self.tell(f"Testing {move.work.title} as it would be in {move.into}.")
        judged = await verdict.judge(bench, commit, checks, self.tell)
        if judged.failed:
            raise await verdict.failure(bench, judged, commit, tip, self.tell)
        self.warnings |= dict.fromkeys(judged.warnings)
        self.evidence[move.work.repo] = judged.evidence
        return judged.evidence

    async def _once_merged(self, move: _Move, target: Target) -> tuple[str, str]:
        """What the remote's base would hold with the pull request in it, and its tip now."""
        git, proposed = self._git(move.work), move.work._replace(commits=(move.new,))
        tip, ref = target.fetched or target.tip, f"refs/heads/{target.branch}"
        with suppress(GitError):  # The push will say what is wrong, if that goes there too.
            tip = await remotes.current_tip(git, target.remote, ref) or tip
        try:
            return await merge.draft(git, move.work, await merge.due(git, proposed, tip)), tip
        except merge.Conflict as conflict:
            if self.mending:
                raise
            self._warn(f"It was tested without the base, since {conflict.cause}")
            return move.new, await repository.fork_point(git, tip, [move.new]) or tip

    async def _carry_out(self, move: _Move) -> None:
        if move.target and self.pr:
            await self._propose(move, move.target, self.pr)
            return
        for _ in range(_TRIES):
            self.check()
            # Seen through if the caller hangs up, since git must not be killed in a checkout.
            if await asyncio.shield(self.engine.track(self._advance(move))):
                return
            self.tell(f"{move.into} has moved meanwhile.")
            move = await self._tested(await self._work_out(move.work))
        raise HeelerError(
            "base_moved", f"Nothing has landed: {move.into} keeps moving.", "Land again."
        )

    async def _advance(self, move: _Move) -> bool:
        if move.old and move.new != move.old:
            git, likely = self._git(move.work), self._checkouts(move.work)
            git = replace(git, wary=move.work.sandbox)
            async with locks[move.work.repo]:
                if not await base.advance(git, move.into, move.old, move.new, likely):
                    return False
            self.changed = True
        self._note(move, None)
        return True

    async def _propose(self, move: _Move, target: Target, pr: Options) -> None:
        git, work = self._in_a_checkout(move.work), move.work
        self.check()
        if move.new != move.old:
            await pull_requests.push(git, target.push_to, work.branch, move.new)
        same = (each for each in work.earlier if (each.into, each.commit) == (move.into, move.new))
        # A pull request closes when its branch is deleted.
        urls = (each.url for each in same if each.url and each.url not in pr.closed and move.old)
        if not (url := pr.adding_to or next(urls, None)):
            title = one_line((self.message or work.title).partition("\n")[0])
            body = pull_request_body.write(
                self.engine, self.environment, work, pr.worker, move.overview, move.evidence
            )
            url = await pull_requests.open_one(git, work, target, title, body, draft=pr.draft)
            self.changed = True
        self._note(move, url)

    def _note(self, move: _Move, url: str | None) -> None:
        work = move.work
        tested = bool(move.evidence) or any(
            each.tested and each.commit == move.new for each in work.earlier
        )
        landing = Landing(
            repo=work.repo,
            into=move.into,
            commit=move.new,
            work=work.commits,
            time=now(),
            url=url,
            tested=tested,
            written=move.written,
        )
        self.landings.append(landing)
        known = ((each.into, each.work, each.url) for each in work.earlier)
        if move.new != move.old or (move.into, work.commits, url) not in known:
            with insisting():  # The base has moved, whether or not that can be saved just now.
                self.record(work, landing)
