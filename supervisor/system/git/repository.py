"""Questions about a repository: where it is, what a name points at, and what changed."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ...text import file_name
from .command import Git, GitError


class Location(NamedTuple):
    repo: str
    """The same from any of its worktrees: the main one, or git's folder where that knows none."""
    checkout: str


class Change(NamedTuple):
    path: str
    added: int | None
    removed: int | None
    was: str | None = None


async def locate(git: Git) -> Location | None:
    try:
        found = await git.text(
            "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel"
        )
    except GitError:
        return None
    common, checkout = found.split("\n", 1)
    if common.endswith("/.git"):
        return Location(common.removesuffix("/.git"), checkout)
    # A submodule's git folder records its main working tree. A bare or separate one has no record.
    try:
        return Location(await git.at(common).text("rev-parse", "--show-toplevel"), checkout)
    except GitError:
        return Location(common, checkout)


async def resolve(git: Git, name: str = "HEAD") -> str | None:
    done = await git.attempt(
        "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}"
    )
    return None if done.code else done.out.decode().strip()


async def current_branch(git: Git) -> str | None:
    # Not --short, which says heads/NAME where a tag has the same name.
    done = await git.attempt("symbolic-ref", "-q", "HEAD")
    return done.out.decode(errors="replace").strip().removeprefix("refs/heads/") or None


async def branches(git: Git, prefix: str) -> list[str]:
    return await git.words("for-each-ref", "--format=%(refname:strip=2)", f"refs/heads/{prefix}")


async def contains(git: Git, commit: str, ancestor: str) -> bool:
    return await git.succeeds("merge-base", "--is-ancestor", ancestor, commit)


async def fork_point(git: Git, base: str, commits: Sequence[str]) -> str | None:
    """The latest commit of `base` that these commits build on."""
    return (await git.attempt("merge-base", base, *commits)).out.decode().strip() or None


async def organisation(git: Git) -> str | None:
    """The owner in the address of `origin`, or else of the first remote."""
    listing = await git.attempt("config", "--get-regexp", r"^remote\..*\.url$")
    urls = dict(re.findall(r"(\S+) (.*)", listing.out.decode(errors="replace")))
    url = urls.get("remote.origin.url") or next(iter(urls.values()), "")
    found = re.fullmatch(r"(?:\w+://[^/]+/|[^/]+:)(.+)/[^/]+/?", url)
    return found[1] if found and not url.startswith("file:") else None


async def uncommitted(git: Git, *, untracked: bool = True) -> list[str]:
    """Changed and untracked paths, whatever the user's configuration hides from `git status`."""
    passed_over = ("!!",) if untracked else ("!!", "??")
    return [entry[3:] for entry in await _status(git) if not entry.startswith(passed_over)]


async def ignored(git: Git) -> list[str]:
    entries = await _status(git, "--ignored=matching")
    names = {Path(entry[3:]) for entry in entries if entry.startswith("!!")}
    # A folder of placeholders may hold one that git ignores anyway.
    return sorted(str(name) for name in names if names.isdisjoint(name.parents))


async def _status(git: Git, *more: str) -> list[str]:
    everything = ("--untracked-files=normal", "--ignore-submodules=none", "--no-renames")
    entries = await git.entries("status", "--porcelain", "-z", *everything, *more)
    return [
        f"!!{entry[2:]}"
        if entry.startswith("?? .") and _placeholder(git.folder / entry[3:])
        else entry
        for entry in entries
    ]


def _placeholder(path: Path) -> bool:
    """An empty, read-only file, or a folder of nothing else. Such a dotfile counts as ignored.

    A sandbox makes them to mount over while a command runs, and leaves them if it is killed.
    """
    with suppress(OSError):
        found = path.lstat()
        if stat.S_ISDIR(found.st_mode):
            return all(map(_placeholder, path.iterdir()))
        return found.st_mode == stat.S_IFREG | 0o444 and not found.st_size
    return False


async def git_folder(git: Git) -> Path:
    # Starting a step asks this several times, and a worktree's own link answers without a process.
    if (link := git.folder / ".git").is_file():
        target = os.fsdecode(link.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
        if (folder := (git.folder / target).resolve()).is_dir():
            return folder
    return Path(await git.text("rev-parse", "--absolute-git-dir"))


async def excludes_file(git: Git) -> Path:
    """Where the user keeps patterns to ignore in every repository. It need not exist."""
    folder = git.environment.get("XDG_CONFIG_HOME") or f"{git.environment.get('HOME', '')}/.config"
    default = f"--default={folder}/git/ignore"
    return git.folder / await git.text("config", "--type=path", default, "core.excludesFile")


async def unfinished_operation(git: Git) -> str | None:
    markers = {
        "MERGE_HEAD": "merge",
        "rebase-merge": "rebase",
        "rebase-apply": "rebase",
        "CHERRY_PICK_HEAD": "cherry-pick",
        "REVERT_HEAD": "revert",
    }
    folder = await git_folder(git)
    return next((name for marker, name in markers.items() if (folder / marker).exists()), None)


@asynccontextmanager
async def spare_index(git: Git) -> AsyncIterator[Git]:
    """git with a copy of its index, in which anything may be staged."""
    with tempfile.TemporaryDirectory() as folder:
        index, copy = await git_folder(git) / "index", Path(folder) / "index"
        if index.exists():
            shutil.copy2(index, copy)
        yield git.with_variables(GIT_INDEX_FILE=str(copy))


async def diff(
    git: Git, start: str, end: str | None, *, renames: bool = False
) -> tuple[list[Change], str]:
    """With no `end`, to the working tree, new files included, without touching the real index."""
    if end:
        return await _diff(git, renames, start, end)
    async with spare_index(git) as git:
        await git.attempt("add", "--intent-to-add", "--ignore-errors", "--", ":/")
        return await _diff(git, renames, start)


async def _diff(git: Git, renames: bool, *commits: str) -> tuple[list[Change], str]:
    plain = ("--no-color", "--no-ext-diff", "--no-relative", "--submodule=short")
    shape = ("--src-prefix=a/", "--dst-prefix=b/", "-M" if renames else "--no-renames")
    # Both from one command, since a working tree may change between two.
    both = ("--numstat", "-z", "--patch")
    said = await git.raw(
        "-c", "core.quotePath=false", "diff", *plain, *shape, *both, *commits, "--"
    )
    counts, _, patch = said.decode(errors="replace").partition("\0\0")
    changes, entries = [], iter(counts.split("\0") if counts else ())
    for entry in entries:
        *numbers, path = entry.split("\t", 2)
        added, removed = (None if each == "-" else int(each) for each in numbers)
        was = None if path else next(entries)
        changes.append(Change(path or next(entries), added, removed, was))
    return changes, patch


async def files(git: Git, *patterns: str) -> list[str]:
    """Those below the folder that match, tracked or not, unless they are ignored.

    A name that is not UTF-8 is left out, since no request could carry it.
    """
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")
    return [
        name for name in await git.entries(*listing, "--", *patterns) if file_name(name) == name
    ]
