"""The doctor's checks of the state folder: its disk, its file system and the database."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psutil

from ...recovery import backups, connections, faults, notices, space
from ...recovery.errors import FREE_SOME, HeelerError
from ...recovery.home import Home
from ...recovery.journal import now
from ..api.views import Check

# FUSE's are named without their prefix.
_NETWORK = {
    *("nfs", "nfs4", "cifs", "smb", "smb2", "smb3", "smbfs", "afpfs", "afs", "ncpfs", "coda"),
    *("9p", "vboxsf", "drvfs", "ceph", "ceph-fuse", "glusterfs", "lustre", "gpfs", "beegfs"),
    *("webdav", "davfs", "davfs2", "sshfs", "rclone", "s3fs", "gcsfuse", "juicefs", "gvfsd-fuse"),
}


def checks(home: Home) -> list[Check]:
    damage = [
        Check(name="damage", ok=True, detail=notice.text, next=notice.next)
        for notice in notices.read(home)
    ]
    return [_disk(home), _file_system(home), _database(home), *damage]


def _disk(home: Home) -> Check:
    sizes = {
        "worktrees": sum(map(_size, home.worktree_folders)),
        "artifacts": _size(home.artifacts),
        "trash": _size(home.trash),
    }
    used = ", ".join(f"{name} {size / 2**20:,.0f} MB" for name, size in sizes.items())
    free = space.room(home.state).free
    amount = f"{free / 2**30:,.1f} GB" if free >= 2**30 else f"{free / 2**20:,.1f} MB"
    detail = f"{amount} free for {home.state}; {used}."
    if low := space.shortage(home.state, home.workspaces):
        return Check(name="disk", ok=False, detail=f"{detail} {low.message}", next=FREE_SOME)
    return Check(name="disk", ok=True, detail=detail)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += Path(parent, name).lstat().st_size
    return total


def _file_system(home: Home) -> Check:
    state = home.state.resolve()
    above = [m for m in psutil.disk_partitions(all=True) if state.is_relative_to(m.mountpoint)]
    # Of several at one place, the last hides the others.
    mount = max(reversed(above), key=lambda each: len(each.mountpoint), default=None)
    if not mount:
        return Check(name="file system", ok=True, detail="Not known.")
    detail = f"{mount.fstype}, mounted at {mount.mountpoint}."
    if mount.fstype.removeprefix("fuse.") not in _NETWORK:
        return Check(name="file system", ok=True, detail=detail)
    return Check(
        name="file system",
        ok=False,
        detail=f"{detail} That is a network file system, on which the database can be damaged.",
        next="Set HEELER_HOME to a folder on a local disk.",
    )


def _database(home: Home) -> Check:
    if not home.database.exists():
        return Check(name="database", ok=True, detail="There is none yet.")
    taken = backups.taken(home)
    backup = "There is no backup."
    if taken:
        backup = f"Its backup is {backups.age((now() - taken).total_seconds())} old."
    try:
        connections.check(home.database)
        _try_lock(home.database)
    except faults.Damaged as damage:
        then = "restores the backup" if taken else "starts afresh"
        advice = f"The next supervisor sets it aside and {then}. `heeler shutdown` ends this one."
        detail = f"{home.database} is damaged ({damage}). {backup}"
        return Check(name="database", ok=False, detail=detail, next=advice)
    except HeelerError as error:
        return Check(name="database", ok=False, detail=error.message, next=error.next)
    return Check(name="database", ok=True, detail=f"{home.database}. {backup}")


def _try_lock(path: Path) -> None:
    """It writes nothing, and waits longer than the supervisor holds the lock."""
    if not os.access(path, os.W_OK):
        raise faults.Unwritable("read_only", path, "")
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=2)) as database:
            database.executescript("BEGIN IMMEDIATE; ROLLBACK")
    except sqlite3.Error as error:
        raise faults.explained(error, path) from error
