"""Follows a repository that has been renamed or moved, with its worktrees and its records.

Each repository gets a random id, in a file in its git folder. When that id is no longer at its
path, it is looked for beside where it was, and around whoever calls next. A backup has the id too,
so without a command from there, only the very same file will do.
"""

import asyncio
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..recovery import trash
from ..recovery.errors import HeelerError
from ..recovery.files import write_whole
from .engine import Engine
from .model.runs import Cause
from .runs import archive, transitions
from .sandbox import private_git
from .sandbox.untrusted import UntrustedFolder
from .system.git import repository, worktrees
from .workspaces import repo_config

_ID_FILE = "heeler-id"
_SECONDS_TO_LOOK = 3
_ITS_FILES = re.compile(r"^\tworktree = (.+)$", re.MULTILINE)
"""The line of a submodule's settings that says where it is checked out."""

_R = TypeVar("_R", bound=msgspec.Struct)


class Repositories:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._file = engine.home.state / "repositories.json"
        self._searched: set[str] = set()
        self._inodes: dict[str, int] = {}
        self._following = asyncio.Lock()
        self._stuck: asyncio.Task[list[str]] | None = None
        with suppress(OSError, msgspec.DecodeError):
            known = msgspec.json.decode(self._file.read_bytes(), type=dict[str, tuple[str, int]])
            for repo, (name, inode) in known.items():
                engine.repositories[repo], self._inodes[repo] = name, inode

    def remember(self, repos: Iterable[str]) -> None:
        for repo in {*repos} - self._engine.repositories.keys():
            if folder := repository.shared_folder_at(Path(repo)):
                # One that Heeler may not write in is known, but cannot be followed.
                with suppress(OSError):
                    if not (folder / _ID_FILE).exists():
                        write_whole(folder / _ID_FILE, secrets.token_hex(16).encode(), 0o644)
                self._note(repo)

    def have_moved(self, repos: Iterable[str]) -> list[str]:
        known = self._engine.repositories
        followed = (Path(r) for r in repos if known.get(r) and not _is_in_place(r, known.get(r)))
        return [str(p) for p in followed if _is_vacated(p) or _id_at(p) != known.get(str(p))]

    async def follow_all(self, caller: Path) -> None:
        """One that is long out of use may be on a disk that hangs, and must hold up no call."""
        if self._stuck and not self._stuck.done():
            return
        repos = list(self._engine.repositories)
        looking = asyncio.create_task(asyncio.to_thread(self.have_moved, repos))
        if (await asyncio.wait([looking], timeout=_SECONDS_TO_LOOK))[0]:
            await self.follow(looking.result(), caller)
        else:
            self._stuck = looking

    async def follow(self, repos: Iterable[str], caller: Path | None = None) -> None:
        """Do nothing for those that are in their place, which takes no process to see."""
        for repo in self.have_moved(repos):
            async with self._following:
                with suppress(HeelerError, OSError):
                    if self.have_moved([repo]):
                        await self._look_for(repo, caller)

    async def _look_for(self, repo: str, caller: Path | None) -> None:
        wanted = self._engine.repositories[repo]
        places = [Path(repo).resolve(), *([caller, *caller.parents] if caller else [])]
        found = [each for each in places if _id_at(each) == wanted]
        if not found and repo not in self._searched:
            self._searched.add(repo)
            same = (wanted, self._inodes[repo])
            near = (each for each in _beside(repo) if (_id_at(each), _inode_at(each)) == same)
            found = await asyncio.to_thread(list, near)
        if found:
            await self._move(repo, await self._name_of(found[0]))
        elif caller and repository.shared_folder_at(Path(repo)):
            # Another repository has taken its place, as after cloning again.
            del self._engine.repositories[repo]
            self._searched.discard(repo)
            self.remember([repo])

    async def _name_of(self, found: Path) -> str:
        place = (
            None
            if repository.is_git_folder(found)
            else await repository.locate(self._engine.git(found))
        )
        return place.repo if place else str(found.resolve())

    async def _move(self, was: str, repo: str) -> None:
        engine, store = self._engine, self._engine.store
        old, new = Path(was), Path(repo)
        # What moved may be a folder above it, with checkouts or other projects in it.
        while old.name == new.name and _is_vacated(old.parent):
            old, new = old.parent, new.parent

        def moved(record: _R) -> _R | None:
            plain = msgspec.to_builtins(record)
            changed = _with_path(plain, str(old), str(new))
            return None if changed == plain else msgspec.convert(changed, type(record))

        # First, since git must be as wary in a folder that a sandbox wrote in as it was before.
        for folder in {was, *(run.workspace.path for run in store.runs.values())}:
            if (tree := engine.sandboxes.spelled_in(folder)) and (marked := moved(tree)):
                engine.sandboxes.mark(marked)
        git = engine.git(repo).with_settings("safe.bareRepository=all")
        await worktrees.repair(git)
        for root in await worktrees.folders(git):
            if any(map(root.is_relative_to, (engine.home.state, engine.home.workspaces))):
                with suppress(HeelerError, OSError):
                    await self._reconnect(root, old, new)
        with suppress(HeelerError):
            repo_config.keep_trust(engine.home, was, repo, str(new))
        trash.rewrite_notes(engine.home, lambda note: _with_path(note, str(old), str(new)))
        with store.transaction():
            store.note("repository.moved", was=was, repo=repo)
            for plan in filter(None, map(moved, list(store.plans.values()))):
                store.put_plan(plan, "plan.moved", repo=plan.repo)
            for graph in store.graphs.values():
                for step in filter(None, map(moved, list(graph.steps.values()))):
                    store.put_step(step, "step.moved", repo=step.repo)
            for run in list(store.runs.values()):
                if after := moved(run):
                    archive.drop_locator(engine.home, run)
                    store.put_run(after, None)
                    # Its clean-up came between the move and now, and found no repository.
                    if any(was in kept.reason for kept in run.retained):
                        transitions.stop(store, after, after.cause or Cause.FINISHED)
        del engine.repositories[was]
        self._searched.discard(was)
        self._note(repo)

    async def _reconnect(self, root: Path, old: Path, new: Path) -> None:
        """What git's own repair of a worktree leaves out: its submodules, and its sandbox."""
        if not ((own := repository.git_folder_at(root)) and own.is_relative_to(new)):
            return
        was, sandboxes = old / own.relative_to(new), self._engine.sandboxes
        await _reconnect_submodules(root, own, was, own)
        if (tree := sandboxes.around(root)) and tree.own:
            # This lays its private git folder out again, also under a command that is running.
            mounts = await sandboxes.enter(tree, None)
            for private in (mount.source for mount in mounts if mount.kind == "write"):
                await _reconnect_submodules(root, Path(private), was, own)

    def _note(self, repo: str) -> None:
        ids = self._engine.repositories
        ids[repo], self._inodes[repo] = _id_at(Path(repo)), _inode_at(Path(repo))
        with suppress(OSError):
            known = {path: (name, self._inodes[path]) for path, name in ids.items()}
            write_whole(self._file, msgspec.json.encode(known))


