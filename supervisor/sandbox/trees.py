"""Knows which folders hold a sandbox's work, and stands between them and each of Heeler's gits.

A folder is marked before anything in it is written, and stays so until it is removed, or if it is
the user's own, until they trust it.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from msgspec import Struct, json

from ...recovery import trash
from ...recovery.errors import HeelerError, explain
from ...recovery.files import lies_in, make_folder, write_whole
from ...recovery.home import Home
from .. import environments
from ..config import Grants
from ..system import commands
from ..system.git import merging, repository
from ..system.git.command import Git, GitError
from ..system.interruptions import BrokenOff
from . import availability, policy
from .keeper_input import Mount
from .mirror import Mirror
from .wary_git import WaryGit

_SECONDS_TO_READ, _SECONDS_TO_RETRY, _SECONDS_TO_LOCK = 600, 2, 60
_SEARCH_PATHS = {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "PERL5LIB", "NODE_PATH"}
_NOT_INTO_SUBMODULES = {
    f"--ignore-submodules={what}": "--ignore-submodules=dirty" for what in ("none", "untracked")
}


class Tree(Struct, frozen=True, kw_only=True):
    root: str
    repo: str
    checkout: str | None = None
    heelers: bool
    """Heeler made the folder."""
    in_git: bool
    """It is a working tree, and no sandbox can change its `.git`."""
    confined: bool = True
    """Its set-up and tear-down are sandboxed. Otherwise it only took in a sandbox's commits."""
    nested: tuple[str, ...] = ()
    """The working trees that were in it before any sandbox was, whose `.git` is as safe."""
    own: str | None = None
    """Its real git folder, once it has a private one."""
    path: str = ""
    """The PATH on which its last sandbox's bubblewrap and git were found."""


