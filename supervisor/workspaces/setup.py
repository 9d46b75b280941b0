"""Sets a worktree up as `.heeler.toml` asks, with `copy` and `setup`, and tears that down."""

import asyncio
import hashlib
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, json

from ...recovery import trash
from ...recovery.errors import HeelerError
from ...recovery.files import write_whole
from .. import environments, text
from ..engine import Engine
from ..model.workspaces import Workspace
from ..system import process_trees
from ..system.git import hooks, repository, status
from ..system.git.command import Git
from . import confinement, copies, repo_config, search_paths, submodules

_OUTPUT_SHOWN = 4000
_REMEMBERED = ("HEELER_REPO", "HEELER_PORT", "HEELER_PLAN", "HEELER_STEP")


class _Record(Struct, frozen=True, kw_only=True):
    """Kept in the worktree's git folder, so that it goes when the worktree does."""

    complete: bool
    teardown: tuple[str, ...]
    """As it was trusted then. The file may have changed by the time that it is needed."""
    variables: dict[str, str]
    ignored: tuple[str, ...] = ()
    """What git ignored there once it was complete."""


async def _record(git: Git) -> tuple[Path, _Record | None]:
    file = await repository.git_folder(git) / repo_config.RECORD
    return file, json.decode(file.read_bytes(), type=_Record) if file.exists() else None


def _tag(git: Git) -> str:
    return f"set-up-{hashlib.sha256(os.fsencode(git.folder)).hexdigest()[:32]}"


def main_checkout(repo: str, workspace: Workspace) -> Path:
    """Where the user keeps the ignored files. `repo` may be git's own folder, which has none."""
    if not repository.is_git_folder(folder := Path(repo)):
        own = repository.git_folder_at(folder)
        # It only seems to be a working tree if the git folder of the real one is kept in it.
        elsewhere = workspace.checkout and repository.git_folder_at(Path(workspace.checkout)) == own
        return Path(workspace.checkout or repo) if own and elsewhere else folder
    if workspace.checkout and Path(workspace.checkout).is_dir():
        return Path(workspace.checkout)
    return repository.working_tree(folder, []) or folder


def _wanted(engine: Engine, repo: str, workspace: Workspace) -> repo_config.Worktree | None:
    checkouts = (workspace.checkout, str(main_checkout(repo, workspace)), workspace.path)
    return repo_config.trusted(engine.home, repo, *filter(None, checkouts))


async def supply_hooks(
    engine: Engine, git: Git, repo: str, workspace: Workspace, settings: hooks.Settings
) -> list[str]:
    """Bring what git's filters and hooks may need, before they first run. Returns the new files.

    That is all that `copy` names, and what their settings name. Set-up reports what is wrong.
    """
    main, new = main_checkout(repo, workspace), []

    async def bring(name: Path, source: Path, *, links_out: bool) -> None:
        with suppress(HeelerError):
            files = await asyncio.to_thread(copies.copy, [name], source, git.folder, links_out)
            new.extend(file for file, is_new in files.items() if is_new)

    for path in settings.needed_paths:
        source = hooks_checkout(repo, workspace, path)
        # One program of a virtual environment is no use without the rest.
        is_file = os.path.isfile(source / path) and not trash.is_cache(str(path))  # noqa: PTH113
        if is_file or path == settings.relative_folder:
            await bring(path, source, links_out=True)
    with suppress(HeelerError):
        wanted = _wanted(engine, repo, workspace)
        for name in await asyncio.to_thread(copies.matches, wanted.copy, main) if wanted else ():
            await bring(name, main, links_out=False)
    return new


def hooks_checkout(repo: str, workspace: Workspace, path: Path) -> Path:
    """Hooks are installed in each working tree apart, so the one that the user is in goes first."""
    if workspace.checkout and os.path.exists(Path(workspace.checkout, path)):  # noqa: PTH110
        return Path(workspace.checkout)
    return main_checkout(repo, workspace)


async def not_ignored(git: Git, files: Collection[str]) -> list[str]:
    """Those that are not tracked either, so that an agent could commit them."""
    loose = await git.entries("ls-files", "-z", "-o", "--exclude-standard") if files else ()
    return sorted({*loose}.intersection(files))


