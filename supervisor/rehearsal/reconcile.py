"""Keeps `store.clashes` true. It stores nothing, so a new supervisor just works them out again."""

import asyncio
import logging
import shutil
import tempfile
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...recovery import space
from ...recovery.errors import HeelerError
from ...recovery.files import make_folder
from ..engine import Engine
from ..engine.reconciler import Reconciler
from ..engine.store import Changes
from ..model.clashes import Clash
from ..system.git import repository, snapshots
from ..system.git.command import Git
from . import parties
from .parties import Cast, Party, Target
from .trials import Trials
from .watching import Stamp
from .worktrees import RemoteWorktree, Worktree

_GIT_SECONDS = 120.0
_PATIENCE = 5.0
"""For an agent that asks, before it is told what is known so far."""
_RETRY_SECONDS = 10.0
_MOST_BYTES = 256 * 2**20

log = logging.getLogger(__name__)


class _Rehearsal:
    """Of the work that is bound for one base."""

    def __init__(self, engine: Engine, target: Target) -> None:
        self.cast = Cast()
        self.clashes: dict[str, tuple[Clash, ...]] = {}
        self.worktrees: dict[Party, Worktree | RemoteWorktree] = {}
        self._engine, self._target = engine, target
        self._base = Stamp(Path(target.repo), target.base or "", worktree=False)
        self._tip: str | None = None
        self._outdated = True
        self._failed_at: float | None = None
        self._folder: Path | None = None
        self._tools: tuple[Git, Trials] | None = None
        self._written = 0
        self._tried: object = None

    def recast(self, cast: Cast) -> None:
        self._outdated |= cast != self.cast
        self.cast = cast

    def is_due(self) -> bool:
        if self._failed_at and time.monotonic() < self._failed_at + _RETRY_SECONDS:
            return False
        self._outdated |= self._base.has_changed()
        return self._outdated or any(each.is_due() for each in self.worktrees.values())

    async def advance(self) -> None:
        try:
            await self._advance(self.cast)
        except (HeelerError, OSError) as error:
            if not self._failed_at:
                log.warning("cannot rehearse merges in %s: %s", self._target.repo, error)
            self._failed_at, self._outdated, self.clashes = time.monotonic(), True, {}
            await self._discard()
        else:
            self._failed_at = None

    async def _advance(self, cast: Cast) -> None:
        repo, base = self._target
        git = self._engine.git_as_kept(repo, *{party.environment for party in cast.parties})
        if cast.parties:
            repository.check_there(git)
        outdated, self._outdated = self._outdated | self._base.has_changed(), False
        if outdated and base and cast.parties:
            self._tip = await repository.resolve(git, f"refs/heads/{base}")
            self._tip = self._tip or await repository.resolve(git, base)
        alone = not cast.parties[1:] and not cast.makers
        if alone and all(self._tip in (None, party.start) for party in cast.parties):
            self._follow([])
            self.clashes = {}
            await self._discard()
            return
        if space.room(self._engine.home.state).shortage():
            raise HeelerError("low_space", "The disk is low, and trials would fill it.")
        if self._written > _MOST_BYTES:
            await self._discard()
        git, trials = self._tools = self._tools or await self._set_up(git)
        self._follow(party for party in cast.parties if not party.commit)
        work: dict[Party, tuple[str, str]] = {}
        for party, worktree in self.worktrees.items():
            if worktree.is_due():
                self._written += await worktree.look(git)
            if snapshot := worktree.snapshot:
                work[party] = snapshot.commit, snapshot.head
        if self._tried == (trying := ({**work}, self._tip, cast)) and not outdated:
            return
        if finished := {party: party.commit for party in cast.parties if party.commit}:
            # Deleting a step's branch gives its work up.
            kept = {*await repository.branches(git, "heeler/")}
            work |= {party: (at, at) for party, at in finished.items() if party.branch in kept}
        self.clashes = await trials.clashes(work, self._tip, cast.makers)
        self._tried = trying

    def _follow(self, wanted: Iterable[Party]) -> None:
        before = self.worktrees
        self.worktrees = {party: before.pop(party, None) or self._begin(party) for party in wanted}
        for worktree in before.values():
            worktree.close()

    def _begin(self, party: Party) -> Worktree | RemoteWorktree:
        if not party.remote:
            return Worktree(Path(party.path), party.branch)
        git = self._engine.git_as_kept(self._target.repo, party.environment)
        return RemoteWorktree(self._engine, git, party.remote)

    async def _set_up(self, git: Git) -> tuple[Git, Trials]:
        self._folder = Path(tempfile.mkdtemp(dir=make_folder(self._engine.home.rehearsals)))
        git = await snapshots.apart(replace(git, timeout=_GIT_SECONDS), self._folder)
        return git, Trials(git)

    async def _discard(self) -> None:
        """All of its objects, and so whatever it knows that names one."""
        folder, self._written = self._folder, 0
        self._folder = self._tools = self._tried = None
        for worktree in self.worktrees.values():
            worktree.snapshot, worktree.edited, worktree.rests_until = None, True, 0
        if folder:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


class Rehearsals:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._all: dict[str, _Rehearsal] = {}
        self._reconciler = Reconciler(self._advance)
        self._recast = True
        self._left_over = list(engine.home.rehearsals.glob("*"))
        engine.store.listeners.append(self._on_change)

    def _on_change(self, changes: Changes) -> None:
        self._recast |= bool(changes.runs or changes.steps or changes.plans)

    def look_around(self) -> None:
        """Called each second, so that a burst of changes costs one round."""
        while self._left_over:
            loop = asyncio.get_running_loop()
            loop.run_in_executor(None, shutil.rmtree, self._left_over.pop(), True)
        self._cast()
        for key, rehearsal in self._all.items():
            if rehearsal.is_due():
                self._reconciler.remind(key)

    async def catch_up(self, name: str) -> None:
        """Take in the edits up to this moment, for the step that is about to be told."""
        self._cast()
        for key, rehearsal in self._all.items():
            if any(party.name == name for party in rehearsal.cast.parties):
                for party, worktree in rehearsal.worktrees.items():
                    worktree.edited |= party.name == name
                    worktree.rests_until = 0
                await self._reconciler.attend(key, _PATIENCE)
                return

    def _cast(self) -> None:
        if not self._recast:
            return
        self._recast = False
        casts = {}
        for target, cast in parties.casts(self._engine.store).items():
            casts[key := f"the rehearsal for {target.base} in {target.repo}"] = cast
            self._all[key] = self._all.get(key) or _Rehearsal(self._engine, target)
        for key, rehearsal in self._all.items():
            rehearsal.recast(casts.get(key) or Cast())

    async def _advance(self, key: str) -> None:
        if not (rehearsal := self._all.get(key)):
            return
        before, cast = rehearsal.clashes, rehearsal.cast
        await rehearsal.advance()
        if not (cast.parties or rehearsal.cast.parties):
            del self._all[key]
        after = rehearsal.clashes
        self._engine.store.show_clashes(
            {n: after.get(n, ()) for n in before | after if before.get(n) != after.get(n)}
        )
