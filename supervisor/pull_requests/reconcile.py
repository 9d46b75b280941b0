"""Looks at each open pull request: often after something has happened, and ever less after that."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ...recovery.errors import HeelerError
from ...recovery.journal import now
from .. import environments
from ..engine import Engine
from ..engine.reconciler import Reconciler
from ..engine.store import Changes
from ..system import gh, process_trees, processes
from ..system.gh import Denied, Gh, GhError, LoggedOut, RateLimited
from . import records, rounds, status
from .github import GitHub
from .records import Gone, Owner, Pull

# In multiples of the shortest pause, which by default makes them a minute and a quarter of an hour.
_USUAL, _LONGEST = 20, 300
_HOUR = 3600


def pause(shortest: float, quiet: float, failures: int) -> float:
    """`quiet` is for how many seconds nothing has happened to it."""
    settled = min(quiet / 4, max(_USUAL * shortest, quiet / 100), _LONGEST * shortest)
    return max(settled, shortest * min(2 ** min(failures, 10), _USUAL))


@dataclass
class _Watch:
    pull: Pull
    looked: float
    """On the monotonic clock, as are the other times here."""
    timer: asyncio.TimerHandle | None = None
    failures: int = 0
    hurried: str | None = None
    """Stands for the finished work that was last looked at out of turn."""


class PullRequests:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._reconciler = Reconciler(self._advance)
        self._watches: dict[str, _Watch] = {}
        self._limited: dict[str, float] = {}
        """By host, when its rate limit allows another request."""
        self._alone = False

    def begin(self) -> None:
        store = self._engine.store
        store.listeners.append(self._on_change)
        self._watch([*store.plans.values(), *store.runs.values()])

    @property
    def environments(self) -> set[str]:
        """The keys of those that are still needed."""
        return {*self._watches}

    def _on_change(self, changes: Changes) -> None:
        store = self._engine.store
        plans = (store.plans[name] for name in changes.plans if name in store.plans)
        self._watch([*plans, *(store.runs[run] for run in changes.runs if run in store.runs)])
        if changes.plans or changes.runs or changes.steps:
            for key in self._watches:
                self._reconciler.remind(key)

    def _watch(self, owners: Iterable[Owner]) -> None:
        for owner in owners:
            for each in owner.pull_requests:
                if each.open and each.id not in self._watches:
                    pull = records.find(self._engine, owner, each.id)
                    self._watches[each.id] = _Watch(pull, time.monotonic())
                    self._reconciler.wake(each.id)

    async def _advance(self, key: str) -> None:
        if not (watch := self._watches.get(key)):
            return
        if watch.timer:
            watch.timer.cancel()
        with suppress(Gone):
            if watch.pull.record.open and self._wait(watch) <= 0 and not self._engine.shutting_down:
                await self._look(watch)
        with suppress(Gone):
            if watch.pull.record.open:
                if not self._engine.shutting_down:
                    loop, wake = asyncio.get_running_loop(), self._reconciler.wake
                    watch.timer = loop.call_later(self._wait(watch), wake, key)
                return
        del self._watches[key]
        environments.forget(self._engine.home, key)

    def _wait(self, watch: _Watch) -> float:
        """The seconds until its next look."""
        pull, record = watch.pull, watch.pull.record
        quiet = (now() - record.changed).total_seconds() - (time.monotonic() - watch.looked)
        due = watch.looked + pause(self._engine.settings.limits.poll_seconds, quiet, watch.failures)
        if self._awaits_a_push(pull) and watch.hurried != pull.fingerprint:
            due = 0
        return max(due, self._limited.get(_host(pull), 0)) - time.monotonic()

    def _awaits_a_push(self, pull: Pull) -> bool:
        return pull.is_followed and pull.following.in_hand and pull.finished

    async def _look(self, watch: _Watch) -> None:
        pull, github = watch.pull, _github(watch.pull)
        watch.hurried = pull.fingerprint if self._awaits_a_push(pull) else None
        try:
            await self._take_in(pull, github)
        except GhError as error:
            watch.failures += 1
            if isinstance(error, RateLimited):
                self._limited[_host(pull)] = await self._limit_ends(watch, github, error)
            self._show(pull, error)
        except HeelerError as error:
            watch.failures += 1
            trouble = None if pull.record.stuck else pull.without_secrets(error.message)
            pull.change("trouble", trouble=trouble, logged_out=False)
        else:
            watch.failures = 0
            pull.change("changed", trouble=None, logged_out=False)
        finally:
            watch.looked = time.monotonic()

    async def _take_in(self, pull: Pull, github: GitHub) -> None:
        if pull.is_followed and any(each.reply for each in pull.following.requests):
            await self._await_earlier_gh()
        await status.take_in(pull, found := await github.status())
        if pull.is_followed and not self._engine.shutting_down:
            await rounds.advance(pull, github, found)

    async def _await_earlier_gh(self) -> None:
        """gh goes on when its supervisor is killed, and may be about to post a reply."""
        if not self._alone:
            mark, deadline = str(self._engine.home.state), time.monotonic() + gh.SECONDS
            earlier = await asyncio.to_thread(process_trees.leaders, "gh", environments.MARK, mark)
            while any(map(processes.alive, earlier)) and time.monotonic() < deadline:
                await asyncio.sleep(0.1)
            self._alone = True

    async def _limit_ends(self, watch: _Watch, github: GitHub, error: RateLimited) -> float:
        shortest = self._engine.settings.limits.poll_seconds
        if error.code == gh.TOO_FAST:
            # GitHub asks for a minute, and for longer if that was not enough.
            left = _USUAL * shortest * watch.failures
        elif renewed := await github.limit_ends():
            left = renewed - time.time() + 1
        else:
            left = pause(shortest, 0, watch.failures + 2)
        return time.monotonic() + min(left, _HOUR)

    def _show(self, pull: Pull, error: GhError) -> None:
        why = pull.without_secrets(error.in_full)
        # An error's details, such as a port, may differ each time, and are no news.
        is_new = why.partition(":")[0] != (pull.record.trouble or "").partition(":")[0]
        # A login that has lost its access needs the operator as much as one that has ended.
        if isinstance(error, LoggedOut | Denied) and (is_new or not pull.record.logged_out):
            pull.alert(f"login {len(pull.record.told)}", why, trouble=why, logged_out=True)
        elif is_new:
            pull.change("trouble", {"cause": why}, trouble=why, logged_out=False)


def _host(pull: Pull) -> str:
    return urlsplit(pull.record.url).netloc


def _github(pull: Pull) -> GitHub:
    record = pull.record
    return GitHub(Gh(Path(record.repo), pull.git.vetted), record.url)
