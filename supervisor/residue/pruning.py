"""Removes pieces of the history, with their files, and gives the space back.

Each batch is one transaction, and its files are removed next. A list of them is written first, so
that after a crash the next supervisor can remove those whose records have gone.
"""

import asyncio
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from ...recovery import artifacts, backups, compaction
from ...recovery.errors import HeelerError
from ...recovery.files import refuse_link, write_whole
from ...recovery.home import Home
from ..engine import Engine, search_index
from ..engine.store import Store
from ..model.plans import Plan
from ..model.runs import OPERATOR
from . import history
from .history import Piece

_RECORDS_AT_ONCE = 300

_one_at_a_time = asyncio.Lock()


class _Batch(msgspec.Struct, frozen=True):
    """What has files to remove."""

    runs: dict[str, str]
    """Each with its owner."""
    lifecycles: list[str]
    """The names of their folders."""


async def prune(engine: Engine, pieces: list[Piece], cutoff: datetime) -> list[Piece]:
    """Returns those that it removed. One that has changed meanwhile stays."""
    store, removed = engine.store, []
    await finish(engine)
    async with _one_at_a_time:
        for some in _batches(pieces):
            if some := [piece for piece in some if history.is_unchanged(store, piece)]:
                await _remove_files(engine, _remove_records(engine, some))
                removed += some
        with store.transaction():
            store.prune(parents=_unneeded_parents(store))
            store.journal.prune_loose(cutoff)
        # It has their texts too, and the next search makes it again from what is left.
        await asyncio.to_thread(search_index.forget, engine.home)
        await asyncio.to_thread(_remove_old_copies, engine.home, cutoff)
        # On a disk that is still full, the database's free pages wait to be used again.
        with suppress(HeelerError, OSError, sqlite3.Error):
            for _ in compaction.compact(store.database):
                await asyncio.sleep(0)
            await asyncio.to_thread(backups.take, engine.home)
    return removed


async def finish(engine: Engine) -> None:
    """What the last supervisor may have left half done."""
    async with _one_at_a_time:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            listed = _list_file(engine.home).read_bytes()
            await _remove_files(engine, msgspec.json.decode(listed, type=_Batch))


def _list_file(home: Home) -> Path:
    return home.state / "pruning.json"


def _batches(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Small enough that other calls are answered in between."""
    batch, size = [], 0
    for piece in pieces:
        batch.append(piece)
        if (size := size + len(piece.runs) + len(piece.steps) + 1) >= _RECORDS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


def _remove_records(engine: Engine, pieces: list[Piece]) -> _Batch:
    store, plans = engine.store, [plan for piece in pieces for plan in piece.plans]
    runs = {run.id: run.owner for piece in pieces for run in piece.runs}
    batch, names = _Batch(runs, _lifecycles(plans)), {plan.name for plan in plans}
    with suppress(OSError):  # A full disk must not keep it from freeing space.
        write_whole(_list_file(engine.home), msgspec.json.encode(batch))
    with store.transaction():
        store.journal.prune(runs, names)
        store.prune({*runs}, names)
    return batch


def _lifecycles(plans: Iterable[Plan]) -> list[str]:
    return [Path(plan.lifecycle.folder).name for plan in plans if plan.lifecycle]


def _unneeded_parents(store: Store) -> set[str]:
    """Those that have gone, and that no run, plan or claim names."""
    named = {step.holder.parent for step in store.all_steps() if step.holder}
    named |= {plan.coordinator for plan in store.plans.values()}
    named |= {name for run in store.runs.values() for name in (run.owner, run.conversation)}
    named |= {each.to for each in store.messages.values() if each.plan in store.plans}
    return store.parents.keys() - store.held_parents.keys() - {*filter(None, named)}


async def _remove_files(engine: Engine, batch: _Batch) -> None:
    store = engine.store
    # The crash may have come before the transaction.
    runs = {run: owner for run, owner in batch.runs.items() if run not in store.runs}
    gone = {*runs.values()} - store.held_parents.keys() - {OPERATOR}
    folders = [*{*batch.lifecycles} - {*_lifecycles(store.plans.values())}]
    await asyncio.to_thread(_remove, engine.home, runs, gone, folders)
    _list_file(engine.home).unlink(missing_ok=True)


def _remove(home: Home, runs: dict[str, str], owners: set[str], lifecycles: list[str]) -> None:
    """What cannot be removed stays, and `heeler recover` lists an artifact that does."""
    for run, owner in runs.items():
        with suppress(OSError):
            refuse_link((artifact := artifacts.path(home, owner, run)).parent)
            artifact.unlink()
        shutil.rmtree(home.run_folder(run), ignore_errors=True)
    for owner in owners:
        for folder in (home.artifacts, home.locators):
            with suppress(OSError):
                (folder / owner).rmdir()
    for name in filter(None, lifecycles):
        shutil.rmtree(home.lifecycles / name, ignore_errors=True)


def _remove_old_copies(home: Home, cutoff: datetime) -> None:
    """The copy from before a migration holds all the history of its day."""
    for copy in home.state.glob(f"{home.database.name}.v*.backup"):
        if copy.stat().st_mtime <= cutoff.timestamp():
            copy.unlink()
