"""Tells when a worktree or a branch may have changed, at no cost while it is quiet."""

import asyncio
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from pathlib import Path

import watchfiles

from ..system.git import repository, snapshots

_MOST_FOLDERS = 20_000
_STEP_MILLISECONDS = 500
_SECONDS_BETWEEN_TRIES = 300
# Each takes an inotify instance, and a user commonly has 128 for all their programs.
_watchers = threading.Semaphore(40)

log = logging.getLogger(__name__)


class Stamp:
    """What git's own files say of a branch, and of a worktree's HEAD. It takes no process."""

    def __init__(self, checkout: Path, branch: str, *, worktree: bool) -> None:
        files: list[Path] = []
        if shared := repository.shared_folder_at(checkout):
            refs = (f"refs/heads/{branch}", f"refs/remotes/{branch}", "packed-refs")
            files += [shared / name for name in (*refs, "reftable/tables.list")]
        if worktree and (own := repository.git_folder_at(checkout)):
            names = ("HEAD", "index", "MERGE_HEAD", "reftable/tables.list")
            files += [own / name for name in names]
        self._files = [str(file) for file in files]
        self._seen: list[tuple[int, int] | None] | None = None

    def has_changed(self) -> bool:
        """Since this was last asked."""
        before, self._seen = self._seen, [*map(_version, self._files)]
        return before != self._seen


def _version(file: str) -> tuple[int, int] | None:
    try:
        found = os.stat(file)  # noqa: PTH116 (this runs every second, and pathlib triples it)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


class Watch:
    """Hears of changes in a worktree, other than to what its snapshots skip."""

    def __init__(self, root: Path, changed: Callable[[], object]) -> None:
        """`changed` is called from another thread."""
        self._root = root
        self._changed = changed
        self._skipped: Collection[str] = ()
        self._folders: set[str] = set()
        self._stop = threading.Event()
        self._stop.set()
        self._refused_until = 0.0

    @property
    def deaf(self) -> bool:
        """The worktree must be looked at regularly instead."""
        return self._stop.is_set()

    async def renew(self, skipped: Collection[str]) -> None:
        self._skipped = skipped
        if time.monotonic() < self._refused_until:
            return
        # inotify needs a watch for each folder, which `node_modules` alone could use up.
        # macOS watches a whole tree for nothing, and many folders only slowly.
        whole = sys.platform == "darwin"
        folders = {str(self._root)} if whole else await asyncio.to_thread(self._listed)
        if folders == self._folders and not self.deaf:
            return
        self.close()
        if folders and len(folders) <= _MOST_FOLDERS and _watchers.acquire(blocking=False):
            self._folders, self._stop = folders, threading.Event()
            # Not `awatch`, whose few shared threads the spool needs.
            arguments = (folders, whole, self._stop)
            threading.Thread(target=self._listen, args=arguments, daemon=True).start()

    def close(self) -> None:
        self._stop.set()

    def _listed(self) -> set[str]:
        found = snapshots.walk(self._root, self._skipped)
        return {folder for folder, _ in islice(found, _MOST_FOLDERS + 1)}

    def _listen(self, folders: set[str], recursive: bool, stop: threading.Event) -> None:
        try:
            batches = watchfiles.watch(
                *folders,
                watch_filter=None,
                debounce=_STEP_MILLISECONDS,
                step=_STEP_MILLISECONDS,
                stop_event=stop,
                rust_timeout=_STEP_MILLISECONDS,
                yield_on_timeout=True,
                force_polling=False,
                recursive=recursive,
                ignore_permission_denied=False,
            )
            for number, changes in enumerate(batches):
                # A folder that was removed has lost its watch, even if it is back.
                if any(kind is watchfiles.Change.deleted and p in folders for kind, p in changes):
                    stop.set()
                # The first stands for whatever happened before the watch began.
                if not number or self.counts(path for _, path in changes):
                    self._changed()
        except FileNotFoundError:
            self._changed()
        except (OSError, RuntimeError) as error:
            # At the system's limit, each try takes the last watches from the user's own programs.
            self._refused_until = time.monotonic() + _SECONDS_BETWEEN_TRIES
            log.info("cannot watch %s: %s", self._root, error)
        finally:
            stop.set()
            _watchers.release()

    def counts(self, paths: Iterable[str]) -> bool:
        def is_skipped(path: str) -> bool:
            while path and path not in self._skipped:
                path = path.rpartition("/")[0]
            return bool(path)

        return not all(map(is_skipped, paths))