async def run_setup(
    engine: Engine,
    git: Git,
    repo: str,
    workspace: Workspace,
    environment: Mapping[str, str],
    overtaken: Callable[[], bool],
    keepsakes: Path,
) -> None:
    """One that a crash cut off begins again. One that fails or gives way is taken back.

    One that is complete runs again only if a merge has moved a submodule since.
    """
    file, record = await _record(git)
    moved = await submodules.moved_by_a_merge(git)
    if record and record.complete and not moved:
        return
    if not (wanted := _wanted(engine, repo, workspace)):
        return
    # Set-up would leave behind a commit that somebody has checked out in one.
    await submodules.check(engine, git, moved, or_as_before=True)
    # A supervisor that was killed leaves its command running.
    await process_trees.end_family(_tag(git), None)
    source = main_checkout(repo, workspace)
    environment = {**environment, "HEELER_REPO": str(source)}
    ours = {name: value for name, value in environment.items() if name in _REMEMBERED}
    before, complete = await _loose(git), False
    extras = {*map(text.file_name, before)} - {*record.ignored} if record and moved else set[str]()

    def note(*ignored: str) -> None:
        teardown = wanted.teardown
        record = _Record(complete=complete, teardown=teardown, variables=ours, ignored=ignored)
        write_whole(file, json.encode(record))

    try:
        await _copy(git, wanted.copy, source)
        note()
        running = _run(engine, git, "Set-up", wanted.setup, environment)
        complete = bool(await engine.store.unless(overtaken, running))
        if not complete:
            raise HeelerError("set_up", "Its set-up was broken off.")
        ignored = map(text.file_name, await status.ignored(git))
        note(*(name for name in ignored if name not in extras))
    except (HeelerError, OSError):
        await process_trees.end_family(_tag(git), None)
        await run_teardown(engine, git.with_variables(**environment))
        await _take_back(git, await _loose(git) - before, keepsakes)
        raise
    engine.store.note("worktree.set_up", path=str(git.folder))
    if moved:
        await submodules.finish_following(engine, git, moved)


async def after_merge(engine: Engine, git: Git, repo: str, workspace: Workspace) -> None:
    """Set-up will see to the submodules that it has moved, or `git add -A` would undo that.

    Where there is none, this raises until somebody else has.
    """
    moved = await submodules.moved_by_a_merge(git)
    wanted = _wanted(engine, repo, workspace) if moved and not workspace.foreign else None
    if not (wanted and wanted.setup):
        await submodules.finish_following(engine, git, moved)


async def has_extras(git: Git) -> bool:
    """Whether it has ignored files that did not come with its set-up."""
    if not (ignored := {*map(text.file_name, await status.ignored(git))}):
        return False
    _, record = await _record(git)
    return not ignored.issubset(record.ignored if record else ())


async def run_teardown(engine: Engine, git: Git) -> str | None:
    """Returns what went wrong. It is not tried again, or it could keep a worktree for ever."""
    file, record = await _record(git)
    if not record:
        return None
    home, problem = engine.home, None
    callers = search_paths.for_worktree(git.environment, home, git.folder)
    environment = {**callers, **home.variables(), **record.variables}
    try:
        await _run(engine, git, "Tear-down", record.teardown, environment)
    except HeelerError as error:
        problem = error.message
    await process_trees.end_family(_tag(git), None)
    file.unlink(missing_ok=True)
    return problem


async def _copy(git: Git, patterns: Sequence[str], source: Path) -> None:
    names = await asyncio.to_thread(copies.matches, patterns, source)
    files = await asyncio.to_thread(copies.copy, names, source, git.folder)
    if seen := await not_ignored(git, files):
        raise HeelerError(
            "set_up",
            f"`copy` names files that git does not ignore in the worktree, where an agent could "
            f"commit them: {text.listed(seen)}.",
            "Commit them, or have a committed .gitignore or .git/info/exclude name them.",
        )


async def _run(
    engine: Engine, git: Git, what: str, script: Sequence[str], environment: Mapping[str, str]
) -> bool:
    limit = engine.settings.limits.setup_seconds
    for command in script:
        done = await confinement.run_script(
            engine,
            command,
            git.folder,
            {**environment, "PWD": str(git.folder), environments.TAG_VARIABLE: _tag(git)},
            confinement.of_folder(engine, git.folder),
            timeout=limit,
            tail=_OUTPUT_SHOWN,
        )
        if done.code:
            late = f"`{command}` was stopped at the limit of {limit} s, limits.setup_seconds."
            end = late if done.timed_out else text.ending(command, done.code)
            output = done.out.decode(errors="replace")
            raise HeelerError("set_up", f"{what} failed: {end}\n{output}".strip())
    return True


async def _loose(git: Git) -> set[str]:
    return {*await status.uncommitted(git), *await status.ignored(git)}


async def _take_back(git: Git, names: set[str], keepsakes: Path) -> None:
    """Into the trash, in case somebody else wrote one of these meanwhile."""
    there = [name for name in sorted(names) if os.path.lexists(git.folder / name)]
    paths = {Path(name) for name in there}
    outermost = [name for name in there if paths.isdisjoint(Path(name).parents)]
    await asyncio.to_thread(trash.move, outermost, git.folder, keepsakes)
    if tracked := names & {*await git.entries("ls-files", "-z", "--deleted")}:
        await git.attempt("checkout-index", "--index", "--", *tracked)