async def _reconnect_submodules(root: Path, holder: Path, was: Path, own: Path) -> None:
    """Those of the worktree at `root`, whose git folder has moved from `was` to `own`.

    `holder` is that folder, or a sandbox's stand-in for it. A sandbox may have written any file
    in the worktree, so only the git folder's side is asked where a submodule is.
    """
    files, folders = UntrustedFolder(root), UntrustedFolder(holder)
    for name in await asyncio.to_thread(list, _settings_of_submodules(holder)):
        with suppress(OSError, ValueError):
            if not (line := _ITS_FILES.search(settings := os.fsdecode(folders.read(name)))):
                continue
            before, now = (was / name).parent, (own / name).parent
            place = Path(os.path.normpath(before / re.sub(r'\\(.)|"', r"\1", line[1])))
            if root in place.parents and files.read(link := f"{place.relative_to(root)}/.git"):
                files.write(link, os.fsencode(f"gitdir: {os.path.relpath(now, place)}\n"))
                # Last, since a second attempt finds the submodule by this.
                there = private_git.quoted(os.path.relpath(place, now))
                settings = settings[: line.start(1)] + there + settings[line.end(1) :]
                folders.write(name, os.fsencode(settings))


def _settings_of_submodules(holder: Path) -> Iterator[str]:
    """The names of their files in a git folder, at any depth."""
    for parent, folders, files in os.walk(holder):
        if parent == str(holder) or "HEAD" in files:
            folders[:] = {"modules"} & {*folders}
        if parent != str(holder):
            found = {"config", "config.worktree"} & {*files}
            yield from (str(Path(parent, name).relative_to(holder)) for name in found)


def _is_in_place(repo: str, name: str | None) -> bool:
    """A short cut for the usual layout, since this is asked each time that a record is woken."""
    with suppress(OSError), open(f"{repo}/.git/{_ID_FILE}", "rb", buffering=0) as file:  # noqa: PTH123
        return file.read(100).decode("ascii", "replace") == name and os.path.realpath(repo) == repo
    return False


def _is_vacated(folder: Path) -> bool:
    """People often leave a symlink where a folder was, and git names only real paths."""
    return not folder.exists() or folder.resolve() != folder


def _id_at(folder: Path) -> str:
    with suppress(OSError):
        if shared := repository.shared_folder_at(folder):
            return (shared / _ID_FILE).read_text("ascii", "replace")
    return ""


def _inode_at(folder: Path) -> int:
    with suppress(OSError):
        if shared := repository.shared_folder_at(folder):
            return (shared / _ID_FILE).stat().st_ino
    return 0


def _beside(repo: str) -> Iterator[Path]:
    """Where it would be if the outermost folder that is missing had been renamed."""
    top = path = Path(repo)
    while not top.parent.exists():
        top = top.parent
    for each in top.parent.iterdir():
        # A linked worktree leads to the same id, and is not the repository.
        own = repository.git_folder_at(candidate := each / path.relative_to(top))
        if not each.is_symlink() and (not own or repository.shared_folder(own) == own):
            yield candidate


def _with_path(value: Any, old: str, new: str) -> Any:
    match value:
        case str() if value == old or value.startswith(old + os.sep):
            return new + value.removeprefix(old)
        case dict():
            return {_with_path(k, old, new): _with_path(v, old, new) for k, v in value.items()}
        case list() | tuple():
            return type(value)(_with_path(each, old, new) for each in value)
        case _:
            return value
