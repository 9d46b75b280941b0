"""Changes a remote run as its host's report says, in the ways that a local run's signals would."""

import time
from contextlib import suppress
from typing import BinaryIO

from msgspec.structs import replace

from ...recovery.files import write_whole
from ...recovery.journal import now
from ..api.guests import Report, Result, Window
from ..delegation import remote as deliveries
from ..engine import Engine, budgets
from ..engine.store import Store
from ..model import signals as model
from ..model.allowances import Allowance
from ..model.runs import Cause, Outcome, Pane, Process, Retained, Run, RunState
from ..model.spending import Halt
from ..runs import archive, cleanup, remote, signals, transitions, usage_limits
from ..text import only_styles
from ..workspaces.remote import said

_NO_PROCESS = Process(-1, -1)
_SECONDS_OF_DRIFT = 5
_LONGEST_PROMPT = _LONGEST_SCREEN = 2**20


def apply(engine: Engine, run: Run, report: Report, long_text: BinaryIO | None) -> None:
    store = engine.store
    if run.ended:
        store.followed.add(run.id)
        return
    if report.ended and report.screen is not None:
        with suppress(OSError):
            screen = only_styles(report.screen[-_LONGEST_SCREEN:]).encode()
            write_whole(archive.last_screen_file(engine.home, run), screen, durable=False)
    with store.transaction():
        run = _with_facts(store, run, report)
        for receipt in report.receipts:
            deliveries.acknowledge(store, run, receipt)
        if report.result:
            run = _close_turn(store, run, report, report.result, long_text)
        if report.more:
            return
        if report.prompt is not None and not run.turn_open:
            run = transitions.open_turn(store, run, report.prompt[:_LONGEST_PROMPT])
        if report.ended:
            _end(engine, run, report)
        elif report.survivors and run.state is RunState.STOPPING:
            reason = said(report.survivors) or ""
            cleanup.retain(engine, run, Retained(kind="processes", path=None, reason=reason))
        elif run.state.live and report.state.live and report.state is not RunState.STARTING:
            request = report.permission if report.permission and report.permission.fits else None
            changes = {"reason": said(report.reason), "permission": request}
            run = transitions.move(store, run, report.state, **changes)
            if report.dialogs > run.dialogs:
                store.put_run(replace(run, dialogs=report.dialogs), None)
        store.followed.add(run.id)


def _with_facts(store: Store, was: Run, report: Report) -> Run:
    assert was.remote
    facts = {"folder": report.folder, "port": report.port, "remembers": report.remembers}
    run = replace(was, remote=replace(was.remote, **facts), takes_messages=report.takes_messages)
    run = replace(run, usage=report.usage_after(run.usage))
    if (allowances := tuple(map(_allowance, report.allowances))) not in ((), run.allowances):
        run = replace(run, allowances=allowances, allowances_told=now())
    if report.window:
        run = replace(run, pane=_pane(run.pane, report.window))
    if run == was:
        return run
    return store.put_run(run, "run.launched" if run.pane and not was.pane else None)


def _allowance(told: Allowance) -> Allowance:
    return replace(told, window=said(told.window[:8]) or "")


def _pane(had: Pane | None, window: Window) -> Pane:
    """Its age is the host's word, since this machine may have slept or been restarted."""
    opened = time.monotonic() - window.age
    if had and had.id == window.pane and abs(had.opened - opened) < _SECONDS_OF_DRIFT:
        return had
    return Pane(id=window.pane, window=window.window, process=_NO_PROCESS, opened=opened)


def _close_turn(
    store: Store, run: Run, report: Report, result: Result, long_text: BinaryIO | None
) -> Run:
    assert run.remote
    run = remote.note(store, run.id, None, results=run.remote.results + 1)
    if not run.turn_open:
        run = transitions.open_turn(store, run, result.prompt[:_LONGEST_PROMPT])
    at_its_end = report.ended and not report.more
    if result.limited or (run.state.live and not at_its_end):
        limit = {"limited": result.limited, "resets": result.resets}
        signal = model.Result(text=result.text, outcome=result.outcome, **limit)
        signals.apply(store, run, signal, now(), long_text)
        return store.runs[run.id]
    run = transitions.close_turn(store, run, long_text or result.text, result.outcome)
    if result.outcome is Outcome.OK:
        usage_limits.after_success(store, run)
    return store.runs[run.id]


def _end(engine: Engine, run: Run, report: Report) -> None:
    store, host, reason = engine.store, run.workspace.host, said(report.reason)
    if report.exit_code is not None:
        run = replace(run, exit_code=report.exit_code, reason=reason)
        run = store.put_run(run, "run.exited", code=report.exit_code)
    if not run.state.live:
        pass
    elif report.cause is Cause.EXITED:
        failed = report.exit_code is None
        run = replace(run, reason=f"{reason} (on {host})" if failed and reason else reason)
        run = transitions.stop(store, run, Cause.EXITED)
    elif report.cause is Cause.SHUTDOWN:
        run = signals.lose(store, run, f"Heeler was shut down on {host}")
    elif report.state is RunState.LOST or not report.cause:
        run = signals.lose(store, run, reason or signals.PANE_GONE)
    else:
        spent = report.cause is Cause.FINISHED and budgets.holding_run(store, run)
        halt = Halt(reason=spent.reason, time=now()) if spent else run.halt
        run = transitions.stop(store, replace(run, reason=reason, halt=halt), Cause.FINISHED)
    if run.turn_open and run.state is not RunState.LOST:
        run = transitions.close_turn(store, run, "", Outcome.ABORTED)
    run = store.put_run(replace(run, pane=None, ended=now()), "run.ended")
    with suppress(OSError):  # It is tried again, and said, before the run is cleaned up.
        archive.write_artifact(engine, run)


def forgotten(store: Store, run: Run) -> None:
    """Its host has lost its state, as a container that was made anew has."""
    with store.transaction():
        run = remote.note(store, run.id, None, collected=True, remembers=False)
        if run.state.live:
            run = signals.lose(store, run, f"its host, {run.workspace.host}, no longer knows of it")
        if not run.ended:
            store.put_run(replace(run, pane=None, ended=now()), "run.ended")
