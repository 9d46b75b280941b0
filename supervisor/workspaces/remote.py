"""A workspace on a host: has it made, set up, checked and released, and brings its commits home.

Here it is like a worktree that has gone: it has a branch, and its `path` leads nowhere.
"""

import asyncio
import hashlib
import os
import re
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from ...recovery.files import write_whole
from .. import environments, text
from ..api import guests
from ..api.declaration import Answer, Operation
from ..api.wire import RESTARTING
from ..engine import Engine
from ..model.hosts import HostSilent
from ..model.steps import Evidence
from ..model.workspaces import Workspace
from ..system.git import repository
from ..system.git.command import Git
from . import provisions, transfers

_OUTPUT_KEPT = 2**17
_LONGEST_REASON = 2000
# A base may also be given as a commit, or as the branch of other work that the host has.
_A_BRANCH = r"(?!HEAD$|heeler/|[0-9a-f]{7,}$)\w[\w./-]*"


def on_host(workspace: Workspace, repo: str, host: str) -> Workspace:
    """One of Heeler's own that has yet to be made, moved to a host."""
    folder = Path(workspace.path)
    name = f"{text.slug(Path(repo).name)}-{hashlib.sha256(os.fsencode(repo)).hexdigest()[:8]}"
    return replace(workspace, host=host, path=f"{host}:{name}/{folder.parent.name}/{folder.name}")


@cache
def _identity(state: Path) -> str:
    """It keeps this supervisor's work on a host apart from that of any other."""
    if not (file := state / "identity").exists():
        write_whole(file, secrets.token_hex(4).encode())
    return file.read_text()


def place_of(engine: Engine, workspace: Workspace) -> guests.Place:
    assert workspace.host
    return guests.Place(
        home=f"{_identity(engine.home.state)}-{text.slug(workspace.host)}",
        key=workspace.path.removeprefix(f"{workspace.host}:"),
        branch=workspace.branch_there or workspace.branch,
        port=workspace.port,
        sandboxed=workspace.sandboxed,
        wary=workspace.wary,
        foreign=workspace.foreign,
    )


def said(words: str | None) -> str | None:
    """A host's words, fit to be shown."""
    return words and text.printable(words[:_LONGEST_REASON])


async def ask(engine: Engine, workspace: Workspace, operation: Operation[Answer]) -> Answer:
    """Raises `HostSilent` for whatever may pass."""
    assert workspace.host
    try:
        return await engine.hosts.call(workspace.host, operation)
    except HostSilent:
        raise
    except HeelerError as error:
        if error.code == RESTARTING:
            raise engine.hosts.silence(workspace.host) from None
        error.message = f"On {workspace.host}: {error.message}"
        raise


async def _job(
    engine: Engine, workspace: Workspace, job: str, operation: Operation[Answer]
) -> Answer:
    """A job outlasts the link, so the host is told when it is no longer wanted."""

    async def halt() -> None:
        with suppress(HeelerError):
            await ask(engine, workspace, guests.Halt(place=place_of(engine, workspace), job=job))

    try:
        return await ask(engine, workspace, operation)
    except asyncio.CancelledError:
        engine.track(halt())
        raise


async def prepare(
    engine: Engine,
    git: Git,
    workspace: Workspace,
    commits: Sequence[str],
    base: tuple[str | None, str | None] = (None, None),
    conflicts_last: bool = False,
    *,
    otherwise: str | None = None,
) -> guests.Prepared:
    """Without `commits`, it is only made again if it has gone, at its branch or `otherwise`."""
    host, branch = workspace.host or "", workspace.branch
    name, at = base
    tip = branch and await repository.tip(git, branch)
    if branch and tip and commits and not await transfers.is_as_brought(git, branch, tip):
        commits = [tip, *commits]
    asked = guests.Prepare(
        place=place_of(engine, workspace),
        job=" ".join(["prepare", *commits]),
        provisions=await provisions.gather(engine, git, workspace),
        variables=environments.pack(provisions.variables(engine, host, git.environment, {})),
        commits=tuple(commits) if branch else (),
        resume=(tip or otherwise) if branch else None,
        bases={name: at} if branch and name and at and re.fullmatch(_A_BRANCH, name) else {},
        conflicts_last=conflicts_last,
    )
    sent = [*filter(None, [*asked.commits, asked.resume, *asked.bases.values()])]
    began = time.monotonic()
    made = await _job(engine, workspace, asked.job, asked)
    # A host that could name any commit could have the whole repository sent to it.
    if lacking := [each for each in dict.fromkeys(sent) if each in made.lacking]:
        await transfers.push(engine, git, host, made.repository, lacking, began)
        made = await _job(engine, workspace, asked.job, asked)
    if made.lacking or bool(branch) != bool(made.head):
        raise HeelerError("host", f"{host} has not made the workspace that it was asked for.")
    if branch and made.head and commits:
        await _take(engine, git, workspace, made.repository, made.head, sent)
    return replace(made, conflicts=tuple(said(each) or "" for each in made.conflicts[:1000]))


