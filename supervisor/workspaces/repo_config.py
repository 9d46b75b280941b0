"""Reads a repository's `.heeler.toml`, and knows which contents the operator has trusted."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar

from msgspec import field

from ...recovery.errors import Refused
from ...recovery.files import write_whole
from ...recovery.home import Home
from .. import config
from ..formats.toml import Reader, Section

NAME = ".heeler.toml"
RECORD = "heeler-set-up"
"""In the git folder of a worktree that was set up as such a file says."""

_LARGEST = 2**20

_S = TypeVar("_S", bound=Section)


class Worktree(Section, frozen=True, kw_only=True):
    copy: tuple[str, ...] = ()
    """Paths and patterns of ignored files, from the repository's root."""
    setup: tuple[str, ...] = ()
    teardown: tuple[str, ...] = ()


class Land(Section, frozen=True, kw_only=True):
    verify: tuple[str, ...] = ()
    """Commands that must pass on the merged work before it lands."""


class _File(Section, frozen=True, kw_only=True):
    worktree: dict[str, Any] = field(default_factory=dict)
    land: dict[str, Any] = field(default_factory=dict)
    sandbox: dict[str, Any] = field(default_factory=dict)


class RepoConfig(NamedTuple):
    file: Path
    digest: str
    """Of its content and its repository, since the same command does other things elsewhere."""
    worktree: Worktree
    land: Land
    sandbox: config.Grants


class Untrusted(Refused):
    def __init__(self, file: Path, what: str = "has commands") -> None:
        super().__init__(
            "untrusted",
            f"{file} {what}, and is new or has changed since it was trusted.",
            "The operator must read it, and run `heeler trust` in its folder.",
        )
        self.file = file


def read(repo: str, *checkouts: str) -> RepoConfig | None:
    """The file in the repository's main working tree, or else the first in these checkouts."""
    files = (Path(folder, NAME) for folder in (repo, *checkouts))
    if not (file := next((each for each in files if each.is_file()), None)):
        return None
    with file.open("rb") as opened:
        if len(data := opened.read(_LARGEST + 1)) > _LARGEST:
            raise Refused("limit", f"{file} is over the limit of {_LARGEST:,} bytes.")
    reader = Reader(file, data)
    given = reader.section(_File, reader.top)
    worktree = _lists(reader, Worktree, given.worktree, "worktree")
    for pattern in worktree.copy:
        path = PurePosixPath(pattern)
        if path.is_absolute() or not path.parts or {"..", ".git", "~"} & {*path.parts}:
            problem = f"`{pattern}` must be a path within the repository, from its root."
            raise reader.error(("worktree", "copy"), problem)
        if "\\" in pattern:
            raise reader.error(("worktree", "copy"), f"In `{pattern}`, separate folders with /.")
    land = _lists(reader, Land, given.land, "land")
    sandbox = config.grants(reader, config.Grants, given.sandbox)
    return RepoConfig(file, _digest(repo, data), worktree, land, sandbox)


def _lists(reader: Reader, kind: type[_S], given: dict[str, Any], name: str) -> _S:
    """A table of lists, each of which may be written as its one entry."""
    lists = {key: [value] if isinstance(value, str) else value for key, value in given.items()}
    return reader.section(kind, lists, name)


def line(key: str, entries: Sequence[str], indent: int | None = None) -> str:
    """As it would stand in the file."""
    return f"{key} = {json.dumps(list(entries), ensure_ascii=False, indent=indent)}"


def accepted(home: Home, repo: str, *checkouts: str) -> RepoConfig | None:
    """As `read`, but it raises if the file has commands that nobody has accepted."""
    if not (found := read(repo, *checkouts)):
        return None
    has_commands = found.worktree.setup or found.worktree.teardown or found.land.verify
    if has_commands and not (home.trusted / found.digest).exists():
        raise Untrusted(found.file)
    return found


def trusted(home: Home, repo: str, *checkouts: str) -> Worktree | None:
    """What to do for a worktree."""
    return (found := accepted(home, repo, *checkouts)) and found.worktree


def grants(home: Home, repo: str, *checkouts: str) -> config.Grants:
    """What it adds to a sandbox. Raises if it asks for anything, and nobody has accepted that."""
    if not (found := read(repo, *checkouts)):
        return config.Grants()
    if found.sandbox != config.Grants() and not (home.trusted / found.digest).exists():
        raise Untrusted(found.file, "widens the sandbox")
    return found.sandbox


def trust(home: Home, found: RepoConfig) -> None:
    write_whole(home.trusted / found.digest, os.fsencode(found.file) + b"\n")


def keep_trust(home: Home, was: str, repo: str, *checkouts: str) -> None:
    """For a repository that has moved."""
    found = read(repo, *checkouts)
    if found and (home.trusted / _digest(was, found.file.read_bytes())).exists():
        trust(home, found)


def _digest(repo: str, data: bytes) -> str:
    return hashlib.sha256(os.fsencode(repo) + b"\0" + data).hexdigest()
