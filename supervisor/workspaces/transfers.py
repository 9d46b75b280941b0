"""Carries commits to a host and back, with `git push` and `git fetch` over the link."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..api import operations
from ..engine import Engine
from ..system.git import history, repository, worktrees
from ..system.git.command import Git

_SECONDS = 3600.0
_TRIES = 2
_MOST_NAMED = 1000
"""Of the commits in a reflog's entry. Any others count as the base's once they have landed."""
# sshd allows ten sessions on a connection, and the cockpit and the operator need some too.
_sessions: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(4))
_pushing: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
_pushed: dict[tuple[str, str], tuple[float, set[str]]] = {}

_PUSH = ("push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance")
_ALONE = "--recurse-submodules=no"


async def push(
    engine: Engine, git: Git, host: str, target: str, commits: Sequence[str], missed: float
) -> None:
    """The host lacked them at the monotonic time `missed`, and so may have told several steps."""
    async with _pushing[host, target]:
        at, sent = _pushed.get((host, target), (0, set()))
        if due := [each for each in commits if at < missed or each not in sent]:
            refs = [f"+{commit}:refs/heeler/pushed/{n}" for n, commit in enumerate(due)]
            refs += [f"+refs/tags/{tag}:refs/tags/{tag}" for tag in await _nearest_tags(git, due)]
            await _transfer(
                engine, git, host, *_PUSH, _ALONE, engine.hosts.url(host, target), *refs
            )
            _pushed[host, target] = time.monotonic(), {*due, *(sent if at >= missed else ())}


async def _nearest_tags(git: Git, commits: Sequence[str]) -> set[str]:
    """Many builds take their version from `git describe`."""
    found = await git.attempt("describe", "--tags", "--abbrev=0", "--always", *commits)
    return {*found.out.decode(errors="replace").split()} - {*commits}


async def fetch(
    engine: Engine, git: Git, host: str, source: str, commit: str, had: Sequence[str]
) -> None:
    """By its name alone, so that the host moves no ref here. It learns only of what it `had`."""
    git = git.with_settings("fetch.fsckObjects=true", "core.fsync=objects", "fetch.prune=false")
    tips = (f"--negotiation-tip={each}" for each in had)
    await _transfer(
        engine, git, host, *_FETCH, _ALONE, *tips, engine.hosts.url(host, source), commit
    )


async def _transfer(engine: Engine, git: Git, host: str, *arguments: str) -> None:
    store, linked = engine.store, replace(engine.hosts.git(host, git), timeout=_SECONDS)
    failure = None
    for _ in range(_TRIES):
        async with _sessions[host]:
            done = await store.unless(lambda: not store.hears(host), linked.attempt(*arguments))
        if done and not done.code:
            return
        failure = done and git.failure(arguments, done)
        await engine.hosts.call(host, operations.Info())  # It raises if the link was at fault.
    raise failure or engine.hosts.silence(host)


async def is_as_brought(git: Git, branch: str, tip: str) -> bool:
    """Nobody has moved the branch since `keep` did."""
    last = ("log", "--walk-reflogs", "--no-show-signature", "-1", "--format=%H %gs")
    said = (await git.attempt(*last, f"refs/heads/{branch}", "--")).out.decode(errors="replace")
    by_earlier_versions = (f"branch: Reset to {tip}", f"branch: Created from {tip}")
    return said.startswith(f"{tip} {history.BROUGHT}") or said.strip().endswith(by_earlier_versions)


async def keep(git: Git, branch: str, old: str | None, tip: str) -> None:
    """Move a branch to what was fetched. Commits that were made on it here get one of their own."""
    moving = git.with_settings("core.logAllRefUpdates=true", "core.fsync=reference")
    force = ("branch", "--force", "--no-track")
    aside = f"{branch}-from-host"
    # Only now can its own commits be told from its base's, since landing puts them there too.
    known = (f"--exclude={aside}", "--branches", "--remotes")
    made, in_use, builds_on_old = await asyncio.gather(
        git.words("rev-list", "--reverse", "--topo-order", tip, "--not", *known, "--"),
        worktrees.in_use(git),
        repository.contains(git, tip, old or tip),
    )
    if old and not builds_on_old and not await is_as_brought(git, branch, old):
        await moving.raw(*force, f"heeler/rescued-{old[:10]}", old)
    move = ("update-ref", "-m", " ".join([history.BROUGHT, *made[:_MOST_NAMED]]))
    # Where the operator has the branch checked out, its files would no longer match.
    if branch in in_use or not await moving.succeeds(*move, f"refs/heads/{branch}", tip):
        await moving.raw(*force, aside, tip)
