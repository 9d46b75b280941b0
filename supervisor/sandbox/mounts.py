"""Turns a sandbox's mounts into bubblewrap's arguments."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from .keeper_input import Mount

NAMESPACES = ("--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL")
SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")

_Table = dict[PurePath, Mount]


def arguments(mounts: Iterable[Mount], sockets: Iterable[str]) -> list[str]:
    """`sockets` are hidden wherever they would show, unless a mount names one itself."""
    # The root is there to read already, and a mount over it would bring the real /proc back.
    table = {PurePath(mount.target): mount for mount in mounts if mount.target != "/"}
    for path in map(PurePath, sockets):
        above = _above(table, path)
        if path not in table and (not above or _shows_itself(above)):
            table[path] = Mount("hide", str(path), str(path))
    table |= {PurePath(mount.target): mount for mount in _anchors(table)}
    words, sealed = [*NAMESPACES, *SYSTEM], []
    for path in sorted(table):
        kind, target, source = table[path]
        if kind == "private":
            words += ["--tmpfs", target]
        elif kind == "veil":
            # A socket is found by its inode, and an overlay has inodes of its own.
            words += ["--overlay-src", source, "--tmp-overlay", target]
            sealed += ["--remount-ro", target]
        elif kind != "hide":
            words += ["--bind" if kind == "write" else "--ro-bind", source, target]
        elif _is_shut_away(Path(target)):
            continue
        elif Path(source).is_dir():
            # It can be passed through, to what is mounted below it, but not listed.
            words += ["--perms", "0111", "--tmpfs", target]
            sealed += ["--remount-ro", target]
        elif os.path.lexists(source):
            words += ["--ro-bind", "/dev/null", target]
    return words + sealed


def veiled(mounts: list[Mount], folder: str, changing: Iterable[str]) -> list[Mount]:
    """These, with a veil over that folder if it is only to be read. Nothing more is shown."""
    table = {PurePath(mount.target): mount for mount in mounts if mount.target != "/"}

    def over(path: str) -> Mount | None:
        return table.get(PurePath(path)) or _above(table, PurePath(path))

    had = over(folder)
    if folder == "/" or (had and not (had.kind == "read" and _shows_itself(had))):
        return mounts
    table[PurePath(folder)] = veil = Mount("veil", folder, folder)
    bare = (each for each in changing if each != folder and over(each) == veil)
    return [*mounts, veil, *(Mount("read", each, each) for each in bare if Path(each).is_dir())]


def _above(table: _Table, path: PurePath) -> Mount | None:
    return next((table[each] for each in path.parents if each in table), None)


def _is_shut_away(path: Path) -> bool:
    """Root passes through other users' folders, but bubblewrap cannot, and would fail there."""
    groups = {os.getgid(), *os.getgroups()}
    with suppress(OSError):
        for facts in (each.stat() for each in path.parents if not os.getuid()):
            way_in = stat.S_IXGRP if facts.st_gid in groups else stat.S_IXOTH
            if facts.st_uid and not facts.st_mode & way_in:
                return True
    return False


def _shows_itself(mount: Mount) -> bool:
    return mount.kind in ("read", "write", "veil") and mount.source == mount.target


def _anchors(table: _Table) -> list[Mount]:
    """A mount cannot be renamed, but a folder above it could, and another be put in its place."""
    found = []
    for path in table:
        if (above := _above(table, path)) and above.kind == "write" and _shows_itself(above):
            between = (each for each in path.parents if PurePath(above.target) in each.parents)
            found += [Mount("write", str(each), str(each)) for each in between]
    return found


def bound_sockets() -> set[str]:
    """A read-only mount does not keep a program from connecting to one."""
    lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).split("\n")
    paths = {line[line.index(" /") + 1 :] for line in lines if " /" in line}
    return {os.path.realpath(path) for path in only_sockets(paths)}


def only_sockets(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        with suppress(OSError):
            if stat.S_ISSOCK(Path(path).stat().st_mode):
                yield path
