"""Looks after the database and its disk: backups, warnings, and calls that cannot write."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from ...recovery import backups, faults, notices, reserve, space
from ...recovery.database import Database, insisting
from ...recovery.home import Home
from ..api import guests, operations, tools
from ..api.declaration import Operation
from ..engine import Engine
from ..engine.store import Store
from ..residue import repair, restoring

# These work whether or not the database can be written. The first are saved with the reserve.
_STOPS_OR_FREES = (
    *(operations.Stop, operations.Shutdown, operations.StepCancel, operations.Recover),
    *(operations.StopAll, operations.StepStop, operations.DiscardWork, guests.Stop),
    *(operations.PlanPause, operations.PlanAbandon, operations.PlanRemove),
    *(operations.WorkflowAbandon, operations.Gc, operations.TrashRestore),
    *(tools.SubagentStop, tools.SubagentRecover, tools.AbandonWorkflow),
)
_READS_AND_NOTES_IT = (
    *(operations.Result, operations.Seen, operations.Wait, operations.MessageInbox),
    *(operations.StepShow, operations.Changes, tools.Connect, tools.Catalog),
    *(tools.SubagentStatus, tools.SubagentWait, operations.Alerts, operations.Dismiss),
)
_OVERVIEWS = (operations.Status, operations.PlanStatus, operations.PlanList)
# Their warnings are about what was asked for, and are taken for its failure.
_NOT_WARNED = (operations.Revive, operations.Changes)

_LOCK_PATIENCE = 3.0
_SECONDS_BETWEEN_BACKUPS, _LONGEST_BETWEEN_BACKUPS = 2, 600
_BACKUP_BYTES_A_SECOND = 2**18
_MOST_NOTICES = 5

log = logging.getLogger(__name__)


def open_store(home: Home) -> Store:
    backups.prepare(home)
    return Store(Database(home.database))


def save(engine: Engine, pieces: int = 4) -> bool:
    """Save what is only in memory, giving up that many pieces of the reserve if need be.

    Returns whether nothing that matters is left.
    """
    database = engine.store.database
    while database.unsaved and not database.try_again():
        full = database.trouble and database.trouble.cause == "full"
        if not (full and pieces and reserve.release(engine.home)):
            break
        pieces -= 1
    return not database.at_risk


class Storage:
    def __init__(self, engine: Engine) -> None:
        """It mends the records, so it comes before anything acts on them."""
        self._engine, self._database = engine, engine.store.database
        self._backed_up, self._backup_is_due = -1, 0.0
        self._failures, self._low = 0, bool(space.shortage(engine.home.state))
        self._backing_up: asyncio.Task[None] | None = None
        store = engine.store
        self._replaced, restored = restoring.notice(store), restoring.pending(store)
        with insisting(), store.transaction():
            self._unkept = repair.repair(engine)
            if restored:
                restoring.settle(engine)
        reserve.keep(engine.home)
        engine.warnings = self._warnings()

    def _warnings(self, *, lasting: bool = True) -> tuple[str, ...]:
        home, found = self._engine.home, []
        if lasting:
            own = [each for each in (self._replaced, *self._unkept) if each]
            known = {each.file: each for each in notices.read(home)}
            known |= {each.file: each for each in own if each.file in known or each in self._unkept}
            found = [each.in_full for each in list(known.values())[:_MOST_NOTICES]]
            if (more := len(known) - _MOST_NOTICES) > 0:
                found.append(f"And {more} more were set aside, which `heeler recover` lists.")
        if trouble := self._database.trouble:
            unsaved = " Until then, the latest changes are only in the supervisor's memory."
            found.append(trouble.in_full + unsaved * self._database.at_risk)
        if low := space.shortage(home.state, home.workspaces):
            found.append(low.in_full)
        return tuple(found)

    async def perform(self, operation: Operation[Any], act: Callable[[], Any]) -> Any:
        """A call's answer, with the warnings that are due."""
        frees = isinstance(operation, _STOPS_OR_FREES)
        if isinstance(operation, operations.Gc):
            reserve.draw(self._engine.home, 8)  # git must make files in order to delete a branch.
        if frees or isinstance(operation, _READS_AND_NOTES_IT):
            with insisting():
                answer = await act()
            save(self._engine, 4 if frees else 0)
        else:
            answer = await self._despite_a_brief_lock(operation, act)
        if hasattr(answer, "warnings") and not isinstance(operation, _NOT_WARNED):
            ours = self._warnings(lasting=isinstance(operation, _OVERVIEWS))
            return replace(answer, warnings=(*answer.warnings, *ours))
        return answer

    async def _despite_a_brief_lock(
        self, operation: Operation[Any], act: Callable[[], Awaitable[Any]]
    ) -> Any:
        """A repeatable call may be a read, which must not wait. The others get only one try."""
        if operation.repeatable or isinstance(operation, operations.Names):
            try:
                return await act()
            except faults.Unwritable:
                if not (operation.repeatable and await self._writable()):
                    raise
        else:
            await self._writable()
        return await act()

    async def _writable(self) -> bool:
        deadline = time.monotonic() + _LOCK_PATIENCE
        while not self._database.try_again():
            trouble = self._database.trouble
            if not (trouble and trouble.cause == "locked" and time.monotonic() < deadline):
                return False
            await asyncio.sleep(0.05)
        return True

    async def watch(self) -> None:
        """Until cancelled."""
        while True:
            try:
                self._look()
            except Exception:
                log.exception("could not look after the database")
            await asyncio.sleep(1)

    def _look(self) -> None:
        engine, database = self._engine, self._database
        low = bool(space.shortage(engine.home.state, engine.home.workspaces))
        eased, self._low = self._low and not low, low
        if eased:
            reserve.keep(engine.home)
        if not database.trouble or database.try_again():
            if eased or self._failures != database.failures:
                self._failures = database.failures
                self._take_up()
            self._back_up_if_due()
        damaged = database.trouble and database.trouble.cause == "damaged"
        if damaged or (engine.has_shut_down and not database.at_risk):
            engine.finished.set()
        if (warnings := self._warnings()) != engine.warnings or engine.awaits_room:
            engine.warnings = warnings
            engine.store.touch()

    def _take_up(self) -> None:
        """What could not be written may now be, so it does not wait for its timer."""
        store = self._engine.store
        for reconciler in self._engine.reconcilers:
            reconciler.retry_now()
        undelivered = (each.run for due in store.awaiting.values() for each in due.values())
        store.touch(*store.open_runs, *filter(None, undelivered))

    def _back_up_if_due(self) -> None:
        busy = self._backing_up and not self._backing_up.done()
        changed = self._backed_up != self._database.connection.total_changes
        if changed and not busy and time.monotonic() >= self._backup_is_due:
            self._backing_up = asyncio.create_task(self._back_up())

    async def _back_up(self) -> None:
        home, changes = self._engine.home, self._database.connection.total_changes
        pause = _SECONDS_BETWEEN_BACKUPS
        try:
            # A large one is copied less often, so that this never wears on the disk.
            pause = max(pause, home.database.stat().st_size / _BACKUP_BYTES_A_SECOND)
            if await asyncio.to_thread(backups.take, home):
                self._backed_up = changes
        except (faults.Damaged, sqlite3.Error, OSError) as error:
            log.warning("no backup was taken: %s", error)
            if isinstance(error, faults.Damaged) or faults.is_damage(error):
                self._engine.finished.set()  # The next supervisor restores the last one.
        self._backup_is_due = time.monotonic() + min(pause, _LONGEST_BETWEEN_BACKUPS)

    async def close(self) -> None:
        save(self._engine, reserve.PIECES)
        if self._backed_up != self._database.connection.total_changes:
            with suppress(TimeoutError):
                async with asyncio.timeout(5):
                    await self._back_up()
        self._engine.store.close()
