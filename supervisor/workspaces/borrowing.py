"""The workspaces that are the user's own: a branch of theirs, or a folder."""

import shlex
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import BadInput, Refused
from ..engine import Engine
from ..model.workspaces import Workspace
from ..system.git import remotes, repository, status, worktrees
from ..system.git.command import Git
from ..text import listed, nearest
from .origin import Origin


class Branch(NamedTuple):
    name: str
    tip: str
    remote: str | None = None
    """The one that has it, if there is no local branch yet."""


async def find_branch(git: Git, name: str) -> Branch:
    """A local branch, or else one on a remote, with or without the remote's name before it."""
    name = name.removeprefix("refs/heads/")
    valid = name != "HEAD" and await git.succeeds("check-ref-format", f"refs/heads/{name}")
    if not valid or name.startswith("-"):
        raise BadInput("unknown_branch", f"`{name}` cannot be the name of a branch.")
    if local := await _local(git, name):
        return local
    known = await git.words("remote")
    if remote := next((each for each in known if name.startswith(f"{each}/")), None):
        known, name = [remote], name.removeprefix(f"{remote}/")
        if local := await _local(git, name):
            return local
    if not (found := await _fetched(git, known, name)):
        for each in known:
            await fetch(git, each, name)
        found = await _fetched(git, known, name)
    if len(found) > 1:
        choices = " or ".join(f"{each.remote}/{name}" for each in found)
        raise BadInput("ambiguous", f"Several remotes have `{name}`.", f"Say {choices}.")
    if not found:
        raise BadInput(
            "unknown_branch",
            f"There is no branch `{name}`, here or on a remote that answers."
            + nearest(name, await repository.branches(git, "")),
            "To start a new branch at some commit, use --base.",
        )
    return found[0]


async def _local(git: Git, name: str) -> Branch | None:
    tip = await repository.resolve(git, f"refs/heads/{name}")
    return Branch(name, tip) if tip else None


async def _fetched(git: Git, known: list[str], name: str) -> list[Branch]:
    tips = {each: await repository.resolve(git, f"refs/remotes/{each}/{name}") for each in known}
    return [Branch(name, tip, remote) for remote, tip in tips.items() if tip]


async def fetch(git: Git, remote: str, name: str) -> Branch | None:
    """None if the remote has no such branch, or does not answer."""
    refs = f"+refs/heads/{name}:refs/remotes/{remote}/{name}"
    if not await git.succeeds(*remotes.FETCH, "--", remote, refs):
        return None
    return next(iter(await _fetched(git, [remote], name)), None)


async def check_free(engine: Engine, origin: Origin, name: str) -> None:
    """git lets only one working tree have a branch."""
    check_no_run_has(engine, origin.repo, name)
    if not (folders := (await worktrees.in_use(origin.git.at(origin.repo))).get(name)):
        return
    folder, new = folders[0], f"start a new branch from it with --base {shlex.quote(name)}"
    if not folder.exists():
        advice = f"That folder is gone, so run `git worktree prune`, or {new}"
    else:
        advice = f"Work there with --in {shlex.quote(str(folder))}, or {new}"
    raise Refused("branch_in_use", f"`{name}` is checked out in {folder}.", advice)


def check_no_run_has(engine: Engine, repo: str, name: str) -> None:
    """A run that is starting has yet to check it out."""
    for run in engine.store.open_runs.values():
        holds = run.state.live or Path(run.workspace.path).exists()
        if holds and (run.repo, run.workspace.branch) == (repo, name):
            raise Refused(
                "branch_in_use",
                f"`{name}` is checked out in the worktree of {run.id}, {run.workspace.path}.",
                f"Stop that run first, or continue a copy of it: heeler fork {run.id}",
            )


async def make_local(git: Git, branch: Branch) -> None:
    """As `git switch` would. The run only borrows this too."""
    await git.raw("branch", "--no-track", "--", branch.name, branch.tip)
    # `--track` refuses in a clone that fetches only one branch.
    await git.raw("config", f"branch.{branch.name}.remote", branch.remote or ".")
    await git.raw("config", f"branch.{branch.name}.merge", f"refs/heads/{branch.name}")


async def catch_up(git: Git, remote: Branch) -> str:
    """Bring the local branch to the remote's, unless it would lose commits. Returns its tip."""
    if not (local := await _local(git, remote.name)):
        await make_local(git, remote)
    elif not await worktrees.catch_up(git, remote.name, remote.tip):
        return local.tip
    return remote.tip


async def folder(there: Origin, caller: Origin) -> Workspace:
    """Its commits land in the caller's branch, or from its own, in the main checkout's."""
    base = caller.branch if caller.repo == there.repo else None
    if there.in_repository and base in (None, there.branch):
        base = await repository.current_branch(there.git.at(there.repo))
    return Workspace(
        kind="dir",
        path=str(there.git.folder),
        start=await repository.resolve(there.git),
        base=base,
        checkout=caller.checkout if caller.repo == there.repo else None,
        borrowed=True,
        checked_out=there.branch,
    )


async def folder_warnings(engine: Engine, there: Origin) -> tuple[str, ...]:
    """For a run that may write there."""
    root, warnings = Path(there.checkout), []
    if there.in_repository and (paths := await status.uncommitted(there.git.at(root))):
        warnings.append(f"The run's diff will include what is uncommitted now: {listed(paths, 5)}.")
    writers = (run for run in engine.store.open_runs.values() if run.state.live and run.writes)
    if others := [run.id for run in writers if Path(run.workspace.path) == there.git.folder]:
        warnings.append(f"That folder is being worked in by {listed(others)} too.")
    return tuple(warnings)
