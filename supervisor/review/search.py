"""Finds runs and steps by what was said in them, or by the files that they changed."""

import asyncio
import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import DecodeError, json

from ...recovery import connections
from ...recovery.errors import HeelerError
from ..engine import Engine, search_index
from ..model.runs import Run, Turn
from ..model.steps import Step
from ..plans import flow
from ..system.git import diffs, history, repository, snapshots, status
from ..system.git.command import Git
from ..text import file_name, listed, one_line
from ..workspaces import own_work, remote

_AT_ONCE = 4
_SECONDS_FOR_A_HOST = 3


class Found(NamedTuple):
    """A step stands for its runs too."""

    work: Run | Step
    run: str | None
    excerpt: str


def key_of(work: Run | Step) -> str:
    return work.id if isinstance(work, Run) else work.address


async def by_text(
    engine: Engine, query: str, wanted: Callable[[Run | Step], bool], most: int
) -> list[Found]:
    """Records never change in place, so a thread may read these copies of the store's lists."""
    store, words = engine.store, search_index.words_of(query)
    runs = dict(store.runs)
    steps = {s.address: s for graph in store.graphs.values() for s in graph.steps.values()}
    compiled = {name for name, plan in store.plans.items() if plan.kind}

    def read(database: sqlite3.Connection, key: str) -> Iterator[str]:
        kind, _, name = key.partition(" ")
        if kind == "step":
            yield _said(steps[name])
            return
        run_id, _, turn = name.partition("/")
        run = runs[run_id]
        if kind == "name":
            yield run.name
            return
        # A plain step's first prompt is its own text, and then what other steps have handed over.
        if not (run.step and turn == "1") or run.plan in compiled:
            yield f"{_prompt(database, name)}\n"
        yield from search_index.stored_result(database, name)

    def find(index: search_index.Index) -> list[Found]:
        marks = {f"step {name}": _digest(_said(step)) for name, step in steps.items()}
        for run in runs.values():
            turns = range(1, run.turn + 1)
            marks |= {f"turn {run.id}/{n}": f"{run.tag} {n <= run.results}" for n in turns}
            marks |= {} if run.step or run.opening else {f"name {run.id}": _digest(run.name)}
        with closing(connections.any_reader(engine.home.database)) as database:
            index.update(marks, lambda key: read(database, key))
        found: dict[str, Found] = {}
        by_name: set[str] = set()
        for key, body in index.find(words):
            kind, _, name = key.partition(" ")
            run = None if kind == "step" else runs[name.partition("/")[0]]
            work = steps.get(f"{run.plan}/{run.step}", run) if run else steps[name]
            own = key_of(work)
            # A name is most often the first words of a prompt, which says more.
            if wanted(work) and (own not in found or own in by_name):
                said = one_line(search_index.excerpt(body, words))
                found[own] = Found(work, run.id if run else steps[name].run, said)
                by_name = by_name | {own} if kind == "name" else by_name - {own}
            if len(found) >= most:
                break
        return [*found.values()]

    return await search_index.using(engine.home, find)


def _said(step: Step) -> str:
    handoff = step.handoff
    metadata = json.encode(handoff.metadata).decode() if handoff and handoff.metadata else None
    parts = [handoff and handoff.summary, metadata, step.spec.title, step.spec.text, step.name]
    return "\n".join(filter(None, parts))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _prompt(database: sqlite3.Connection, turn: str) -> str:
    query = "SELECT CAST(body AS BLOB) FROM turns WHERE key = ?"
    with suppress(DecodeError, UnicodeDecodeError, TypeError):
        return json.decode(database.execute(query, (turn,)).fetchone()[0], type=Turn).prompt
    return ""


