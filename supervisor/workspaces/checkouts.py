"""Tells whether a path lies in a working tree of a repository, and where its code is installed."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..system.git import repository

_SITES = ("lib/py*/*-packages", "lib64/py*/*-packages", "lib/python/site-packages")
# Those of pyenv, and of asdf and mise. Only running a shim would tell which one it means.
_BEHIND_SHIMS = ("versions/*", "installs/python/*")
_SYSTEM = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")


class Place(NamedTuple):
    root: Path
    """The working tree, as the path spelled it."""
    name: Path
    """From that root."""


class Checkouts:
    """Every working tree of one repository: the user's own, and Heeler's.

    They are known by the git folder that they share, and not by their names. So a symlinked
    spelling counts, and of two nested trees a path belongs to the inner one.
    """

    def __init__(self, tree: Path, state: Path, started_from: str | None = None) -> None:
        """`started_from` counts by its name too, since it may have been removed by now."""
        self._shared = _shared_git_folder(tree)
        self._state = state
        self._started_from = started_from and Path(started_from)

    def place(self, path: str | Path) -> Place | None:
        if not (path := Path(path)).is_absolute():
            return None
        if ".." not in path.parts and (spelled := self._place(path)):
            return spelled
        return None if (real := os.path.realpath(path)) == str(path) else self._place(Path(real))

    def _place(self, path: Path) -> Place | None:
        for folder in (path, *path.parents):
            if folder == self._started_from or self._is_a_root(folder):
                name = path.relative_to(folder)
                return None if name.parts[:1] == (".git",) else Place(folder, name)
            if _same(folder, self._state):
                break
        return None

    def _is_a_root(self, folder: Path) -> bool:
        has_git = os.access(f"{folder}/.git", os.F_OK)
        return has_git and _same(_shared_git_folder(folder), self._shared)

    def installed_in(self, folder: Path, besides: Path | None = None) -> list[Path]:
        """The repository's folders that a Python prefix, or a `node_modules`, takes code from.

        What it takes from the working tree `besides` is left out.
        """
        leads = _node_links(folder) if folder.name == "node_modules" else _python_links(folder)
        own = os.path.realpath(folder)
        real = (Path(os.path.realpath(each)) for each in leads)
        places = (self.place(each) for each in real if not each.is_relative_to(own))
        names = (each.name for each in places if each and not _same(each.root, besides))
        return sorted({name for name in names if "node_modules" not in name.parts})


def is_python_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))  # noqa: PTH110


def python_prefixes(environment: Mapping[str, str]) -> list[Path]:
    """The folders from which the caller's Python programs may take packages."""
    entries = [Path(each) for each in environment.get("PATH", "").split(os.pathsep)]
    found = [Path(environment.get("VIRTUAL_ENV", "")), *(each.parent for each in entries)]
    for shims in (each for each in entries if each.name == "shims" and each.is_absolute()):
        found += _glob(shims.parent, *_BEHIND_SHIMS)
    # pipx and `uv tool` give each program an environment, and put only a link to it on PATH.
    behind = (program.parent.parent for program in linked_programs(environment).values())
    found += filter(is_python_environment, dict.fromkeys(behind))
    user = Path(environment.get("HOME", ""))
    found += [Path(environment.get("PYTHONUSERBASE") or user / ".local")]
    found += _glob(user, "Library/Python/*")
    return [each for each in dict.fromkeys(found) if each.is_absolute()]


def linked_programs(environment: Mapping[str, str]) -> dict[Path, Path]:
    """The symlinks on PATH that are not the system's, each with where it leads."""
    folders = (each for each in environment.get("PATH", "").split(os.pathsep) if each[:1] == "/")
    entries = _entries(*(Path(each) for each in folders if each not in _SYSTEM))
    return {Path(each): Path(os.path.realpath(each)) for each in entries if each.is_symlink()}


def _python_links(prefix: Path) -> Iterator[Path]:
    for entry in _entries(*_glob(prefix, *_SITES)):
        name = entry.name
        if entry.is_symlink():
            yield Path(entry)
        if name.endswith((".pth", ".egg-link")):
            lines = map(str.strip, text_of(entry.path).splitlines())
            named = (each for each in lines if each and not each.startswith(("#", "import ")))
            yield from (Path(entry).parent / each for each in named)
        if name.endswith(".pth") or ("editable" in name and name.endswith(".py")):
            yield from map(Path, re.findall(r"""['"](/[^'"\n]+)['"]""", text_of(entry.path)))
        # Also an install that is not editable, which is a copy of the checkout's code.
        source = text_of(f"{entry.path}/direct_url.json") if name.endswith(".dist-info") else ""
        if "dir_info" in source:
            yield from (Path(unquote(url)) for url in re.findall(r'"file://(/[^"]*)"', source))


def _node_links(modules: Path) -> Iterator[Path]:
    folders = (modules, modules / ".bin", *_glob(modules, "@*"))
    return (Path(entry.path) for entry in _entries(*folders) if entry.is_symlink())


def _entries(*folders: Path) -> Iterator[os.DirEntry[str]]:
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as found:
            yield from found


def _glob(folder: Path, *patterns: str) -> Iterator[Path]:
    for pattern in patterns:
        with suppress(OSError):
            yield from sorted(folder.glob(pattern))


def text_of(file: Path | str) -> str:
    """Empty for what is no file, or cannot be read."""
    with suppress(OSError):
        if os.path.isfile(file):  # noqa: PTH113 (asked for each package, and pathlib is slow)
            return os.fsdecode(Path(file).read_bytes()).replace("\0", "")
    return ""


def own_git_folder(tree: Path) -> Path:
    return repository.git_folder_at(tree) or tree / ".git"


def _shared_git_folder(tree: Path) -> Path:
    own = repository.git_folder_at(tree)
    return repository.shared_folder(own) if own else tree / ".git"


def _same(one: Path, other: Path | None) -> bool:
    with suppress(OSError):
        return bool(other) and one.samefile(other)
    return False
