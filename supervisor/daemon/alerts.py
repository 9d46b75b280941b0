"""Keeps the alerts true to the records, stores them, and has each new one sent once."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import timedelta

from msgspec.structs import replace

from ...recovery.database import insisting
from ...recovery.errors import HeelerError
from ...recovery.journal import now
from ..alerts import causes
from ..alerts.notifier import Notifier
from ..engine import Engine
from ..engine.reconciler import Reconciler
from ..engine.store import Changes
from ..model.alerts import MOST_UNREAD, Alert, shown
from ..model.runs import OPERATOR, RunState
from ..model.steps import StepStatus
from ..runs import hosts, transitions
from ..spending import warnings
from . import standing_alerts
from .affected import affected

_SECONDS_TO_SETTLE = 0.5
"""What is over by then, such as a result that its caller was waiting for, is never sent."""
_OLD_NEWS = timedelta(hours=1)
_LOOSE_ONES_LAST = timedelta(days=7)

_Source = tuple[str, str]


class Alerts:
    """They are worked out in memory, so they show also while the database cannot be written."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._store = engine, engine.store
        self.notifier = Notifier(engine)
        self._standing: dict[_Source, list[Alert]] = {}
        self._unread = Changes()
        self._shown: list[Alert] | None = None
        self._host_timer: asyncio.TimerHandle | None = None
        self._looker, self._teller = Reconciler(self._look), Reconciler(self._tell)

    def begin(self) -> None:
        store = self._store
        self._unread = Changes(dict.fromkeys(self._noteworthy()), plans=dict.fromkeys(store.plans))
        self._look_at_hosts()
        self._catch_up()
        # An alert is the same one as before the restart, with its marks.
        self._revise(lambda alert: store.alerts.get(alert.id) or self._aged(alert))
        store.listeners.append(self._on_change)
        self._teller.wake("")

    def _noteworthy(self) -> list[str]:
        """Without the bulk of the closed runs, whose views would slow down the start."""
        store = self._store
        lone: dict[str, list[str]] = defaultdict(list)
        for run in (each for each in store.runs.values() if each.owner == OPERATOR):
            lone[run.repo].append(run.id)
        recent = (run for runs in lone.values() for run in runs[-MOST_UNREAD:])
        alerted = (each.run for each in store.alerts.values() if each.run)
        proposed = (run.id for run in store.runs.values() if run.pull_requests)
        return [*alerted, *recent, *store.open_runs, *proposed]

    def _aged(self, alert: Alert) -> Alert:
        """What ended long before an upgrade, or before the receivers were named, is no news."""
        if alert.kind != "unread":
            return alert
        if alert.run:
            ends = [self._store.runs[alert.run].ended]
        else:
            ends = [step.closed for step in self._store.graphs[alert.plan or ""].steps.values()]
        old = max(filter(None, ends), default=now()) < now() - _OLD_NEWS
        return replace(alert, told=True, seen=not alert.run) if old else alert

    def current(self) -> list[Alert]:
        """The same list for as long as nothing about it changes."""
        self._catch_up()
        if self._shown is None:
            self._shown = shown(self._all())
        return self._shown

    def dismiss(self, ids: Collection[str]) -> None:
        """Only news can be. Any other alert lasts as long as its cause."""
        store = self._store
        news = [each for each in self.current() if each.id in ids and each.news]
        with insisting(), store.transaction():
            for run in (store.runs[a.run] for a in news if a.kind == "unread" and a.run):
                transitions.mark_seen(store, run, run.turn)
            self._mark([replace(each, seen=True) for each in news])

    def note_printed(self, runs: Collection[str]) -> None:
        """The operator is being shown what these ask permission for."""

        def noted(alert: Alert) -> Alert | None:
            asks = alert.permission if alert.run in runs else None
            return asks and replace(alert, printed=asks.id)

        if runs:
            self._catch_up()
            self._revise(noted)
            self.save()

    def save(self) -> None:
        """For `heeler alerts --count` with no supervisor. No work depends on it."""
        with suppress(HeelerError):
            self._save()

    def _all(self) -> list[Alert]:
        announced = (each for each in self._store.alerts.values() if each.announced)
        return [
            *(each for its in self._standing.values() for each in its),
            *filter(self._has_subject, announced),
        ]

    def _has_subject(self, alert: Alert) -> bool:
        if alert.plan:
            return alert.plan in self._store.plans
        return (
            alert.run in self._store.runs if alert.run else now() - alert.raised < _LOOSE_ONES_LAST
        )

    def _on_change(self, changes: Changes) -> None:
        self._unread.absorb(changes)
        self._unread.parents |= changes.parents
        if self._engine.shutting_down:
            self.notifier.end()
        # At once, so that a cause that ends and comes again is known for a new one.
        self._looker.wake("")

    async def _look(self, _: str) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        store, changes = self._store, self._unread
        if not any(vars(changes).values()):
            return
        if changes.alerts:
            self._changed()
        self._unread, at = Changes(), now()
        runs, steps = affected(store, changes)
        # The alert of a pull request passes to the run that revives its worker.
        known = {each.id: each for run in runs for each in self._standing.get(("run", run.id), ())}
        for run in runs:
            found = standing_alerts.of_run(self._engine, run, at)
            self._take(("run", run.id), [_marked_as(each, known.get(each.id)) for each in found])
        if changes.parents:  # A step's question is for the operator once its coordinator has gone.
            working = (
                s for graph in store.graphs.values() for s in graph.having(StepStatus.WORKING)
            )
            for step in working:
                self._take(("step", step.address), standing_alerts.of_step(store, step, at))
        for name, only in steps.items():
            graph = store.graphs[name]
            for step in (
                graph.steps.values() if only is None else map(graph.steps.__getitem__, only)
            ):
                self._take(("step", step.address), standing_alerts.of_step(store, step, at))
            self._take(("plan", name), standing_alerts.of_plan(store, store.plans[name], at))
            self._take(("queue", name), standing_alerts.of_queue(store, name, at))
        if changes.hosts or any(host.silent_since for host in store.hosts.values()):
            self._look_at_hosts()
        if runs or steps or changes.plans or changes.pruned:
            self._drop_outdated()
        if changes.pruned or changes.plans.keys() - store.plans.keys():
            self._changed()

    def _look_at_hosts(self) -> None:
        """A new supervisor does not know how long one has been silent, but has its alert."""
        store, at, waits = self._store, now(), list[float]()
        patience = self._engine.settings.limits.silent_host_seconds
        busy = hosts.working(store)
        for name in {*busy, *(name for kind, name in self._standing if kind == "host")}:
            found = causes.of_silent_host(name, at) if busy[name] and not store.hears(name) else []
            if found and found[0].id not in store.alerts:
                since = store.silent_since(name) or at
                if (left := patience - (at - since).total_seconds()) > 0:
                    found, waits = [], [*waits, left]
            self._take(("host", name), found)
        if self._host_timer:
            self._host_timer.cancel()
        if waits:
            loop = asyncio.get_running_loop()
            self._host_timer = loop.call_later(min(waits), self._look_at_hosts)

    def _drop_outdated(self) -> None:
        """Those whose subject has gone or been replaced, and the oldest of many unread results."""
        store = self._store
        unread: dict[str, list[_Source]] = defaultdict(list)
        for source, (alert, *_) in list(self._standing.items()):
            run = store.runs.get(source[1]) if source[0] == "run" else None
            if not self._has_subject(alert) or (run and standing_alerts.is_superseded(store, run)):
                self._take(source, [])
            elif run and run.state is RunState.CLOSED and alert.kind == "unread":
                unread[run.repo].append(source)
        for source in (each for sources in unread.values() for each in sources[:-MOST_UNREAD]):
            self._take(source, [])

    def _take(self, source: _Source, found: list[Alert]) -> None:
        earlier = self._standing.get(source, [])
        known = {each.id: each for each in earlier}
        if (found := [_marked_as(each, known.get(each.id)) for each in found]) != earlier:
            if found:
                self._standing[source] = found
            else:
                del self._standing[source]
            self._changed()

    def _changed(self) -> None:
        self._shown = None
        self._teller.wake("")

    def _mark(self, marked: Iterable[Alert]) -> None:
        by_id = {each.id: each for each in marked}
        with self._store.transaction():
            for alert in by_id.values():
                self._store.put_alert(alert)
        self._revise(lambda alert: by_id.get(alert.id))

    def _revise(self, marks_of: Callable[[Alert], Alert | None]) -> None:
        for its in self._standing.values():
            its[:] = [_marked_as(each, marks_of(each)) for each in its]
        self._shown = None

    def _save(self) -> None:
        self._catch_up()
        store, wanted = self._store, {each.id: each for each in self._all()}
        with store.transaction():
            for gone in store.alerts.keys() - wanted.keys():
                store.remove_alert(gone)
            for alert in wanted.values():
                if store.alerts.get(alert.id) != alert:
                    store.put_alert(alert)

    async def _tell(self, _: str) -> None:
        await asyncio.sleep(_SECONDS_TO_SETTLE)
        while self._store.database.trouble:  # Nothing is sent unless it has been marked.
            await asyncio.sleep(_SECONDS_TO_SETTLE)
        if self._engine.shutting_down:
            return
        ripe = now() - timedelta(seconds=_SECONDS_TO_SETTLE / 2)
        visible = self.current()
        untold = [each for each in self._all() if not (each.told or each.lapsed)]
        due = {each.id: each for each in untold if not ripe < each.raised <= now()}
        if len(due) < len(untold):
            self._teller.wake("")
        told, news = {each.cause for each in self._all() if each.told}, dict[str, Alert]()
        for alert in (each for each in visible if each.id in due and each.cause not in told):
            news.setdefault(alert.cause, alert)
        with self._store.transaction():
            self._save()
            for alert in due.values():
                self._store.put_alert(replace(alert, told=True))
            for alert in news.values():
                warnings.note_told(self._store, alert)
        self._revise(lambda alert: self._store.alerts.get(alert.id))
        if news:
            notify = self.notifier.settings()
            self.notifier.send(notify, [a for a in news.values() if a.kind not in notify.quiet])


def _marked_as(alert: Alert, earlier: Alert | None) -> Alert:
    if not earlier:
        return alert
    marks = {"seen": earlier.seen, "told": earlier.told, "printed": earlier.printed}
    return replace(alert, raised=earlier.raised, **marks)
