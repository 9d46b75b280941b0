"""Finds repositories inside a worktree that hold work of their own. git does not look in them."""

import asyncio
import os
import shlex
from pathlib import Path

from ....recovery import trash
from ...text import file_name, listed
from . import history, remotes, repository, status, worktrees
from .command import Git, GitError

_OTHER_SYSTEMS = {".hg", ".jj", ".svn", ".bzr"}


async def at_risk(git: Git) -> str | None:
    """What removing this worktree would lose in them."""
    for folder in await asyncio.to_thread(_repositories, git.folder):
        name = str(folder.relative_to(git.folder))
        try:
            reason = await _unsaved(git, folder, name)
        except GitError as error:
            reason = f"it could not be read: {error.message}"
        if reason:
            return f"the repository in {file_name(name)} would go with it, and {reason}"
    return None


def _repositories(root: Path) -> list[Path]:
    found = []
    for parent, folders, files in os.walk(root):
        names = {*folders, *files}
        bare = "HEAD" in files and {"objects", "refs"} <= names
        if parent != str(root) and (bare or ".git" in names or _OTHER_SYSTEMS & {*folders}):
            found.append(Path(parent))
        folders[:] = [] if bare else [each for each in folders if each != ".git"]
    return found


async def _unsaved(outer: Git, folder: Path, name: str) -> str | None:
    # Its settings are whatever an agent or a package left there.
    git = outer.at(folder).with_settings("core.fsmonitor=false", "safe.bareRepository=all")
    unread = (
        "Heeler does not look into one that a sandboxed command may have made. If it holds no "
        f"work, run `git worktree remove --force {shlex.quote(str(outer.folder))}`"
    )
    guarded = outer.guard and outer.guard.holds(outer.folder)
    if not (folder / ".git").exists():
        # Test suites commit whole repositories, which are then as safe as any other file.
        if await outer.text("--literal-pathspecs", "ls-files", "--", name):
            return None
        if not (folder / "HEAD").is_file():
            return "it is not git's, so Heeler cannot look for unsaved work in it"
        if guarded:
            return unread
        is_a_mirror = await repository.settings(git, r"^remote\..*\.url$")
        return None if is_a_mirror else await _unpushed(git, outer.folder)
    # The git folder of a submodule that was checked out in a sandbox is only to be seen in there.
    if guarded and (folder / ".git").is_file() and (folder / ".git").stat().st_size:
        return unread
    # Some tools leave an empty `.git`, to keep git from looking further up.
    if not (own := repository.git_folder_at(folder)):
        return None
    if guarded:
        return unread
    if not own.is_relative_to(outer.folder.resolve()):
        return await worktrees.at_risk(git)
    if paths := [path for path in await status.uncommitted(git) if not trash.is_cache(path)]:
        return f"it has uncommitted changes: {listed(paths)}"
    return await _unpushed(git, outer.folder)


async def _unpushed(git: Git, worktree: Path) -> str | None:
    made = await history.made_in(git, ["--all"])
    if not made:
        # A package manager may check out a tag, or a commit that it has fetched into no branch.
        safe = ["--remotes", "--tags", "FETCH_HEAD"]
    else:
        urls = {name: await remotes.url(git, name) for name in await git.words("remote")}
        safe = [f"--remotes={name}" for name, url in urls.items() if not _is_in(git, url, worktree)]
    listing = ("rev-list", "--ignore-missing")
    commits = await git.words(*listing, "--all", "--not", *safe)
    if made and not commits:
        # What was amended or rebased away stays in its branch's reflog, and was meant to go.
        replaced = await git.words(*history.LOG, "--walk-reflogs", "--format=%H", "--branches")
        commits = await git.words(*listing, *made, "--not", "--all", *{*replaced})
    if commits:
        return f"no remote has its commits {listed([commit[:10] for commit in commits], 5)}"
    return None


def _is_in(git: Git, url: str, worktree: Path) -> bool:
    path = git.folder / url.removeprefix("file://")
    return os.path.exists(path) and path.resolve().is_relative_to(worktree.resolve())  # noqa: PTH110
