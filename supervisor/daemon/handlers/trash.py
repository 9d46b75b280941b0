"""Operations on the trash, and `gc`, which also clears branches and old history."""

import asyncio
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from ....recovery import trash
from ....recovery.errors import BadInput, HeelerError
from ....recovery.home import Home
from ....recovery.journal import now
from ...api import guest_trash, operations, views
from ...formats.fields import duration
from ...model.runs import Retained, Run, RunState
from ...residue import discarding, discards, history, pruning
from ...runs import transitions
from ...text import file_name, listed, plural
from ...workspaces import preparation, remote
from .. import calls, lookup
from ..calls import Call
from .landing import clear_branches


def _entries(home: Home) -> list[views.TrashEntry]:
    notes = discards.notes(home)
    return [
        views.TrashEntry(
            run=folder.name,
            path=_on_host(note) or str(folder),
            files=_texts(sorted({*names, *(note.files if note else ())})),
            commits=note.commits if note else (),
            expires=trash.expiry(folder),
        )
        for folder in trash.folders(home)
        for names, note in [(trash.files(folder), notes.get(folder.name))]
        if names or note
    ]


def _on_host(note: discards.Note | None) -> str | None:
    return f"{note.workspace.host}:{note.away.folder}" if note and note.away else None


def _texts(names: list[str]) -> list[str]:
    return list(map(file_name, names))


async def listing(call: Call, _: operations.Trash) -> views.TrashList:
    return views.TrashList(trash=await asyncio.to_thread(_entries, call.engine.home))


async def restore(call: Call, asked: operations.TrashRestore) -> views.Restored:
    await discarding.finish(call.engine)
    folders = {folder.name: folder for folder in trash.folders(call.engine.home)}
    notes = [note for note in discards.notes(call.engine.home).values() if note.name in folders]
    # The latest of a step's or a run's comes back first.
    named = [note for note in notes if asked.run in (note.name, note.step and note.step.address)]
    run_id = asked.run if named or asked.run in folders else lookup.run(call, asked.run).id
    if named := [note for note in notes if note.run == run_id] or named:

        async def in_turn() -> views.Restored:
            async with discarding.one_at_a_time:
                return await _restore_work(call, named[-1], asked.to)

        return await asyncio.shield(call.engine.track(in_turn()))
    if run_id not in folders:
        raise BadInput("not_in_trash", f"The trash has nothing of {run_id}.", "See `heeler trash`.")
    target = call.cwd / asked.to if asked.to else await _worktree(call, run_id)
    names = await asyncio.to_thread(trash.restore, folders[run_id], target)
    call.store.note("trash.restored", run=run_id, path=str(target))
    return views.Restored(run=run_id, path=str(target), files=_texts(names))


async def _restore_work(call: Call, note: discards.Note, to: str | None) -> views.Restored:
    engine, git, workspace = call.engine, call.git(), note.workspace
    folder, target = engine.home.trash / note.name, call.cwd / (to or workspace.path)
    if not folder.is_dir():  # Another call has just restored it.
        raise BadInput("not_in_trash", f"The trash has nothing of {note.name}.")
    branch = await discarding.restore_commits(engine, git, note, elsewhere=bool(to))
    if workspace.host:
        return await _restore_on_host(call, note, branch, in_place=not (to or workspace.given_up))
    if workspace.branch and not to:
        if note.run:
            await _worktree(call, note.run)
        elif commit := not target.exists() and (note.tip or note.head):
            await preparation.prepare(engine, note.repo, workspace, [commit], call.environment)
        await discarding.make_room(git, note, folder)
    names = await asyncio.to_thread(trash.restore, folder, target)
    await discards.forget(engine.home, git, note)
    call.store.note("trash.restored", run=note.name, path=str(target))
    return views.Restored(
        run=note.name, path=str(target), files=_texts(names), commits=note.commits, branch=branch
    )


