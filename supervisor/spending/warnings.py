"""Announces a budget that is nearly spent, and one that is spent without having stopped anything.

Work that a budget holds back has an alert of its own, for as long as that lasts.
"""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from ..engine import budgets
from ..engine.announcements import announce, withdraw
from ..engine.budgets import Standing
from ..engine.ledger import midnight
from ..engine.store import Store
from ..model.alerts import Alert
from ..model.spending import Payer
from ..model.steps import StepStatus
from ..plans import budgets as step_budgets

_NEARLY = 0.8 - 1e-9
_PREFIX = "budget: "


def cause_of(standing: Standing, *, spent: bool) -> str:
    payer, budget = standing.payer, standing.budget
    when = midnight().date() if payer.kind == "day" else payer.created
    return f"{_PREFIX}{payer.kind} {payer.name} {when} {budget.usd} {budget.tokens} {spent}"


def announce_due(store: Store) -> None:
    active = (run for run in store.open_runs.values() if run.usage and not run.state.at_rest)
    payers = dict.fromkeys(chain.from_iterable(map(store.ledger.payers_of_run, active)))
    for each in budgets.standings(store, payers) if payers else ():
        cause = cause_of(each, spent=each.used >= 1)
        if (
            each.used >= 1
            and (early := store.alerts.get(cause_of(each, spent=False)))
            and early.told
        ):
            withdraw(store, early.id)
        if each.used < _NEARLY or cause in store.alerts:
            continue
        if each.used < 1 or not any(each.payer in its for its in _of_stopped(store)):
            about = budgets.record_of(store, each.payer)
            announce(store, cause, "budget", about, each.reason, each.next)


def note_told(store: Store, alert: Alert) -> None:
    """It stands for its budget's announcement, so that work which is held later sends no other."""
    if alert.budget and alert.budget not in store.alerts:
        store.put_alert(replace(alert, id=alert.budget, announced=True, seen=True, told=True))


def _of_stopped(store: Store) -> Iterator[tuple[Payer, ...]]:
    for run in store.open_runs.values():
        if run.halt and not run.plan:
            yield *store.ledger.payers_of_run(run), budgets.DAY
    for step in step_budgets.held(store):
        if step.status is StepStatus.BLOCKED:
            yield *store.ledger.payers_of_step(step), budgets.DAY


def revise(store: Store) -> None:
    """After a budget has changed, or the day. What is still stopped says by which, as it is now."""
    with store.transaction():
        _withdraw_outdated(store)
        for step in list(step_budgets.held(store)):
            spent = budgets.holding_step(store, step)
            if spent and (reason := step_budgets.reason_for(step.status, spent)) != step.reason:
                store.put_step(replace(step, reason=reason), "step.waits", reason=reason)
        for run in list(store.open_runs.values()):
            spent = run.halt and budgets.holding_run(store, run)
            if spent and run.halt and spent.reason != run.halt.reason:
                store.put_run(replace(run, halt=replace(run.halt, reason=spent.reason)), None)


def _withdraw_outdated(store: Store) -> None:
    if not (announced := {cause for cause in store.alerts if cause.startswith(_PREFIX)}):
        return
    payers = {payer for account in store.ledger.accounts.values() for payer in account.payers}
    for each in budgets.standings(store, payers):
        announced -= {cause_of(each, spent=False), cause_of(each, spent=True)}
    for cause in announced:
        withdraw(store, cause)
