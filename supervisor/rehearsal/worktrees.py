"""Keeps a snapshot of a worktree up to date, whether that is here or on a host."""

import asyncio
import logging
import time
from contextvars import Context
from pathlib import Path

from ...recovery.errors import HeelerError
from ..engine import Engine
from ..model.workspaces import Workspace
from ..system.git import repository, snapshots
from ..system.git.command import Git
from ..workspaces import remote
from .watching import Stamp, Watch

_POLL_SECONDS = 4.0
_LONGEST_REST = 3.0
_SECONDS_BETWEEN_DRAFTS = 2.0
_BYTES_A_SNAPSHOT = 2**17

log = logging.getLogger(__name__)


class Worktree:
    def __init__(self, path: Path, branch: str) -> None:
        self.snapshot: snapshots.Snapshot | None = None
        self.edited = True
        self.looked = self.rests_until = 0.0
        self._path, self._branch = path, branch
        self.stamp = Stamp(path, branch, worktree=True)
        self.watch = Watch(path, self.touch)

    def touch(self) -> None:
        self.edited = True

    def is_due(self) -> bool:
        now = time.monotonic()
        if self.stamp.has_changed() or (self.watch.deaf and now > self.looked + _POLL_SECONDS):
            self.touch()
        return self.edited and now >= self.rests_until

    async def look(self, git: Git) -> int:
        """Returns how many bytes that may have written."""
        self.edited, self.looked = False, time.monotonic()
        try:
            # In a folder that is no worktree any more, git would answer for one above it.
            if not repository.git_folder_at(self._path):
                self.snapshot = None
                self.watch.close()
                return 0
            self.snapshot = await snapshots.take(git.at(self._path), self._branch, self.snapshot)
            await self.watch.renew(self.snapshot.skipped)
            return self.snapshot.size + _BYTES_A_SNAPSHOT
        except (HeelerError, OSError) as error:
            # Most often a file has vanished under git. The next poll tries again.
            log.info("cannot look at %s: %s", self._path, error)
            self.watch.close()
            return _BYTES_A_SNAPSHOT
        finally:
            # So that one which is edited without pause does not take a whole core.
            now = time.monotonic()
            self.rests_until = now + min(_LONGEST_REST, 5 * (now - self.looked))

    def close(self) -> None:
        self.watch.close()


class RemoteWorktree:
    """Its host watches it. Snapshots arrive in the background, so no round waits for a host."""

    def __init__(self, engine: Engine, git: Git, workspace: Workspace) -> None:
        self.snapshot: snapshots.Snapshot | None = None
        self.edited, self.rests_until = False, 0.0
        start = workspace.start
        self._latest = snapshots.Snapshot(start, start) if start else None
        self._task = asyncio.create_task(self._follow(engine, git, workspace), context=Context())

    async def _follow(self, engine: Engine, git: Git, workspace: Workspace) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_DRAFTS)
            try:
                since = self._latest and self._latest.commit
                found = await remote.draft(engine, git, workspace, since)
            except (HeelerError, OSError) as error:
                log.info("cannot look at %s: %s", workspace.path, error)
            else:
                commit, head = found.commit, found.head
                self._latest = snapshots.Snapshot(commit, head) if commit and head else None

    def is_due(self) -> bool:
        return self.snapshot != self._latest

    async def look(self, _: Git) -> int:
        self.snapshot = self._latest
        return 0

    def close(self) -> None:
        self._task.cancel()
