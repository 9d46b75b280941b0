"""Moves work to the trash, and brings it back.

Nothing is touched until a note and a ref hold all that is needed to undo it. Every later part is
safe to repeat, and the next supervisor finishes a discard that a crash cut short.
"""

import asyncio
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...recovery import trash
from ...recovery.errors import HeelerError, Refused
from ...recovery.files import lies_in, make_folder
from .. import environments, text
from ..api import guest_trash
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Cause, RunState
from ..model.steps import Step, StepStatus
from ..plans import flow, transitions
from ..runs import transitions as run_transitions
from ..system.git import history, hooks, repository, status, trees
from ..system.git.command import Git
from ..workspaces import remote, removal
from . import discards, own_share
from .discards import Away, Note
from .own_share import Owner, Share

_WHY = "Its work was discarded."
_PATIENCE = 60

one_at_a_time = asyncio.Lock()


async def discard(
    engine: Engine, git: Git, owner: Owner, share: Share, *, whole: bool, name: str = ""
) -> tuple[Note, str | None]:
    """Also returns why its worktree had to stay. `name` is for a guest's, which has no owner."""
    run, step, repo, workspace = owner
    home, here = engine.home, git.at(workspace.path)
    if run:
        name = run.id
    elif step:
        name = f"{engine.store.plans[step.plan].slug}-{step.slug}"
    # The host's trash is shared with its other homes.
    there = share.trash_there and f"{share.trash_there}/guest-{name}-{secrets.token_hex(3)}"
    staged = await here.attempt("write-tree") if share.head else None
    note = Note(
        name=text.unique(name, discards.notes(home).__contains__),
        repo=repo,
        workspace=workspace,
        run=run and run.id,
        step=step,
        whole=whole,
        deleted=tuple(
            each
            for each in share.files
            if not there and each == text.file_name(each) and not lies_in(here.folder, each)
        ),
        index=staged.out.decode().strip() if staged and not staged.code else None,
        commits=tuple(share.commits),
        tip=share.tip,
        head=share.head,
        floor=share.floor,
        away=Away(folder=there, files=tuple(share.files)) if there else None,
    )
    await _hold(git.at(repo), note)
    if step and not engine.store.unchanged(step):
        raise Refused("changed", f"{step.address} has changed meanwhile.", "Try again.")
    if step and share.tip:
        own_share.check_step(engine, step, [])
    # The folder's time says when it expires.
    make_folder(home.trash / note.name).touch()
    discards.write(home, note)
    return note, await _carry_out(engine, git, note)


async def _hold(git: Git, note: Note) -> None:
    if ends := [*filter(None, [note.tip, note.head])]:
        if note.head:
            ends += await history.made_in(git.at(note.workspace.path), ["HEAD"])
        tree = note.index or await trees.of(git, ends[0])
        await git.raw("update-ref", note.ref, await trees.draft(git, tree, ends))


async def finish(engine: Engine) -> None:
    """What the last supervisor left half done, unless new work has begun there."""
    async with one_at_a_time:
        for note in discards.notes(engine.home).values():
            if note.finished:
                continue
            runs = engine.store.open_runs.values()
            in_use = any(r.state.live and r.workspace.path == note.workspace.path for r in runs)
            if in_use or has_gone_on(engine.store, note):
                discards.write(engine.home, replace(note, finished=True))
                continue
            with suppress(HeelerError, OSError):
                await _carry_out(engine, engine.git(note.repo), note)


async def _carry_out(engine: Engine, git: Git, note: Note) -> str | None:
    store, git = engine.store, git.at(note.repo)
    try:
        async with removal.emptying[note.workspace.path]:
            _record(store, note)
            await engine.git_is_ours.wait()
            kept = await _empty(engine, git, note)
        await _close(engine, git.environment, note, kept)
    except (HeelerError, OSError):
        # By the next start there may be new work in that folder.
        discards.write(engine.home, replace(note, finished=True))
        raise
    discards.write(engine.home, replace(note, finished=True))
    return kept


