"""Compares what is at work with its budgets, whenever something is spent or a limit changes."""

import time
from contextlib import suppress
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from .. import config
from ..engine import Engine, budgets
from ..engine.ledger import midnight
from ..engine.reconciler import Reconciler
from ..engine.store import Changes
from ..plans import budgets as step_budgets
from ..plans import gater, reviews
from ..runs import counting
from . import halts, warnings

_SECONDS_TO_SAVE = 0.5


class Budgets:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._all = Reconciler(self._compare)
        self._halted = Reconciler(partial(halts.reconcile, engine), among=engine.store.runs)
        self._counts = Reconciler(partial(counting.count, engine), among=engine.store.runs)
        self._day: tuple[datetime, float | None] | None = None
        """The day and its limit, as they were when steps were last let go."""
        self._read = 0.0

    def begin(self) -> None:
        self._engine.store.listeners.append(self._on_change)
        self._all.wake("")

    def look_around(self) -> None:
        """Midnight and an edit of the configuration send no event."""
        with suppress(HeelerError, OSError):
            self._read_limits()
        if self._today() != self._day:
            self._all.remind("")
        for run in self._engine.store.open_runs.values():
            if run.halt:
                self._halted.remind(run.id)
            if counting.is_due(self._engine, run):
                self._counts.remind(run.id)

    def _today(self) -> tuple[datetime, float | None]:
        return midnight(), self._engine.settings.limits.usd_per_day

    def _read_limits(self) -> None:
        engine, file = self._engine, self._engine.home.config_file
        written = file.stat().st_mtime
        # A file that is being saved may be empty for a moment, which would lift the limit.
        if written != self._read and abs(time.time() - written) > _SECONDS_TO_SAVE:
            self._read = written
            saved = config.load(file)
            limits = replace(engine.settings.limits, usd_per_day=saved.limits.usd_per_day)
            engine.settings = replace(engine.settings, limits=limits, prices=saved.prices)

    def _on_change(self, changes: Changes) -> None:
        store = self._engine.store
        for run in (store.runs[each] for each in changes.runs if each in store.runs):
            if run.halt:
                self._halted.wake(run.id)
            if run.usage or (run.state.live and budgets.holding_run(store, run)):
                self._all.wake("")

    async def _compare(self, _: str) -> None:
        if (today := self._today()) != self._day:
            step_budgets.lift(self._engine.store)
            warnings.revise(self._engine.store)
            self._day = today
        enforce(self._engine)


def enforce(engine: Engine) -> None:
    """Steps come first, so that none takes the end of its run for a failure."""
    store = engine.store
    if engine.shutting_down:
        return
    with store.transaction():
        for address in [step.address for step in gater.working(store)]:
            step = store.step(address)
            step_budgets.blocks(store, step, in_review=reviews.is_due(step))
        for run in list(store.open_runs):
            halts.halt(engine, store.runs[run])
        warnings.announce_due(store)