class Trees:
    def __init__(self, home: Home, *, mirrors: bool = True) -> None:
        """Only the supervisor may have `mirrors`."""
        self._home, self._has_mirrors = home, mirrors
        files = home.sandboxes.glob("trees/*/tree.json")
        found = (json.decode(file.read_bytes(), type=Tree) for file in files)
        self._trees = {Path(tree.root): tree for tree in found}
        self._mirrors: dict[str, Mirror] = {}
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._troubles: dict[str, tuple[float, str]] = {}
        self._wary = WaryGit(home)
        self._vet_own_paths()

    def _vet_own_paths(self) -> None:
        """The supervisor finds tmux on its first caller's PATH, which may lead into a project."""
        if self._has_mirrors and self._trees:
            kept = self.without_theirs(os.environ)
            for name in os.environ.keys() - kept.keys():
                del os.environ[name]
            os.environ.update({name: kept[name] for name in _SEARCH_PATHS & kept.keys()})

    def _folder(self, root: str) -> Path:
        return self._home.sandboxes / "trees" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]

    def around(self, path: Path | str) -> Tree | None:
        return self.spelled_in(os.path.realpath(path)) if self._trees else None

    def spelled_in(self, path: Path | str) -> Tree | None:
        """Wherever a link in it may lead."""
        for each in (Path(path), *Path(path).parents):
            if each in self._trees or each in (self._home.state, self._home.workspaces):
                return self._trees.get(each)
        return None

    def mark(self, tree: Tree) -> Tree:
        if tree != self._trees.get(Path(tree.root)):
            write_whole(self._folder(tree.root) / "tree.json", json.encode(tree))
            self._trees[Path(tree.root)] = tree
            self._vet_own_paths()
        return tree

    async def forget(self, path: Path | str) -> bool:
        """With its private git folder, once that has nothing more to give. False if it stays."""
        if not (tree := self.around(path)):
            return False
        if (mirror := self._mirror(tree)) and mirror.private.own.exists():
            await self.settle(tree.root)
            if tree.root in self._troubles:
                return False
        self._mirrors.pop(tree.root, None)
        self._troubles.pop(tree.root, None)
        self._locks.pop(tree.root, None)
        if self._trees.pop(Path(tree.root), None):
            (self._folder(tree.root) / "tree.json").unlink(missing_ok=True)
            doomed = self._home.live_sandboxes / f"gone-{os.urandom(8).hex()}"
            with suppress(OSError):
                make_folder(doomed.parent)
                self._folder(tree.root).rename(doomed)
                await asyncio.to_thread(_remove, doomed)
        return True

    async def clear(self) -> None:
        """Remove what killed keepers have left, and the marks of folders that have long gone."""
        await asyncio.to_thread(_remove_unlocked, self._home.live_sandboxes)
        for tree in list(self._trees.values()):
            with suppress(OSError):
                age = time.time() - (self._folder(tree.root) / "tree.json").stat().st_mtime
                if tree.own and age > _SECONDS_TO_LOCK and not Path(tree.root).exists():
                    await self.forget(tree.root)

    def without_theirs(self, environment: Mapping[str, str], *also: Path) -> dict[str, str]:
        """An environment in which no program or library is looked for in a marked folder."""

        def is_theirs(entry: str) -> bool:
            marked = self.around(entry) or self.spelled_in(entry)
            return bool(marked) or any(map(Path(entry).is_relative_to, also))

        changed = dict(environment)
        for name in environment.keys() & _SEARCH_PATHS if self._trees or also else ():
            entries = (each for each in environment[name].split(":") if each.startswith("/"))
            changed[name] = ":".join(each for each in entries if not is_theirs(each))
        return {name: value for name, value in changed.items() if value or not environment[name]}

    def for_keeper(self) -> dict[str, str]:
        """The environment of a keeper, which is outside."""
        clean = self.without_theirs(environments.clean(self._home))
        return {name: value for name, value in clean.items() if name != environments.MARK}

    def _mirror(self, tree: Tree) -> Mirror | None:
        if not (tree.own and self._has_mirrors):
            return None
        own = repository.git_folder_at(Path(tree.root)) or Path(tree.own)
        if tree.root not in self._mirrors or self._mirrors[tree.root].private.own != own:
            git = Git(own, self.without_theirs(environments.clean(self._home)))
            reading = partial(self._read, tree.root)
            self._mirrors[tree.root] = Mirror(self._folder(tree.root), own, git, reading)
        return self._mirrors[tree.root]

    async def enter(self, tree: Tree, branch: str | None) -> list[Mount]:
        """The mounts of its private git folder, which is then up to date."""
        if not (mirror := self._mirror(self.mark(tree))):
            return []
        await self.settle(tree.root)
        async with self._locks[tree.root]:
            await mirror.begin(branch or mirror.state.branch, users=not tree.heelers)
        return mirror.private.mounts()

    async def _read(
        self,
        root: str,
        script: str,
        variables: dict[str, str],
        mounts: Sequence[Mount],
        feed: bytes,
        output: IO[bytes],
    ) -> None:
        outside, empty = self.for_keeper(), make_folder(self._folder(root) / "empty")
        environment = outside | {"PATH": self._trees[Path(root)].path} | variables
        wanted = policy.Policy(empty, grants=Grants(env=(*variables,)), mounts=mounts)
        keeper = policy.keeper(self._home, availability.find(environment), wanted, environment)
        done = await commands.run(
            [*keeper, "/bin/sh", "-c", script],
            cwd="/",
            environment=outside,
            timeout=_SECONDS_TO_READ,
            feed=feed,
            into=output,
            name="git in the sandbox",
        )
        if done.code:
            raise GitError("git", done.err.decode(errors="replace").strip()[-300:])

    async def settle(self, folder: Path | str, *, only_commits: bool = False) -> bool:
        """Bring both git folders of the tree around this in step. Returns whether it waited."""
        if not ((tree := self.around(folder)) and (mirror := self._mirror(tree))):
            return False
        lock, trouble = self._locks[tree.root], self._troubles.get(tree.root)
        if trouble and trouble[0] > time.monotonic():
            return False
        if not (lock.locked() or mirror.is_behind(only_commits=only_commits)):
            return False
        async with lock:
            try:
                if mirror.is_behind() and mirror.private.own.exists():
                    await mirror.catch_up()
                self._troubles.pop(tree.root, None)
            except BrokenOff:
                raise
            except (HeelerError, OSError) as error:
                retry = time.monotonic() + _SECONDS_TO_RETRY
                self._troubles[tree.root] = (retry, explain(error).message)
        return True

    async def refresh(self, folder: Path | str) -> None:
        """For a tree with a live sandbox: its commits come out, and the other branches go in."""
        if (tree := self.around(folder)) and (mirror := self._mirror(tree)):
            await self.settle(folder, only_commits=True)
            async with self._locks[tree.root]:
                with suppress(HeelerError, OSError):
                    await mirror.share_refs()

    async def unsaved(self, folder: Path) -> str | None:
        """Why its sandbox may have work that the real git folder does not show."""
        if not ((tree := self.around(folder)) and (mirror := self._mirror(tree))):
            return None
        self._troubles.pop(tree.root, None)
        await self.settle(folder)
        if trouble := self._troubles.get(tree.root):
            return f"what was committed in its sandbox cannot be brought out: {trouble[1]}"
        operation = mirror.state.unfinished
        return operation and f"a {operation} is unfinished in its sandbox"

    async def discard(self, folder: Path | str) -> None:
        """What it cannot bring out no longer keeps the worktree."""
        tree = self.around(folder)
        if tree and (mirror := self._mirror(tree)) and await self.unsaved(Path(folder)):
            async with self._locks[tree.root]:
                await mirror.start_over()
            self._troubles.pop(tree.root, None)

    async def keep_stash(self, folder: Path) -> None:
        if (tree := self.around(folder)) and (mirror := self._mirror(tree)):
            async with self._locks[tree.root]:
                await mirror.keep_stash()

    def holds(self, folder: Path) -> bool:
        return bool(self.around(folder))

    async def attempt(
        self, git: Git, arguments: Sequence[str], into: IO[bytes] | None
    ) -> commands.Completed:
        """`git` has no guard any more."""
        if not (self._trees or git.wary):
            return await git.attempt(*arguments, into=into)
        git = replace(
            git, environment=self.without_theirs(git.environment, *[git.folder] * git.wary)
        )
        root = git.folder
        if tree := self.around(git.folder):
            if not (root := _safe_root(tree, git.folder)):
                return _not_a_repository(tree, git.folder)
            own = repository.git_folder_at(root)
            git = git.with_variables(GIT_DIR=str(own), GIT_WORK_TREE=str(root))
        # `git worktree` is run in the repository, and is told where to go.
        for named in (each for each in arguments if each[:1] == "/" and arguments[0] == "worktree"):
            tree, root = self.around(named) or tree, Path(named)
        if not (tree or git.wary):
            return await git.attempt(*arguments, into=into)
        if arguments[0] in ("status", "diff"):
            arguments = [_NOT_INTO_SUBMODULES.get(each, each) for each in arguments]
        await self.settle(root)
        git = await self._wary.of(git, root, self.for_keeper(), writes=bool(tree and tree.heelers))
        done = await git.attempt(*arguments, into=into)
        if done.code > 1 and arguments[0] == "add" and (left_out := await _unreadable(git, root)):
            paths = () if "--" in arguments else ("--", ":/")
            done = await git.attempt(*arguments, *paths, *left_out, into=into)
        await self.settle(root)
        return done