async def _restore_on_host(
    call: Call, note: discards.Note, branch: str | None, *, in_place: bool
) -> views.Restored:
    """Its commits are back already. Its files can only go back to where they came from."""
    engine, workspace = call.engine, note.workspace
    restored = views.Restored(
        run=note.name, path=note.repo, files=[], commits=note.commits, branch=branch
    )
    if note.away and in_place:
        if workspace.branch and note.run:
            await _worktree(call, note.run)
        elif workspace.branch:
            await remote.prepare(
                engine, call.git(note.repo), workspace, [], otherwise=workspace.start
            )
        asked = guest_trash.Restore(place=remote.place_of(engine, workspace), name=note.away.name)
        found = await remote.ask(engine, workspace, asked)
        files = [remote.said(name) or "" for name in found.files]
        restored = replace(restored, path=f"{workspace.host}:{found.folder}", files=files)
    elif note.away and note.away.files:
        restored = replace(restored, warnings=(f"Its files stay in {_on_host(note)}.",))
    shutil.rmtree(engine.home.trash / note.name)
    await discards.forget(engine.home, call.git(), note)
    call.store.note("trash.restored", run=note.name, path=restored.path)
    return restored


async def _worktree(call: Call, run_id: str) -> Path:
    """Its worktree, made again if need be. The run is then retained, to answer for it."""
    store, elsewhere = call.store, "Name a folder with --to."
    if not ((run := store.runs.get(run_id)) and run.worktree):
        raise BadInput("no_worktree", f"Heeler knows no worktree of {run_id}.", elsewhere)
    if not Path(run.worktree).exists():
        # Only the last run in a worktree cleans it up.
        step = store.step_of(run)
        last = store.latest(store.runs[step.run] if step and step.run else run)
        run = last if last.worktree == run.worktree else run
        try:
            # Fresh copies would be in the way of the files that come back.
            await preparation.reopen(call.engine, run, call.environment, keep_copies=False)
        except HeelerError as error:
            raise HeelerError(error.code, error.message, elsewhere) from None
        kept = Retained(kind="worktree", path=run.worktree, reason="its trash was restored there")
        if (run := store.runs[run.id]).state in (RunState.CLOSED, RunState.RETAINED):
            retained = (kept, *run.retained)
            transitions.move(
                store, run, RunState.RETAINED, retained=retained, next=f"heeler stop {run.id}"
            )
    return Path(run.workspace.path)


async def gc(call: Call, asked: operations.Gc) -> views.TrashList:
    home, runs = call.engine.home, call.store.runs.values()
    if asked.all + asked.branches + (asked.older_than is not None) > 1:
        raise BadInput("usage", "Give only one of --all, --branches and --older-than.")
    if asked.older_than is not None:
        return await _prune(call, asked.older_than, asked.yes)
    if asked.branches:
        deleted = await clear_branches(call, asked.yes)
        return views.TrashList(trash=await asyncio.to_thread(_entries, home), branches=deleted)
    emptied = await asyncio.to_thread(trash.empty, home, everything=asked.all)
    await discards.forget_emptied(call.engine)
    wanted = {run.origin for run in runs if not _forgettable(call, run)}
    for run in [run for run in runs if run.origin not in wanted]:
        await asyncio.to_thread(shutil.rmtree, home.run_folder(run.id), ignore_errors=True)
    return views.TrashList(trash=await asyncio.to_thread(_entries, home), emptied=emptied)


async def _prune(call: Call, age: str, yes: bool) -> views.TrashList:
    if (seconds := duration(age)) is None:
        raise BadInput("usage", f"--older-than needs a time such as 12h, 30d or 8w, not `{age}`.")
    engine, cutoff = call.engine, datetime.fromtimestamp(max(0, time.time() - seconds), UTC)
    old = history.over_before(call.store, cutoff)
    kept = await history.reasons_to_keep(call.store, call.git(), old)
    if due := [piece for piece in old if piece.name not in kept]:
        runs, plans = history.names(due)
        staying = f"\nThese stay, for their work: {listed([*kept])}." if kept else ""
        calls.confirm(
            yes,
            f"This removes {plural(len(runs), 'closed run')} and "
            f"{plural(len(plans), 'finished plan')} in all repositories for good, with their "
            f"results, artifacts and events: {listed([piece.name for piece in due])}.{staying}",
        )
        due = await pruning.prune(engine, due, cutoff)
    runs, plans = history.names(due)
    entries = await asyncio.to_thread(_entries, engine.home)
    return views.TrashList(trash=entries, runs=runs, plans=plans, kept=kept)


def _forgettable(call: Call, run: Run) -> bool:
    """Its prompt file, last screen and conversation may go. Its artifact stays."""
    old = run.state is RunState.CLOSED and run.ended and now() - run.ended > trash.KEPT
    return bool(old) and (not run.plan or call.store.graphs[run.plan].finished)
