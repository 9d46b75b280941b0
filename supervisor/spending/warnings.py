"""Announces a budget that is nearly spent, and one that is spent without having stopped anything.

A step or a run that a budget has stopped has an alert of its own, for as long as that lasts.
"""

from collections.abc import Iterator
from itertools import chain

from ..engine import budgets
from ..engine.announcements import announce, withdraw
from ..engine.budgets import Standing
from ..engine.ledger import midnight
from ..engine.store import Store
from ..model.spending import Payer
from ..model.steps import StepStatus
from ..plans import budgets as step_budgets

_NEARLY = 0.8 - 1e-9
_PREFIX = "budget: "


def _cause(standing: Standing, *, spent: bool) -> str:
    payer, budget = standing.payer, standing.budget
    when = midnight().date() if payer.kind == "day" else payer.created
    return f"{_PREFIX}{payer.kind} {payer.name} {when} {budget.usd} {budget.tokens} {spent}"


def announce_due(store: Store) -> None:
    active = (run for run in store.open_runs.values() if run.usage and not run.state.at_rest)
    payers = dict.fromkeys(chain.from_iterable(map(store.ledger.payers_of_run, active)))
    for each in budgets.standings(store, payers) if payers else ():
        cause = _cause(each, spent=each.used >= 1)
        if each.used < _NEARLY or cause in store.alerts:
            continue
        if each.used < 1 or not any(each.payer in its for its in _of_stopped(store)):
            about = budgets.record_of(store, each.payer)
            announce(store, cause, "budget", about, each.reason, each.next)


def _of_stopped(store: Store) -> Iterator[tuple[Payer, ...]]:
    for run in store.open_runs.values():
        if run.halt and not run.plan:
            yield *store.ledger.payers_of_run(run), budgets.DAY
    for step in step_budgets.held(store):
        if step.status is StepStatus.BLOCKED:
            yield *store.ledger.payers_of_step(step), budgets.DAY


def withdraw_outdated(store: Store) -> None:
    """After a budget has changed, or the day."""
    if not (announced := {cause for cause in store.alerts if cause.startswith(_PREFIX)}):
        return
    payers = {payer for account in store.ledger.accounts.values() for payer in account.payers}
    for each in budgets.standings(store, payers):
        announced -= {_cause(each, spent=False), _cause(each, spent=True)}
    for cause in announced:
        withdraw(store, cause)