async def _unreadable(git: Git, root: Path) -> list[str]:
    """Pathspecs that leave out the submodules whose git folders only a sandbox can see.

    `git add` stops at such a one, and has no option that keeps it out of submodules.
    """
    entries = await git.at(root).entries("ls-files", "--stage", "-z")
    paths = (each.partition("\t")[2] for each in entries if each.startswith(merging.SUBMODULE))
    filled = (path for path in paths if lies_in(root, f"{path}/.git"))
    unseen = (path for path in filled if not repository.git_folder_at(root / path))
    return [f":(top,exclude,literal){path}" for path in unseen]


def _safe_root(tree: Tree, folder: Path) -> Path | None:
    """Of the working tree that git would find from there, unless a sandbox may have made that."""
    real = Path(os.path.realpath(folder))
    found = next((each for each in (real, *real.parents) if os.path.lexists(each / ".git")), None)
    safe = str(found) in tree.nested or (str(found) == tree.root and tree.in_git)
    return found if found and safe and repository.git_folder_at(found) else None


def _not_a_repository(tree: Tree, folder: Path) -> commands.Completed:
    said = "fatal: not a git repository"
    if os.path.lexists(folder / ".git"):
        advice = f" Once you have looked, run `heeler trust` in {tree.root}." * (not tree.heelers)
        said = f"fatal: a sandboxed command may have made {folder}/.git, so it is not used.{advice}"
    return commands.Completed(128, b"", os.fsencode(said), timed_out=False)


def _remove(path: Path) -> None:
    if path.is_dir():
        trash.unlock(path)
        shutil.rmtree(path)
    else:
        path.unlink()


def _remove_unlocked(folder: Path) -> None:
    for path in folder.glob("*"):
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if time.time() - path.stat().st_mtime > _SECONDS_TO_LOCK:
                    _remove(path)
            finally:
                os.close(descriptor)