def _record(store: Store, note: Note) -> None:
    """First, so that nothing starts from its commits or lands them meanwhile."""
    step = note.step and store.find_step(note.step.address)
    with store.transaction():
        if run := store.runs.get(note.run or ""):
            if note.tip:
                tip = note.floor or (None if step else run.workspace.start)
                # Its conversation believes in work that a step's next attempt does not have.
                run = replace(run, tip=tip, took=(), discarded=run.discarded or bool(step))
            store.put_run(run, "work.discarded", trash=note.name, commits=note.commits)
        elif step:
            step = store.put_step(step, "work.discarded", trash=note.name, commits=note.commits)
        if step and note.tip:
            _undo_step(store, step, note)


def _undo_step(store: Store, step: Step, note: Note) -> None:
    over = step.status is StepStatus.DROPPED or store.plans[step.plan].abandoned
    changes = transitions.UNDONE | {"reason": _WHY, "resumes": False}
    if not note.floor:
        changes |= {"workspace": replace(note.workspace, start=None), "received": {}, "stale": {}}
        changes |= {"absorbed": (), "took": ()}
    status = StepStatus.DROPPED if over else StepStatus.FAILED
    transitions.move(store, step, status, by_hand=True, **changes)


async def _empty(engine: Engine, git: Git, note: Note) -> str | None:
    workspace, keepsakes = note.workspace, engine.home.trash / note.name
    path, ref = Path(workspace.path), f"refs/heads/{workspace.branch}"
    if workspace.host:
        return await _empty_on_host(engine, git, note)
    if workspace.kind == "scratch":
        await asyncio.to_thread(lambda: trash.move(trash.files(path), path, keepsakes))
        return None
    plain = (await hooks.Settings.read(git)).switched_off(git)
    if path.exists():
        await _clean(plain.at(path), note, keepsakes)
    if note.whole and workspace.made_by_heeler:
        await engine.sandboxes.discard(workspace.path)
    kept = await removal.release(engine, git, workspace, note.name) if note.whole else None
    if not note.tip or await repository.resolve(git, ref) != note.tip:
        return kept
    if kept:
        await plain.at(path).raw("reset", "--keep", note.floor or workspace.start or "HEAD")
    else:
        await plain.raw("update-ref", *([ref, note.floor] if note.floor else ["-d", ref]), note.tip)
    return kept


async def _empty_on_host(engine: Engine, git: Git, note: Note) -> str | None:
    """The host does to its worktree and its branch what `_empty` would do here."""
    workspace, kept, floor = note.workspace, None, note.tip and (note.floor or note.workspace.start)
    if note.away:
        place = remote.place_of(engine, workspace)
        asked = guest_trash.Discard(place=place, name=note.away.name, whole=note.whole, floor=floor)
        kept = remote.said((await remote.ask(engine, workspace, asked)).kept)
    ref, left = f"refs/heads/{workspace.branch}", floor if kept else note.floor
    if note.tip and await repository.resolve(git, ref) == note.tip:
        plain = (await hooks.Settings.read(git)).switched_off(git)
        await plain.raw("update-ref", *([ref, left] if left else ["-d", ref]), note.tip)
    return kept


async def _clean(git: Git, note: Note, keepsakes: Path) -> None:
    """Files are moved and never copied, so any size and any nested repository comes back."""

    async def move_changes() -> None:
        names = await status.uncommitted(git)
        # A file that was taken out of the index, or has become a folder, is listed twice.
        once = dict.fromkeys(name.rstrip("/") for name in names)
        await asyncio.to_thread(trash.move, once, git.folder, keepsakes)

    await move_changes()
    if operation := await status.unfinished_operation(git):
        for command in ("rebase", "am", "cherry-pick"):
            await git.attempt(command, "--quit")
    await git.raw("reset", "--hard", "--quiet", "--no-recurse-submodules")
    await move_changes()  # What a .gitignore that has now gone was hiding.
    branch = note.workspace.branch or ""
    if (note.tip or operation) and await repository.resolve(git, f"refs/heads/{branch}"):
        await git.raw("switch", "--quiet", "--no-overwrite-ignore", branch)
    if note.tip:
        # The trash's ref holds what only this reflog had, which would otherwise keep the worktree.
        await git.raw("reflog", "expire", "--expire=all", "HEAD")


