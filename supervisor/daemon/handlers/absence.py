"""Notes when a cockpit was last open, and tells the next one what has happened since."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ....recovery.files import make_folder
from ...api import operations, views
from ...engine import Engine
from ...model.runs import OPERATOR, Outcome
from ...model.steps import StepStatus
from ...plans import budgets, gater, subplans, usage_limits
from ..calls import Call

_EVERYWHERE = ""
_EVER = datetime.fromtimestamp(0, UTC)


async def attend(call: Call, asked: operations.Attend) -> AsyncIterator[views.Absence]:
    engine, repo = call.engine, _EVERYWHERE if asked.everywhere else await call.repo()
    visits = (_file(engine, each) for each in (repo, _EVERYWHERE))
    since = max((each.stat().st_mtime for each in visits if each.exists()), default=None)
    _note_visit(engine, repo)
    try:
        yield _absence(engine, repo, datetime.fromtimestamp(since, UTC) if since else None)
        await asyncio.Future()
    finally:
        _note_visit(engine, repo)


def _file(engine: Engine, repo: str) -> Path:
    return engine.home.state / "visits" / hashlib.sha256(os.fsencode(repo)).hexdigest()[:16]


def _note_visit(engine: Engine, repo: str) -> None:
    with suppress(OSError):
        if engine.home.state.exists():
            make_folder((file := _file(engine, repo)).parent)
            file.touch(mode=0o600)


def _absence(engine: Engine, repo: str, since: datetime | None) -> views.Absence:
    store, start = engine.store, since or _EVER

    def is_here(its_repo: str | None, plan: str | None) -> bool:
        top = subplans.lineage(store, store.plans[plan])[-1] if plan else None
        return not its_repo or repo in (_EVERYWHERE, its_repo, top and top.repo)

    def ended(as_step: Callable[[StepStatus], bool], as_run: Outcome) -> list[str]:
        steps = [
            (step.closed, step.address)
            for name, graph in store.graphs.items()
            if is_here(store.plans[name].repo, name)
            for step in graph.steps.values()
            if as_step(step.status)
        ]
        runs = [
            (run.settled or run.ended, run.name)
            for run in store.runs.values()
            if run.owner == OPERATOR and run.outcome is as_run and not run.opening
            if is_here(run.repo, None)
        ]
        lately = [(at, name) for at, name in (*steps, *runs) if at and at > start]
        return [name for _, name in sorted(lately, reverse=True)]

    finished = ended(lambda it: it in (StepStatus.DONE, StepStatus.VERIFIED), Outcome.OK)
    failed = ended(lambda it: it is StepStatus.FAILED, Outcome.FAILED)
    alerts = [each for each in engine.alerts.current() if is_here(each.repo, each.plan)]
    # An announcement, such as of a hand-over, does not mean that its subject waits.
    waits = [
        (each.title, each.raised)
        for each in alerts
        if not (each.announced or each.kind == "unread" or each.title in failed)
    ]
    waits += [
        (step.address, run.settled or start)
        for step in gater.working(store)
        if (run := usage_limits.waiting_run(store, step)) and is_here(step.repo, step.plan)
    ]
    waits += [
        (step.address, start) for step in budgets.held(store) if is_here(step.repo, step.plan)
    ]
    spent = store.ledger.since(start, repo or None)
    news = finished or failed or spent.tokens or spent.usd or any(at > start for _, at in waits)
    return views.Absence(
        since=since,
        eventful=bool(news),
        finished=finished,
        failed=failed,
        waiting=[*dict.fromkeys(title for title, _ in waits)],
        spent=spent,
    )
