"""A host's operations on a guest's workspace. Each is done by the code that does it for its own."""

import asyncio
import shutil
from contextlib import suppress

import msgspec

from ....recovery.errors import HeelerError
from ....recovery.files import write_whole
from ...api import guests, views
from ...model.steps import Evidence
from ...plans import checks
from ...rehearsal.worktrees import Worktree
from ...system import process_trees
from ...system.git import committing, history, hooks, repository, snapshots, status, worktrees
from ...workspaces import confinement, preparation, removal
from ...workspaces.confinement import Confinement
from ..calls import Call
from . import jobs
from .sites import Site

_SECONDS_BETWEEN_LOOKS = 1


async def prepare(call: Call, asked: guests.Prepare) -> guests.Prepared:
    call.engine.reload_settings()
    site = Site(call, asked.place, asked.variables)
    wanted = [*dict.fromkeys(filter(None, [*asked.commits, asked.resume, *asked.bases.values()]))]
    if wanted:
        await site.make_repository(wanted[0])
        if lacking := {*wanted} - {*await history.existing(site.git, wanted)}:
            return guests.Prepared(repository=str(site.repo), lacking=tuple(lacking))
    return await jobs.do(
        site, asked.job, lambda halted: call.store.unless(halted, _prepare(site, asked))
    )


async def _prepare(site: Site, asked: guests.Prepare) -> guests.Prepared:
    engine, branch = site.engine, site.place.branch
    await asyncio.to_thread(site.supply, asked.provisions)
    site.choose_port()
    if site.workspace.sandboxed:
        await confinement.check_available(engine, site.environment)
    for name, commit in asked.bases.items():
        if _branch_file(site, name) != commit:  # Another step may be setting it just now.
            await site.git.attempt("update-ref", f"refs/heads/{name}", commit)
    commits, conflicts = [*asked.commits], []
    tip = await repository.tip(site.git, branch) if branch and asked.resume else None
    if asked.resume and not tip:
        commits.insert(0, asked.resume)
    try:
        if branch and not commits and worktrees.is_worktree(site.git, site.folder):
            head = tip
        else:
            head = await preparation.prepare(
                engine,
                str(site.repo),
                site.workspace,
                commits or [*filter(None, [tip])],
                site.environment,
                conflicts_last=asked.conflicts_last,
            )
    except preparation.Conflict as conflict:
        head, conflicts = conflict.head, conflict.files
    return guests.Prepared(
        repository=str(site.repo), folder=str(site.folder), head=head, conflicts=tuple(conflicts)
    )


def _branch_file(site: Site, branch: str) -> str | None:
    with suppress(OSError):
        return (site.repo / "refs/heads" / branch).read_text().strip()
    return None


async def set_up(call: Call, asked: guests.SetUp) -> views.Acknowledged:
    site = Site(call, asked.place, asked.variables)

    async def work(halted: jobs.Halted) -> views.Acknowledged | None:
        await preparation.set_up(
            call.engine, str(site.repo), site.workspace, site.variables, halted
        )
        return None if halted() else views.Acknowledged()

    return await jobs.do(site, asked.job, work)


async def check(call: Call, asked: guests.Check) -> Evidence:
    site = Site(call, asked.place, asked.variables)
    with suppress(OSError, msgspec.DecodeError):
        kept = (site.kept / "check.json").read_bytes()
        job, evidence = msgspec.json.decode(kept, type=tuple[str, Evidence])
        if job == asked.job:
            return evidence
    return await jobs.do(
        site, asked.job, lambda halted: call.store.unless(halted, _check(site, asked))
    )


