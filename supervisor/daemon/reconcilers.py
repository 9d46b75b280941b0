"""Wires events to reconcilers. Start-up is the same as any other moment: everything is woken."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...recovery import spool, watching
from ...recovery.errors import HeelerError
from .. import environments
from ..delegation import courier, following, parents, subagents
from ..engine import Engine
from ..engine.reconciler import Reconciler
from ..engine.store import Changes
from ..landing import together
from ..lifecycle.rules import LifecycleRules
from ..model.runs import Run
from ..plans import gater, lookahead, refresh, reviews, usage_limits
from ..plans import reconcile as step_reconcile
from ..pull_requests.reconcile import PullRequests
from ..rehearsal.reconcile import Rehearsals
from ..repositories import Repositories
from ..residue import discards, survey
from ..runs import contacts, openings, reconcile, signals
from ..runs.usage_limits import LimitClock
from ..spending.reconcile import Budgets
from ..version import VERSION
from ..workflows.rules import WorkflowRules
from ..workspaces import prepared, trials
from . import kept_environments, polling
from .alerts import Alerts
from .bell import Bell
from .earlier_git import await_earlier_git
from .guests import runs as guest_runs

_SWEEP_SECONDS = 1.0
_TRASH_SECONDS = 3600

_Rouse = Callable[[Reconciler, str], None]

log = logging.getLogger(__name__)


class Reconcilers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._repositories = Repositories(engine)
        self._bell = Bell(spool.bell(engine.home), self.read_spool)
        runs, owners = engine.store.runs, engine.store.parents
        self._runs = Reconciler(
            self._reconcile_run, partial(reconcile.show_fault, engine), among=runs
        )
        self._steps = Reconciler(
            self._reconcile_step,
            partial(step_reconcile.show_fault, engine.store),
        )
        self._gater = Reconciler(self._gate)
        self._limits = LimitClock(engine.store)
        self._parents = Reconciler(partial(parents.reconcile, engine), among=owners)
        self._run_observers = Reconciler(partial(signals.read_traces, engine), among=runs)
        self._parent_observers = Reconciler(partial(parents.read_traces, engine), among=owners)
        self._followers = Reconciler(partial(following.follow, engine), among=runs)
        self._couriers = Reconciler(partial(courier.reconcile, engine))
        self._polls = Reconciler(polling.Polls(engine).follow, among=runs)
        self._together = Reconciler(self._test_together)
        self._pull_requests = PullRequests(engine)
        self._budgets = Budgets(engine)
        self._sandboxes = Reconciler(engine.sandboxes.refresh)
        self._sandbox_remains = Reconciler(lambda _: engine.sandboxes.clear())
        self._trials = Reconciler(lambda _: trials.clear(engine))
        engine.reconcilers += [self._together]
        engine.reconcilers += [self._runs, self._steps, self._gater]
        engine.alerts = self.alerts = Alerts(engine)
        self._rehearsals = Rehearsals(engine)
        engine.rehearse = self._rehearsals.catch_up
        engine.rules["workflow"] = WorkflowRules(engine)
        engine.rules["lifecycle"] = LifecycleRules(engine)

    def begin(self) -> None:
        engine, store = self._engine, self._engine.store
        # On a full disk it must still start, to show what there is and to empty the trash.
        with suppress(HeelerError, OSError):
            store.note("supervisor.started", pid=os.getpid(), version=VERSION)
        with suppress(HeelerError):
            engine.reload_settings()
        self._pull_requests.begin()
        self._budgets.begin()
        store.listeners.append(self._on_change)
        self._repositories.remember(
            each.repo for each in (*store.plans.values(), *store.runs.values())
        )
        store.consequences.append(partial(subagents.post, store))
        store.step_consequences.append(lambda was, step: engine.rules_of(step).moved(was, step))
        with suppress(HeelerError, OSError):
            refresh.rearm_gates(store)
        due = (
            step
            for step in store.all_steps()
            if step.phase or step_reconcile.leaves_a_workspace(store, step)
        )
        steps = dict.fromkeys(step.address for step in due)
        self._on_change(Changes(dict.fromkeys(store.open_runs), steps))
        self._wake_together(store.plans)
        self._trials.wake("")
        engine.track(prepared.clear(engine))
        self._bell.keep_up()
        self.read_spool()
        self.alerts.begin()
        for receiver in store.awaiting:
            self._wake(receiver)
        self._forget_environments()

    async def run(self) -> None:
        """Until the engine is finished."""
        chores = [self._keep_tmux(), await_earlier_git(self._engine), self._sweep()]
        chores.append(survey.at_start_up(self._engine))
        tasks = [asyncio.create_task(chore) for chore in chores]
        await self._watch()
        await self._engine.finished.wait()
        self._bell.close()
        for task in tasks:
            task.cancel()
        self.alerts.save()

    def read_spool(self, rouse: _Rouse = Reconciler.wake) -> None:
        home, without_run = self._engine.home, []
        for file in spool.pending(home):
            if (sender := spool.sender(home, file)) == spool.NO_RUN:
                without_run.append(file)
            self._wake(sender, rouse)
        # At once, since the call that comes next may be of the agent that they tell of.
        with suppress(HeelerError, OSError):  # What cannot be saved stays for the sweep.
            for file in without_run:
                self._wake(parents.hear(self._engine, file) or "")

    async def follow_repositories(self, caller: Path) -> None:
        await self._repositories.follow_all(caller)

    async def _reconcile_run(self, run_id: str) -> None:
        await self._repositories.follow([self._engine.store.runs[run_id].repo])
        await reconcile.reconcile(self._engine, run_id)
        guest_runs.keep_within_budget(self._engine.store, self._engine.store.runs[run_id])

    async def _reconcile_step(self, address: str) -> None:
        if step := self._engine.store.find_step(address):
            await self._repositories.follow([step.repo])
            leaving = step_reconcile.leaves_a_workspace(self._engine.store, step)
            await step_reconcile.reconcile(self._engine, address)
            if leaving:
                self._forget_environments()

    def _wake(self, key: str, rouse: _Rouse = Reconciler.wake) -> None:
        """Whatever has this id: a run or a parent, and the courier for either."""
        store = self._engine.store
        if key in store.runs:
            rouse(self._runs, key)
        if key in store.parents:
            rouse(self._parents, key)
        if key in store.awaiting:
            rouse(self._couriers, key)

    def _on_change(self, changes: Changes) -> None:
        store = self._engine.store
        for run in (store.runs[run_id] for run_id in changes.runs):
            for key in (run.id, run.owner, run.conversation):
                self._wake(key)
            self._follow(run)
            if changes.hosts and polling.is_due(run):
                self._polls.wake(run.id)
            if run.state.at_rest and not run.halt:  # Or it is revived once there is room.
                environments.forget(self._engine.home, run.id)
            if step := store.step_served_by(run):
                self._steps.wake(step.address)
                if run.state.at_rest and store.graphs[step.plan].finished:
                    self._forget_environments()
        for parent in changes.parents:
            self._wake(parent)
        if changes.plans.keys() - store.plans.keys():
            self._forget_environments()
        steps = [step for address in changes.steps if (step := store.find_step(address))]
        repos = [store.plans[name].repo for name in changes.plans if name in store.plans]
        repos += [each.repo for each in (*steps, *(store.runs[run] for run in changes.runs))]
        self._repositories.remember(repos)
        for step in steps:
            if step.run:
                self._runs.wake(step.run)
            if step.workspace or step.phase or step.review.run:
                self._steps.wake(step.address)
        self._gater.wake("")
        self._wake_together({*changes.plans, *(step.plan for step in steps)})
        if any(store.graphs[plan].finished for plan in {step.plan for step in steps}):
            self._forget_environments()

    def _follow(self, run: Run) -> None:
        if polling.is_due(run) and not self._polls.has_in_hand(run.id):
            self._polls.remind(run.id)
        if not self._followers.has_in_hand(run.id) and following.followed_agent(self._engine, run):
            self._followers.remind(run.id)

    def _wake_together(self, names: Iterable[str]) -> None:
        plans = self._engine.store.plans
        for name in (name for name in names if name in plans and plans[name].verify):
            self._together.wake(name)

    async def _test_together(self, name: str) -> None:
        store = self._engine.store
        was_due = name in store.plans and together.is_due(store, store.plans[name])
        await together.reconcile(self._engine, name)
        if was_due:
            self._forget_environments()

    async def _gate(self, _: str) -> None:
        gater.open_gates(self._engine)
        lookahead.look_ahead(self._engine)

    def _forget_environments(self) -> None:
        kept_environments.forget_unneeded(self._engine, self._pull_requests.environments)

    async def _keep_tmux(self) -> None:
        home, tmux = self._engine.home, self._engine.tmux
        with suppress(HeelerError, OSError):  # The first run will say what is wrong with it.
            await tmux.ensure_server()
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            with suppress(HeelerError, OSError):
                deleted = tmux.pid and home.sockets.exists() and not home.tmux_socket.exists()
                # Asking brings a deleted socket back, for the cockpit's sake too.
                if tmux.silent or deleted:
                    await tmux.server_pid()
                    self._runs.retry_now()
                    self._couriers.retry_now()

    async def _watch(self) -> None:
        engine = self._engine
        try:
            while not engine.finished.is_set():
                async for runs in watching.changed_runs(engine.home, engine.finished):
                    for run in runs:
                        self._wake(run)
                    engine.store.touch()
                # A folder was deleted. By then this supervisor has ended, if all of them were.
                with suppress(TimeoutError):
                    async with asyncio.timeout(2 * _SWEEP_SECONDS):
                        await engine.finished.wait()
                for run in () if engine.finished.is_set() else engine.store.open_runs:
                    self._wake(run)
        except (OSError, RuntimeError) as error:
            log.warning("cannot watch files, so only the sweep notices changes: %s", error)

    async def _sweep(self) -> None:
        """The safety net, for what sends no event."""
        engine = self._engine
        trash_is_due, emptying = 0.0, None
        while True:
            try:
                self._look_around()
                await self._repositories.follow(
                    {run.repo for run in engine.store.open_runs.values()}
                )
            except Exception:
                log.exception("the sweep failed")
            if time.monotonic() >= trash_is_due:
                trash_is_due = time.monotonic() + _TRASH_SECONDS
                if not emptying or emptying.done():
                    emptying = asyncio.create_task(discards.empty_trash(engine))
                with suppress(OSError):
                    contacts.live_contacts(engine.home)  # It removes the others.
                self._sandbox_remains.wake("")
            await asyncio.sleep(_SWEEP_SECONDS)

    def _look_around(self) -> None:
        store = self._engine.store
        self._bell.keep_up()
        self.read_spool(Reconciler.remind)
        self._rehearsals.look_around()
        self._budgets.look_around()
        self._engine.hosts.look_around()
        for parent in store.held_parents:
            self._wake(parent, Reconciler.remind)
            self._parent_observers.remind(parent)
        for run in store.open_runs.values():
            if run.id in store.awaiting or signals.needs_a_look(run) or openings.deserted(run):
                self._wake(run.id, Reconciler.remind)
            if run.sandbox and run.writes and run.state.live and run.pane and not run.remote:
                self._sandboxes.remind(run.workspace.path)
            if run.guest and run.usage and run.guest.ceiling:  # Its home may have gone since.
                self._runs.remind(run.id)
            if signals.observed_agent(self._engine, run):
                self._run_observers.remind(run.id)
            self._follow(run)
        self._limits.look()
        for step in gater.working(store):
            if (
                step_reconcile.needs_a_look(store, step)
                or reviews.needs_a_look(self._engine, step)
                or usage_limits.needs_a_look(self._engine, step)
            ):
                self._steps.remind(step.address)