async def by_file(
    engine: Engine, git: Git, paths: Sequence[str], wanted: Callable[[Run | Step], bool]
) -> list[Found]:
    """The latest first. `paths` are files or folders, from the root of a repository."""
    store, home = engine.store, engine.home
    steps = store.all_steps()
    lone = (run for run in store.runs.values() if not (run.step or run.successor))
    works = [
        *(run for run in lone if run.worktree or (run.writes and run.workspace.borrowed)),
        *(s for s in steps if s.spec.kind != "gate" and (s.commits or s.workspace)),
    ]
    works = sorted(filter(wanted, works), key=_began, reverse=True)
    keys = [_final_key(work) for work in works]
    known = await search_index.using(home, lambda it: it.files(filter(None, keys)))
    fresh: dict[str, list[str]] = {}
    room = asyncio.Semaphore(_AT_ONCE)

    async def files_of(work: Run | Step, key: str | None) -> list[str]:
        if key in known:
            return known[key]
        draft = await _draft(engine, git.at(work.repo), work)
        async with room:
            with suppress(HeelerError, OSError):  # Its repository or its commits may be gone.
                files = await _changed(engine, git.at(work.repo), work, draft)
                fresh.update({key: files} if key else {})
                return files
        return []

    changed = await asyncio.gather(*map(files_of, works, keys))
    await search_index.using(home, lambda index: index.note_files(fresh))
    return [
        Found(work, work.id if isinstance(work, Run) else work.run, one_line(listed(hits, 3)))
        for work, files in zip(works, changed, strict=True)
        if (hits := [f for f in files if any(map(PurePosixPath(f).is_relative_to, paths))])
    ]


def _began(work: Run | Step) -> float:
    time = work.created if isinstance(work, Run) else work.opened
    return time.timestamp() if time else 0


def _final_key(work: Run | Step) -> str | None:
    """Names its commits, if it can make no more."""
    if isinstance(work, Step):
        return _digest(" ".join(work.commits)) if flow.has_work(work) else None
    over = work.state.at_rest and work.tip and not Path(work.workspace.path).exists()
    return f"{work.workspace.start} {work.tip}" if over and not work.is_away else None


async def _draft(engine: Engine, git: Git, work: Run | Step) -> snapshots.Snapshot | None:
    """Of its worktree on a host, if that answers soon."""
    store, workspace = engine.store, work.workspace
    run = work if isinstance(work, Run) else store.runs.get(work.run or "")
    pinned = isinstance(work, Step) and flow.has_work(work)
    if pinned or not (run and run.is_away and workspace and workspace.branch and workspace.host):
        return None
    if store.silent_since(workspace.host):
        return None
    with suppress(HeelerError, OSError, TimeoutError):
        async with asyncio.timeout(_SECONDS_FOR_A_HOST):
            found = await remote.draft(engine, git, workspace)
        if found.commit and found.head:
            return snapshots.Snapshot(found.commit, found.head)
    return None


async def _changed(
    engine: Engine, git: Git, work: Run | Step, draft: snapshots.Snapshot | None
) -> list[str]:
    """Its own changes, committed or not, without those of its blockers or its base."""
    if isinstance(work, Step) and flow.has_work(work):
        return await diffs.files_changed(git, await history.existing(git, work.commits))
    if isinstance(work, Run) and not work.worktree:
        return await _committed_in_place(git, work)
    workspace, loose = work.workspace, []
    if not (workspace and workspace.branch and workspace.start):
        return []
    if isinstance(work, Step):
        had, bases, tip = work.foundation, engine.store.bases(work), None
    else:
        had, bases, tip = [workspace.start, *work.took], [*filter(None, [workspace.base])], work.tip
    if Path(workspace.path).is_dir():
        here = git.at(workspace.path)
        tip, loose = await repository.resolve(here), await status.edited(here)
        loose += await here.entries("ls-files", "-z", "--others", "--exclude-standard")
    elif draft:
        names = ("diff-tree", *diffs.PLAIN, "-r", "--name-only", "-z")
        tip, loose = draft.head, await git.entries(*names, draft.head, draft.commit)
    if not (tip := tip or await repository.resolve(git, f"refs/heads/{workspace.branch}")):
        return []
    took = await own_work.taken_in(git, workspace, had, tip, bases) if tip not in had else ()
    commits = await history.made_since(git, [*had, *took], tip)
    if isinstance(work, Run):
        commits += await history.existing(git, [c for each in work.landings for c in each.written])
    return sorted({*await diffs.files_changed(git, commits), *map(file_name, loose)})


async def _committed_in_place(git: Git, run: Run) -> list[str]:
    """In a folder of the user's, what is uncommitted or came after the run may be their own."""
    tip = run.tip if run.state.at_rest else await own_work.last_commit(git, run)
    if not (tip and (start := run.workspace.start)):
        return []
    return await diffs.files_changed(git, await history.made_since(git, [start, *run.took], tip))
