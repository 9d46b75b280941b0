"""Sets a worktree up as `.heeler.toml` asks, with `copy` and `setup`, and tears that down."""

import asyncio
import glob
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, json

from ...recovery import trash
from ...recovery.errors import HeelerError
from ...recovery.files import write_whole
from .. import text
from ..engine import Engine
from ..system import commands, processes
from ..system.git import repository
from ..system.git.command import Git
from . import repo_config, search_paths

_OUTPUT_SHOWN = 4000
_REMEMBERED = ("HEELER_REPO", "HEELER_PORT", "HEELER_PLAN", "HEELER_STEP")


class _Record(Struct, frozen=True, kw_only=True):
    """Kept in the worktree's git folder, so that it goes when the worktree does."""

    complete: bool
    teardown: tuple[str, ...]
    """As it was trusted then. The file may have changed by the time that it is needed."""
    variables: dict[str, str]


async def _record(git: Git) -> tuple[Path, _Record | None]:
    file = await repository.git_folder(git) / repo_config.RECORD
    return file, json.decode(file.read_bytes(), type=_Record) if file.exists() else None


def _tag(git: Git) -> str:
    return f"set-up-{hashlib.sha256(os.fsencode(git.folder)).hexdigest()[:32]}"


async def run_setup(
    engine: Engine,
    git: Git,
    repo: str,
    environment: Mapping[str, str],
    overtaken: Callable[[], bool],
    keepsakes: Path,
) -> None:
    """One that a crash cut off begins again. One that fails or gives way is taken back."""
    file, record = await _record(git)
    if record and record.complete:
        return
    if not (wanted := repo_config.trusted(engine.home, repo, str(git.folder))):
        return
    # A supervisor that was killed leaves its command running.
    await processes.end_family(_tag(git), None)
    environment = {**environment, "HEELER_REPO": repo}
    ours = {name: value for name, value in environment.items() if name in _REMEMBERED}
    before, complete = await _loose(git), False

    def note() -> None:
        record = _Record(complete=complete, teardown=wanted.teardown, variables=ours)
        write_whole(file, json.encode(record))

    try:
        await _copy(git, wanted.copy, Path(repo))
        note()
        running = _run(engine, git, "Set-up", wanted.setup, environment)
        complete = bool(await engine.store.unless(overtaken, running))
        if not complete:
            raise HeelerError("set_up", "Its set-up was broken off.")
        note()
    except (HeelerError, OSError):
        await processes.end_family(_tag(git), None)
        await run_teardown(engine, git.with_variables(**environment))
        await _take_back(git, await _loose(git) - before, keepsakes)
        raise
    engine.store.note("worktree.set_up", path=str(git.folder))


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
    await processes.end_family(_tag(git), None)
    file.unlink(missing_ok=True)
    return problem


async def _copy(git: Git, patterns: Sequence[str], source: Path) -> None:
    names = await asyncio.to_thread(copy_files, patterns, source, git.folder)
    if seen := sorted(names & {*await git.entries("ls-files", "-z", "-o", "--exclude-standard")}):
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
        done = await commands.run(
            ["/bin/sh", "-c", command],
            cwd=git.folder,
            environment={**environment, "PWD": str(git.folder), processes.TAG_VARIABLE: _tag(git)},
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
    return {*await repository.uncommitted(git), *await repository.ignored(git)}


async def _take_back(git: Git, names: set[str], keepsakes: Path) -> None:
    """Into the trash, in case somebody else wrote one of these meanwhile."""
    there = [name for name in sorted(names) if os.path.lexists(git.folder / name)]
    paths = {Path(name) for name in there}
    outermost = [name for name in there if paths.isdisjoint(Path(name).parents)]
    await asyncio.to_thread(trash.move, outermost, git.folder, keepsakes)
    if tracked := names & {*await git.entries("ls-files", "-z", "--deleted")}:
        await git.attempt("checkout-index", "--index", "--", *tracked)


def copy_files(patterns: Iterable[str], source: Path, target: Path) -> set[str]:
    """Returns the names of the files. What the worktree has already is left as it is."""
    source, target = source.resolve(), target.resolve()
    names = set()
    for pattern in patterns:
        for match in _matches(pattern, source):
            # What is named is followed, so that a `.env` that is a link arrives with its content.
            for name, file in _files(_within(source, match), match):
                _place(file, name, source, target)
                names.add(str(name))
    return names


def _matches(pattern: str, source: Path) -> Iterator[Path]:
    """Unlike Path.glob, this takes any pattern, and a name with brackets may stand for itself."""
    found = glob.glob(pattern, root_dir=source, recursive=True, include_hidden=True)  # noqa: PTH207
    paths = map(Path, [pattern] if os.path.lexists(source / pattern) else sorted(found))
    return (path for path in paths if ".git" not in path.parts)


def _files(real: Path, name: Path) -> Iterator[tuple[Path, Path]]:
    if real.is_symlink() or real.is_file():
        yield name, real
    elif real.is_dir():
        for inner in sorted(real.iterdir()):
            if inner.name != ".git":
                yield from _files(inner, name / inner.name)


def _place(file: Path, name: Path, source: Path, target: Path) -> None:
    if os.path.lexists(target / name):
        return
    (folder := _within(target, name.parent)).mkdir(parents=True, exist_ok=True)
    if file.is_symlink():
        twin = target / _within(source, file.relative_to(source)).relative_to(source)
        (folder / name.name).symlink_to(os.path.relpath(twin, folder))
        return
    # Under another name first, so that a crash leaves no half of it to be taken for the whole.
    draft = folder / ".heeler-copy"
    draft.unlink(missing_ok=True)
    Path(shutil.copy2(file, draft)).rename(folder / name.name)


def _within(root: Path, name: Path) -> Path:
    real = Path(os.path.realpath(root / name))
    if not real.is_relative_to(root) or real.is_relative_to(root / ".git"):
        raise HeelerError(
            "set_up",
            f"`copy` does not follow {root / name}, which leads out of the working tree.",
            "Link or copy it with a `setup` command instead.",
        )
    return real
