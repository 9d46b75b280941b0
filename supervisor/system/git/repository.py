"""Questions about a repository: where it is, what it is set to, and what a name points at."""

# Each step asks for git's folders a hundred times, and pathlib is slow.
# ruff: noqa: PTH113, PTH116, PTH118, PTH123

import os
import re
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ....recovery.errors import HeelerError
from ....recovery.files import read_plain
from ...text import file_name
from .command import Git, GitError


class Location(NamedTuple):
    repo: str
    """The same from any of its worktrees: the main one, or git's folder where that knows none."""
    checkout: str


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
        there = git.at(common).with_settings("safe.bareRepository=all")
        return Location(await there.text("rev-parse", "--show-toplevel"), checkout)
    except GitError:
        return Location(common, checkout)


def check_there(git: Git) -> None:
    if not git.folder.is_dir():
        raise HeelerError(
            "repository_gone",
            f"There is no longer a repository at {git.folder}.",
            "If it has moved, run this command in it, and Heeler will follow.",
        )


async def resolve(git: Git, name: str = "HEAD") -> str | None:
    done = await git.attempt(
        "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}"
    )
    return None if done.code else done.out.decode().strip()


async def tip(git: Git, branch: str | None = None) -> str | None:
    """The commit of a branch, or of HEAD. It takes no process where git has that in a plain file.

    Unlike `resolve`, it then does not check that the commit exists.
    """
    name = f"refs/heads/{branch}" if branch else "HEAD"
    await git.settle()
    with suppress(OSError, ValueError):
        if own := git_folder_at(git.folder):
            shared = shared_folder(own)
            said = f"ref: {name}" if branch else _line(own / "HEAD")
            if said.startswith("ref: refs/heads/"):
                file = shared / said.removeprefix("ref: ")
                if not any(
                    map(os.path.lexists, (file, shared / "packed-refs", shared / "reftable"))
                ):
                    return None
                said = _line(file)
            if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", said):
                return said
    return await resolve(git, name)


def _line(file: Path) -> str:
    return os.fsdecode(read_plain(file, 4096) or b"").removesuffix("\n")


async def full_name(git: Git, name: str) -> str:
    """Of the ref that a name stands for, as `HEAD` does for a branch. Empty if there is none."""
    asking = ("rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", name)
    return (await git.attempt(*asking)).out.decode(errors="replace").strip()


async def current_branch(git: Git) -> str | None:
    # Not --short, which says heads/NAME where a tag has the same name.
    done = await git.attempt("symbolic-ref", "-q", "HEAD")
    return done.out.decode(errors="replace").strip().removeprefix("refs/heads/") or None


async def branches(git: Git, prefix: str) -> list[str]:
    return await git.words("for-each-ref", "--format=%(refname:strip=2)", f"refs/heads/{prefix}")


async def branches_containing(git: Git, *commits: str) -> list[str]:
    """Those that have any of them."""
    wanted = (f"--contains={commit}" for commit in commits)
    return await git.words("for-each-ref", "--format=%(refname:strip=2)", *wanted, "refs/heads")


async def contains(git: Git, commit: str, ancestor: str) -> bool:
    return await git.succeeds("merge-base", "--is-ancestor", ancestor, commit)


async def fork_point(git: Git, base: str, commits: Sequence[str]) -> str | None:
    """The latest commit of `base` that these commits build on."""
    return (await git.attempt("merge-base", base, *commits)).out.decode().strip() or None


async def renamed(git: Git, branch: str) -> str | None:
    """What `git branch -m` has made of a branch that no longer exists."""
    search = ("--fixed-strings", f"--grep-reflog=Branch: renamed refs/heads/{branch} to ")
    walk = ("log", "--walk-reflogs", "--no-show-signature", "--format=%gD", *search, "--branches")
    found = (await git.attempt(*walk)).out.decode(errors="replace").split()
    return found[0].rpartition("@{")[0].removeprefix("refs/heads/") if found else None


async def settings(git: Git, pattern: str, file: Path | None = None) -> dict[str, str]:
    """The last value of each key that matches. git has all but a subsection in lower case."""
    source = [f"--file={file}"] if file else []
    listing = (await git.attempt("config", *source, "-z", "--get-regexp", pattern)).out
    entries = (os.fsdecode(entry).partition("\n") for entry in listing.split(b"\0") if entry)
    return {key: value for key, _, value in entries}


def is_git_folder(folder: Path | str) -> bool:
    return os.path.isfile(f"{folder}/HEAD") and not os.path.lexists(f"{folder}/.git")


def git_folder_at(checkout: Path) -> Path | None:
    """What the `.git` in a working tree's root is, or leads to. It takes no process."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG(os.stat(folder := os.path.join(checkout, ".git")).st_mode):
            folder = os.path.join(checkout, _path_in(folder).removeprefix("gitdir: "))
        return Path(os.path.realpath(folder)) if is_git_folder(folder) else None
    return None


def _path_in(file: str) -> str:
    with open(file, "rb", buffering=0) as opened:
        return os.fsdecode(opened.readall()).rstrip("\r\n")


def shared_folder(own: Path) -> Path:
    """The git folder that all worktrees share, from that of any of them."""
    if os.path.isfile(link := f"{own}/commondir"):
        return Path(os.path.realpath(os.path.join(own, _path_in(link))))
    return own


def shared_folder_at(folder: Path) -> Path | None:
    """The same from a working tree's root, or from a git folder."""
    own = folder.resolve() if is_git_folder(folder) else git_folder_at(folder)
    return own and shared_folder(own)


def working_tree(folder: Path, likely: Iterable[Path]) -> Path | None:
    """Whose `.git` leads to this git folder. git keeps no record of a link or a separate one."""
    candidates = (folder.parent, *likely)
    return next((each for each in candidates if git_folder_at(each) == folder), None)


async def with_objects_in(git: Git, folder: Path) -> Git:
    """git that reads the repository's objects, and writes new ones to this folder."""
    objects = await git.raw("rev-parse", "--path-format=absolute", "--git-path", "objects")
    (folder / "info").mkdir(parents=True)
    (folder / "info/alternates").write_bytes(objects)
    return git.with_variables(GIT_OBJECT_DIRECTORY=str(folder))


async def git_folder(git: Git) -> Path:
    await git.settle()
    return git_folder_at(git.folder) or Path(await git.text("rev-parse", "--absolute-git-dir"))


def usual_excludes(git: Git) -> Path:
    folder = git.environment.get("XDG_CONFIG_HOME") or f"{git.environment.get('HOME', '')}/.config"
    return Path(folder, "git/ignore")


async def excludes_file(git: Git) -> Path:
    """Where the user keeps patterns to ignore in every repository. It need not exist."""
    default = f"--default={usual_excludes(git)}"
    return git.folder / await git.text("config", "--type=path", default, "core.excludesFile")


async def files(git: Git, *patterns: str) -> list[str]:
    """Those below the folder that match, tracked or not, unless they are ignored.

    A name that is not UTF-8 is left out, since no request could carry it.
    """
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")
    return [
        name for name in await git.entries(*listing, "--", *patterns) if file_name(name) == name
    ]
