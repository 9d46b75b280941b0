"""How the budgets that something counts against stand, and what to say of one that is spent."""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from ...recovery.errors import Refused
from ..model.plans import Plan
from ..model.runs import Run
from ..model.spending import Budget, Payer, Spend, against
from ..model.steps import Step
from .store import Store

DAY = Payer("day")


class Standing(NamedTuple):
    payer: Payer
    budget: Budget
    spent: Spend

    @property
    def used(self) -> float:
        return self.budget.used(self.spent)

    @property
    def name(self) -> str:
        kind, name = self.payer.kind, self.payer.name
        return "Today's budget" if kind == "day" else f"The budget of the {kind} `{name}`"

    @property
    def reason(self) -> str:
        how = "spent" if self.used >= 1 else f"{int(self.used * 100 + 1e-6)}% spent"
        return f"{self.name} is {how}: {against(self.spent, self.budget)}."

    @property
    def next(self) -> str:
        if self.payer.kind == "day":
            return "Raise limits.usd_per_day in the configuration, or wait for midnight."
        nearer = self.budget.usd and self.spent.usd / self.budget.usd >= min(self.used, 1)
        return (
            f"heeler budget {shlex.quote(self.payer.name)} {'--usd X' if nearer else '--tokens N'}"
        )


def record_of(store: Store, payer: Payer) -> Plan | Step | Run | None:
    """None for the day, and for what has been removed."""
    if payer.kind == "run":
        return store.latest(store.runs[payer.name]) if payer.name in store.runs else None
    plan = store.plans.get(payer.name.partition("/")[0])
    if not plan or plan.created != payer.created:
        return None
    return plan if payer.kind == "plan" else store.find_step(payer.name)


def budget_of(store: Store, payer: Payer) -> Budget | None:
    if payer.kind == "day":
        usd = store.ledger.settings().limits.usd_per_day
        return Budget(usd=usd) if usd else None
    if payer.kind == "run":
        account = store.ledger.accounts.get(payer.name)
        return account and account.budget
    record = record_of(store, payer)
    if isinstance(record, Step):
        return record.spec.budget
    return record.budget if isinstance(record, Plan) else None


def standings(store: Store, payers: Iterable[Payer]) -> list[Standing]:
    """Of those that have a budget. Everything counts against the day's as well."""
    budgets = ((payer, budget_of(store, payer)) for payer in (*payers, DAY))
    return [Standing(payer, its, store.ledger.of(payer)) for payer, its in budgets if its]


def exhausted(store: Store, payers: Iterable[Payer]) -> Standing | None:
    return next((each for each in standings(store, payers) if each.used >= 1), None)


def holding_run(store: Store, run: Run) -> Standing | None:
    """A shell that `open` started spends nothing."""
    return None if run.opening else exhausted(store, store.ledger.payers_of_run(run))


def holding_step(store: Store, step: Step) -> Standing | None:
    return exhausted(store, store.ledger.payers_of_step(step))


def in_dollars(store: Store, payers: Iterable[Payer]) -> bool:
    return any(each.budget.usd for each in standings(store, payers))


def refuse_if_stopped(store: Store, step: Step) -> None:
    """Any other step may be queued again, and then waits there."""
    if step.over_budget:
        refuse(holding_step(store, step))


def refuse(spent: Standing | None) -> None:
    if spent:
        how = f"The operator can raise it: {spent.next}"
        raise Refused("over_budget", spent.reason, spent.next if spent.payer == DAY else how)