async def _close(
    engine: Engine, environment: Mapping[str, str], note: Note, kept: str | None
) -> None:
    """The usual clean-up does the rest, now that nothing is in its way."""
    store = engine.store
    run = store.runs.get(note.run or "")
    if run and run.state is RunState.RETAINED:
        environments.keep(engine.home, run.id, environment)
        run_transitions.stop(store, run, Cause.ASKED, discard=note.whole)
        await store.within(_PATIENCE, lambda: store.runs[run.id].state.at_rest)
    if (step := note.step and store.find_step(note.step.address)) and step.kept != kept:
        store.put_step(replace(step, kept=kept if step.status.satisfied else None), "step.cleaned")


def has_gone_on(store: Store, note: Note) -> bool:
    """A later run or attempt has its branch and its folder now."""
    run, step = store.runs.get(note.run or ""), note.step and store.find_step(note.step.address)
    retried = step and (step.run != note.run or step.phase or step.status.unstarted)
    return bool(note.tip and (retried or (run and run.successor)))


async def restore_commits(engine: Engine, git: Git, note: Note, *, elsewhere: bool) -> str | None:
    """Returns the branch that has them. It is a new one if their own has been used since."""
    store, git, branch = engine.store, git.at(note.repo), note.workspace.branch
    if not note.tip:
        return None
    repository.check_there(git)
    now, path = await repository.resolve(git, f"refs/heads/{branch}"), Path(note.workspace.path)
    free = now in (None, note.floor, note.workspace.start, note.tip)
    if not free or has_gone_on(store, note):
        if not elsewhere:
            raise Refused(
                "in_use",
                f"The branch `{branch}` has been used again since this work was discarded.",
                "Name a folder for the files with --to. The commits then get a new branch.",
            )
        await git.raw("branch", "--force", branch := f"heeler/restored/{note.name}", note.tip)
        return branch
    if now != note.tip and path.exists():
        await git.at(path).raw("merge", "--ff-only", "--quiet", note.tip)
    elif now != note.tip:
        await git.raw("branch", "--force", "--no-track", branch or "", note.tip)
    with store.transaction():
        if run := store.runs.get(note.run or ""):
            store.put_run(replace(run, tip=note.tip), "work.restored", commits=note.commits)
        if note.step and (step := store.find_step(note.step.address)) and step.reason == _WHY:
            _redo_step(store, step, note.step)
    return branch


def _redo_step(store: Store, step: Step, was: Step) -> None:
    """It is done again only if it still builds on what its blockers pass on."""
    graph = store.graphs[step.plan]
    fields = ("workspace", "received", "absorbed", "took", "stale")
    changes = {name: getattr(was, name) for name in fields}
    free = transitions.standing(graph, step)[0] is StepStatus.READY
    current = free and flow.inflow(graph, step) == was.received and step.spec == was.spec
    if flow.has_work(was) and current and step.status is StepStatus.FAILED:
        changes |= {name: getattr(was, name) for name in transitions.UNDONE}
        # Or its worktree would be cleared away before its files are back.
        changes |= {"kept": None if step.run else "its trash was restored there"}
        transitions.move(store, step, was.status, by_hand=True, **changes)
    else:
        reason = "Its work is back from the trash. A retry goes on from there."
        transitions.move(store, step, step.status, by_hand=True, reason=reason, **changes)


async def make_room(git: Git, note: Note, folder: Path) -> None:
    """Remove the committed files that it had edited or deleted. Newer edits stay where they are."""
    if not note.head:
        return
    git = git.at(note.workspace.path)
    plain = (await hooks.Settings.read(git)).switched_off(git)
    edited = {*await status.edited(git)}
    if not edited and note.tip not in (None, note.head):
        await plain.raw("switch", "--quiet", "--detach", note.head)
    committed = {*await git.entries("ls-files", "-z")} - edited
    coming = await asyncio.to_thread(trash.files, folder)
    # A file may have become a folder, or a folder a file.
    folders = {str(parent) for name in coming for parent in Path(name).parents}
    for name in committed & {*note.deleted, *coming, *folders}:
        file = git.folder / name
        if lies_in(git.folder, name) and (file.is_symlink() or not file.is_dir()):
            file.unlink()
            with suppress(OSError):
                os.removedirs(file.parent)
    if note.index and not edited and await repository.resolve(git) == note.head:
        await plain.raw("read-tree", "--reset", note.index)
