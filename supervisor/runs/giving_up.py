"""The runs of a host that was given up: what they made there is fetched later, as residue."""

from contextlib import suppress

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from ...recovery.journal import now
from ..api import guests
from ..engine import Engine
from ..engine.store import Store
from ..model.hosts import HostSilent
from ..model.runs import Cause, Outcome, Retained, Run, RunState
from ..system.git import repository
from ..system.git.command import Git
from ..workspaces import remote
from . import archive, transitions
from .remote import note


def give_up(store: Store, run: Run) -> None:
    """Nothing waits for it any more. It is ended when its host next answers."""
    reason = f"{run.workspace.host} was given up"
    with store.transaction():
        if run.turn_open:
            run = transitions.close_turn(store, run, "", Outcome.ABORTED)
        workspace = replace(run.workspace, given_up=True)
        run = replace(run, workspace=workspace, pane=None, ended=run.ended or now(), halt=None)
        run = store.put_run(run, "run.given_up", host=workspace.host)
        stopping = {"cause": Cause.FINISHED, "reason": reason, "retained": (), "next": None}
        run = transitions.move(store, run, RunState.STOPPING, **stopping)
        _retain(store, run, f"{reason}. What was done there is fetched once it answers")


async def advance(engine: Engine, run: Run) -> None:
    if run.state is RunState.STOPPING:
        await _clean_up(engine, run)
    elif run.state is RunState.RETAINED and run.remote and not run.remote.salvaged:
        await _salvage(engine, run)


def _residue_branch(run: Run) -> str:
    return f"heeler/given-up-{run.id}"


async def _salvage(engine: Engine, run: Run) -> None:
    """End it, and keep all that it has made on a branch that nothing lands by itself."""
    store, workspace = engine.store, run.workspace
    stop = guests.Stop(run=run.id, tag=run.tag, collected=True)
    if (await remote.ask(engine, workspace, stop)).known and run.remote:
        last = guests.Follow(
            run=run.id, tag=run.tag, seen=None, results=run.remote.results, heard=0
        )
        usage = (await remote.ask(engine, workspace, last)).usage_after(run.usage)
        store.put_run(replace(store.runs[run.id], usage=usage), None)
    git, found = engine.git_as_kept(run.repo, run.id, run.environment), None
    if workspace.branch and not run.reviews:
        found = await remote.draft(engine, git, workspace)
    had = workspace.branch and await repository.tip(git, workspace.branch)
    is_news = found and found.commit and found.commit not in (workspace.start, had)
    if found and found.commit and is_news:
        await git.raw("branch", "--force", "--no-track", _residue_branch(run), found.commit)
        archive.drop_locator(engine.home, run)  # It names the branch, and is written again.
    with store.transaction():
        run = note(store, run.id, "run.salvaged", salvaged=True)
        if not is_news:
            transitions.stop(store, run, Cause.FINISHED)
            return
        # So `diff`, `open` and `discard` mean what came back, and not its successor's work.
        residue = replace(workspace, branch=_residue_branch(run), branch_there=workspace.branch)
        run = store.put_run(replace(run, workspace=residue, tip=None), None)
        if run.state is RunState.RETAINED:
            where = f"on the branch {residue.branch}, which does not land by itself"
            _retain(store, run, f"{workspace.host} was given up. What was done there is {where}")


async def _clean_up(engine: Engine, run: Run) -> None:
    """A host that never answers again must not keep its record open."""
    store, kept = engine.store, None
    git = engine.git_as_kept(run.repo, run.id, run.environment)
    with suppress(HeelerError):
        if run.remote and not run.remote.salvaged:
            await _salvage(engine, run)
        if not (run := store.runs[run.id]).reviews:
            kept = await _release(engine, run, git)
    if kept:
        _retain(
            store, store.runs[run.id], kept, "discard" if run.workspace.branch_there else "stop"
        )
    else:
        archive.drop_locator(engine.home, run)
        transitions.move(store, store.runs[run.id], RunState.CLOSED)


async def _release(engine: Engine, run: Run, git: Git) -> str | None:
    try:
        found = await remote.draft(engine, git, run.workspace) if run.workspace.branch else None
        return await remote.release(engine, git, run.workspace, found and found.head)
    except HostSilent:
        raise
    except HeelerError as error:
        return error.message


def _retain(store: Store, run: Run, reason: str, verb: str = "stop") -> None:
    kept = Retained(kind="worktree", path=run.workspace.path, reason=reason)
    transitions.move(
        store, run, RunState.RETAINED, retained=(kept,), next=f"heeler {verb} {run.id}"
    )
