"""Copies files that git ignores, such as `.env`, from the user's working tree to a worktree."""

import ctypes
import fcntl
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from ...recovery import trash
from ...recovery.errors import HeelerError

_FICLONE, _CLONE_NOOWNERCOPY = 0x40049409, 2


def matches(patterns: Iterable[str], source: Path) -> list[Path]:
    """From the root. A name with brackets may stand for itself."""
    found: list[Path] = []
    for pattern in patterns:
        literal = os.path.lexists(source / pattern)
        found += [Path(pattern)] if literal else _matches(source, Path(), PurePath(pattern).parts)
    return [path for path in dict.fromkeys(found) if ".git" not in path.parts]


def _matches(source: Path, at: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    if not parts:
        yield at
        return
    if not (source / at).is_dir():
        return
    part, rest = parts[0], parts[1:]
    if os.path.lexists(source / at / part):
        yield from _matches(source, at / part, rest)
        return
    if part == "**" and rest:
        yield from _matches(source, at, rest)
    for entry in sorted((source / at).iterdir()):
        if (rest or part == "**") and entry.is_dir() and _is_foreign(entry):
            continue
        if part == "**" and entry.is_dir() and not entry.is_symlink():
            yield from _matches(source, at / entry.name, parts)
        elif fnmatchcase(entry.name, part) and not (part == "**" and rest):
            yield from _matches(source, at / entry.name, rest)


def _is_foreign(folder: Path) -> bool:
    """No wildcard leads into installed packages, another repository or another worktree."""
    marks = (".git", "pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
    if folder.name == ".git" or trash.is_cache(folder.name) or not os.access(folder, os.R_OK):
        return True
    return any(os.path.lexists(folder / mark) for mark in marks)


def copy(
    names: Iterable[Path], source: Path, target: Path, links_out: bool = False
) -> dict[str, bool]:
    """Returns each file with whether it is new. What the worktree has already is left as it is.

    With `links_out`, a symlink that leads out of the working tree is kept, where it is refused.
    """
    source, target = source.resolve(), target.resolve()
    # What is named is followed, so that a `.env` that is a link arrives with its content.
    files = dict(each for name in names for each in _files(_within(source, name), name))
    return {
        str(name): _place(file, name, source, target, links_out) for name, file in files.items()
    }


def plain_files(names: Iterable[Path], source: Path) -> Iterator[tuple[Path, Path]]:
    """Each file's name and real path, for another machine, where a link would lead nowhere."""
    source = source.resolve()
    for name, _ in (each for top in names for each in _files(_within(source, top), top)):
        if (real := _within(source, name)).is_file():
            yield name, real


def _files(real: Path, name: Path) -> Iterator[tuple[Path, Path]]:
    if real.is_symlink() or real.is_file():
        yield name, real
    elif real.is_dir():
        for inner in sorted(real.iterdir()):
            if inner.name != ".git":
                yield from _files(inner, name / inner.name)


def _place(file: Path, name: Path, source: Path, target: Path, links_out: bool) -> bool:
    if os.path.lexists(target / name):
        return False
    (folder := _within(target, name.parent)).mkdir(parents=True, exist_ok=True)
    if links_out and not file.resolve().is_relative_to(source):
        (folder / name.name).symlink_to(file.resolve())
        return True
    if file.is_symlink():
        twin = target / _within(source, file.relative_to(source)).relative_to(source)
        (folder / name.name).symlink_to(os.path.relpath(twin, folder))
        return True
    # Under another name first, so that a crash leaves no half of it to be taken for the whole.
    draft = folder / ".heeler-copy"
    draft.unlink(missing_ok=True)
    if not _reflink(file, draft):
        shutil.copyfile(file, draft)
    shutil.copystat(file, draft)
    draft.rename(folder / name.name)
    return True


def _reflink(file: Path, copy: Path) -> bool:
    """Make a copy that shares its blocks until either is changed, as Btrfs, XFS and APFS can."""
    if sys.platform == "darwin":
        return not ctypes.CDLL(None).clonefile(bytes(file), bytes(copy), _CLONE_NOOWNERCOPY)
    with suppress(OSError), file.open("rb") as source, copy.open("wb") as target:
        fcntl.ioctl(target, _FICLONE, source.fileno())
        return True
    return False


def _within(root: Path, name: Path) -> Path:
    real = Path(os.path.realpath(root / name))
    if not real.is_relative_to(root) or real.is_relative_to(root / ".git"):
        raise HeelerError(
            "set_up",
            f"`copy` does not follow {root / name}, which leads out of the working tree.",
            "Link or copy it with a `setup` command instead.",
        )
    return real
