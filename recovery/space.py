"""How much room a disk has left, in bytes and in inodes. Hooks import this, so it stays light."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .errors import FREE_SOME, Refused

_ENOUGH_BYTES, _ENOUGH_INODES = 200 * 2**20, 2000
# A small disk is low only once it is mostly used.
_SHARE = 5
_SCRATCH_BYTES, _SCRATCH_FILES = 32 * 2**20, 100
_IN_MEMORY = "/dev/shm"


class LowSpace(Refused):
    pass


class Room(NamedTuple):
    free: int
    total: int
    free_inodes: int
    inodes: int
    """0 on a file system that has no limit."""

    def holds(self, size: int, files: int) -> bool:
        return self.free >= size and (not self.inodes or self.free_inodes >= files)

    def shortage(self, wanted: int = 0) -> str | None:
        """What it is low on, or would be after `wanted` more bytes."""
        if self.free - wanted < min(_ENOUGH_BYTES, self.total // _SHARE):
            return "space"
        if self.free_inodes < min(_ENOUGH_INODES, self.inodes // _SHARE):
            return "inodes (space for new files)"
        return None


def room(folder: Path) -> Room:
    """Of the disk that it is on, or would be made on."""
    try:
        found = os.statvfs(folder)
    except OSError:
        if folder == folder.parent:
            raise
        return room(folder.parent)
    free, total = found.f_bavail * found.f_frsize, found.f_blocks * found.f_frsize
    # Some file systems, such as ramfs, give no size at all.
    return Room(free if total else 2**62, total, found.f_favail, found.f_files)


def for_scratch() -> str | None:
    """Where temporary files go, or None for the usual folder.

    That is often on the very disk that is full, and reading must not depend on it.
    """
    import tempfile

    with suppress(FileNotFoundError):  # Python has found no folder that it can write to.
        if room(Path(tempfile.gettempdir())).holds(_SCRATCH_BYTES, _SCRATCH_FILES):
            return None
    return _IN_MEMORY if os.access(_IN_MEMORY, os.W_OK) else None


def shortage(*folders: Path) -> LowSpace | None:
    """It gives no figure, so that it reads the same for as long as it lasts."""
    for folder in folders:
        if what := room(folder).shortage():
            message = f"The disk of {folder} is low on {what}, so no new worktree is made."
            return LowSpace("low_space", message, FREE_SOME)
    return None