async def set_up(
    engine: Engine,
    repo: str,
    workspace: Workspace,
    variables: Mapping[str, str],
    overtaken: Callable[[], bool],
) -> None:
    wanted = provisions.wanted(engine, repo, workspace)
    if wanted.setup or wanted.teardown or wanted.copy:
        place, packed = place_of(engine, workspace), environments.pack(variables)
        asked = guests.SetUp(place=place, job="set up", variables=packed)
        if not await engine.store.unless(overtaken, _job(engine, workspace, asked.job, asked)):
            raise HeelerError("set_up", "Its set-up was broken off.")


async def check(
    engine: Engine, workspace: Workspace, job: str, command: str, variables: Mapping[str, str]
) -> Evidence:
    """The same `job` is the same run of the command, even if that ended while the link was down."""
    asked = guests.Check(
        place=place_of(engine, workspace),
        job=f"{job} {hashlib.sha256(command.encode()).hexdigest()[:16]}",
        variables=environments.pack(variables),
        script=command,
        seconds=engine.settings.limits.verify_seconds,
    )
    found = await _job(engine, workspace, asked.job, asked)
    commit = said(found.commit and found.commit[:64])
    return replace(found, command=command, output=found.output[-_OUTPUT_KEPT:], commit=commit)


async def bring(
    engine: Engine, git: Git, workspace: Workspace, *, commit: str | None = None
) -> guests.Surveyed:
    """How a worktree stands, once its branch is safe in the repository that `git` is in."""
    asked = guests.Survey(place=place_of(engine, workspace), commit=commit)
    found = await ask(engine, workspace, asked)
    if found.tip:
        await _take(engine, git, workspace, found.repository, found.tip, [])
    edited = tuple(said(each) or "" for each in found.edited[:1000])
    return replace(found, unsaved=said(found.unsaved), edited=edited)


async def _take(
    engine: Engine, git: Git, workspace: Workspace, source: str, tip: str, sent: Sequence[str]
) -> None:
    assert workspace.branch and workspace.host
    if tip == (old := await repository.tip(git, workspace.branch)):
        return
    if tip not in sent:
        had = [*filter(None, [old, workspace.start, *sent])]
        await transfers.fetch(engine, git, workspace.host, source, tip, had)
    runs = engine.store.open_runs.values()
    if any(run.workspace.given_up and run.workspace.path == workspace.path for run in runs):
        raise engine.hosts.silence(workspace.host)  # The branch is its successor's by now.
    await transfers.keep(git, workspace.branch, old, tip)


async def draft(
    engine: Engine, git: Git, workspace: Workspace, since: str | None = None
) -> guests.Drafted:
    """A commit of the worktree as it stands, on no branch. It waits until that is not `since`."""
    assert workspace.host
    asked = guests.Draft(place=place_of(engine, workspace), since=since)
    found = await ask(engine, workspace, asked)
    had = [*filter(None, [workspace.start])]
    for commit in dict.fromkeys(filter(None, [found.commit, found.head])):
        if commit not in had:
            await transfers.fetch(engine, git, workspace.host, found.repository, commit, had)
    return found


async def release(
    engine: Engine, git: Git, workspace: Workspace, safe: str | None = None
) -> str | None:
    """Returns why it had to stay. For one that was given up, `safe` is the commit that is kept."""
    assert workspace.host
    variables = provisions.variables(engine, workspace.host, git.environment, {})
    if workspace.branch and not workspace.given_up:
        safe = await repository.tip(git, workspace.branch)
    asked = guests.Release(
        place=place_of(engine, workspace), safe=safe, variables=environments.pack(variables)
    )
    done = await ask(engine, workspace, asked)
    if done.moved and workspace.branch and not workspace.given_up:
        safe = (await bring(engine, git, workspace)).tip
        done = await ask(engine, workspace, replace(asked, safe=safe))
    kept = "it has commits that have not come home" if done.moved else said(done.kept)
    return kept and f"{kept} (on {workspace.host})"