async def _check(site: Site, asked: guests.Check) -> Evidence:
    workspace, tag = site.workspace, f"check-{site.name}"
    # A supervisor that was killed leaves its command running.
    await process_trees.end_family(tag, None)
    commit = await repository.resolve(site.git.at(site.folder)) if workspace.branch else None
    confined = Confinement(str(site.repo), workspace) if workspace.sandboxed else None
    evidence = await checks.execute(
        site.engine, asked.script, site.folder, site.variables, tag, commit, confined, asked.seconds
    )
    write_whole(site.kept / "check.json", msgspec.json.encode((asked.job, evidence)), durable=False)
    return evidence


async def halt(call: Call, asked: guests.Halt) -> views.Acknowledged:
    await jobs.halt(Site(call, asked.place), asked.job)
    return views.Acknowledged()


async def survey(call: Call, asked: guests.Survey) -> guests.Surveyed:
    site, branch = Site(call, asked.place), asked.place.branch
    if not (branch and site.repo.exists()):
        return guests.Surveyed(repository=str(site.repo))
    if not worktrees.is_worktree(site.git, site.folder):
        return guests.Surveyed(
            repository=str(site.repo), tip=await repository.tip(site.git, branch)
        )
    git = site.git.at(site.folder)
    if asked.commit:
        await committing.commit_everything(git, asked.commit)
    unsaved, head = await worktrees.unsaved(git), await repository.tip(git)
    left = bool(head and not unsaved and not await worktrees.catch_up(git, branch, head))
    return guests.Surveyed(
        repository=str(site.repo),
        present=True,
        tip=await repository.tip(git, branch) or head,
        unsaved=unsaved,
        edited=tuple(await status.edited(git)) if unsaved else (),
        left_branch=left,
    )


async def draft(call: Call, asked: guests.Draft) -> guests.Drafted:
    site = Site(call, asked.place)
    if not (asked.place.branch and worktrees.is_worktree(site.git, site.folder)):
        return guests.Drafted(repository=str(site.repo))
    git = (await hooks.Settings.read(site.git)).switched_off(site.git)
    worktree, seen = Worktree(site.folder, asked.place.branch), None
    try:
        while True:
            if worktree.is_due():
                await worktree.look(git)
                if not (worktree.snapshot or worktrees.is_worktree(site.git, site.folder)):
                    return guests.Drafted(repository=str(site.repo))
                # A look keeps its failure to itself, and no draft would pass for no changes.
                found = worktree.snapshot or await snapshots.take(
                    git.at(site.folder), asked.place.branch, None
                )
                if seen is None and asked.since and found.content:
                    seen = await _content(site, asked.since)
                if found.commit != asked.since and (not found.content or found.content != seen):
                    return guests.Drafted(
                        repository=str(site.repo), commit=found.commit, head=found.head
                    )
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
    finally:
        worktree.close()


async def _content(site: Site, commit: str) -> tuple[str, ...]:
    """Its tree and its parents. A draft of the same files would differ from it only in its time."""
    with suppress(HeelerError):
        return tuple(await site.git.words("rev-parse", f"{commit}^{{tree}}", f"{commit}^@"))
    return ()


async def release(call: Call, asked: guests.Release) -> guests.Released:
    site = Site(call, asked.place, asked.variables)
    if not (site.kept.exists() or site.folder.exists()):
        return guests.Released()
    return await jobs.do(site, "release", lambda _: _release(site, asked.safe))


async def _release(site: Site, safe: str | None) -> guests.Released:
    branch = site.place.branch
    await site.engine.sandboxes.settle(site.folder)
    git = site.git.at(site.folder) if site.folder.exists() else site.git
    if branch and await repository.tip(git, branch) not in (None, safe):
        return guests.Released(moved=True)
    name = f"guest-{site.folder.parent.name}-{site.folder.name}"
    if kept := await removal.release(site.engine, site.git, site.workspace, name):
        return guests.Released(kept=f"{kept}, in {site.folder}")
    if branch and safe:
        await site.git.attempt("update-ref", "-d", f"refs/heads/{branch}", safe)
    await asyncio.to_thread(shutil.rmtree, site.kept, ignore_errors=True)
    return guests.Released()
