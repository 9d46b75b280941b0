"""The ledger: what each run has spent and for whom, counted once and kept for good.

An account has a run's totals. A reading on disk says what they were at some time, which is only
needed for a run that was spending both before and after the moment that somebody asks about.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, time
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from ...recovery.database import Database
from ...recovery.journal import now
from ..config import Config
from ..model.plans import Plan
from ..model.runs import Run, Usage
from ..model.spending import Account, Budget, Payer, Spend, exact
from ..model.steps import Step
from .records import Records
from .undo import Undo

_EVERYWHERE = ""


class _Sum(NamedTuple):
    tokens: int = 0
    usd: float = 0.0
    unknown: int = 0
    """How many of its accounts are partial."""


class Ledger:
    def __init__(self, records: Records, database: Database, undo: Undo) -> None:
        self.settings: Callable[[], Config] = Config
        self.accounts: dict[str, Account] = {}
        self._records, self._database, self._undo = records, database, undo
        self._parents: dict[str, str] = {}
        """By conversation, the run that had it last."""
        self._sums: dict[Payer | str, _Sum] = {}
        """By payer, and by repository."""
        self._before_today: tuple[datetime, Spend] | None = None

    def index(self, account: Account) -> None:
        if earlier := self.accounts.get(account.run):
            self._add(earlier, -1)
        self._add(account, 1)
        self._undo.put(self.accounts, account.run, account)
        for conversation in account.conversations:
            self._undo.put(self._parents, conversation, account.run)

    def _add(self, account: Account, sign: int) -> None:
        spent = account.spent
        for key in (_EVERYWHERE, account.repo, *account.payers):
            tokens, usd, unknown = self._sums.get(key, _Sum())
            tokens, usd = tokens + sign * spent.tokens, exact(usd + sign * spent.usd)
            self._undo.put(self._sums, key, _Sum(tokens, usd, unknown + sign * spent.partial))

    def record(self, run: Run, at: datetime | None = None) -> None:
        """In the transaction that stores the run. Recording the same totals again adds nothing."""
        known = self.accounts.get(run.id)
        if not (known or run.usage or run.is_parent):
            return
        account = self._account(run)
        if run.is_parent and run.conversation not in account.conversations:
            account = replace(account, conversations=(*account.conversations, run.conversation))
        if run.usage and (charged := self._charged(account, run.usage)) != account:
            account, spent = replace(charged, changed=(at := at or now())), charged.spent
            reading = run.id, at.timestamp(), spent.tokens, spent.usd
            self._database.write("INSERT INTO readings VALUES (?, ?, ?, ?)", *reading)
        if account != known:
            self._put(account)

    def catch_up(self) -> None:
        """Open the accounts that an earlier release did not keep, or that were damaged."""
        for run in self._records.runs.values():
            if run.id not in self.accounts:
                self.record(run, run.settled or run.ended or run.created)
        self._before_today = None

    def set_budget(self, run: Run, budget: Budget) -> None:
        first = self.accounts.get(run.origin) or replace(self._new(run), run=run.origin)
        self._put(replace(first, budget=budget))

    def _put(self, account: Account) -> None:
        self._database.put("accounts", account.run, json.encode(account))
        self.index(account)

    def _account(self, run: Run) -> Account:
        if not (known := self.accounts.get(run.id)):
            return self._new(run)
        # Its repository may have moved.
        return replace(known, repo=self._repo(run)) if run.plan or not known.plan else known

    def _new(self, run: Run) -> Account:
        payers, repo = self.payers_of_run(run), self._repo(run)
        return Account(run=run.id, agent=run.agent, model=run.model, repo=repo, payers=payers)

    def _repo(self, run: Run) -> str:
        """That of the cockpit which shows it."""
        plan = self._records.plans.get(run.plan or "")
        while plan and (goal := self._records.find_step(plan.goal or "")):
            plan = self._records.plans[goal.plan]
        return (plan or run).repo

    def _charged(self, account: Account, usage: Usage) -> Account:
        more = [max(0, new - old) for new, old in zip(usage.counts, account.counts, strict=True)]
        model = account.model or usage.model
        price = self.settings().price(account.agent, model)
        return replace(
            account,
            model=model,
            counts=usage.counts if any(more) else account.counts,
            reported=usage.cost,
            priced=exact(account.priced + price.of(*more)) if price else account.priced,
            unpriced=account.unpriced or (any(more) and not price),
        )

    def payers_of_run(self, run: Run) -> tuple[Payer, ...]:
        """They are settled once it has an account, whatever becomes of its plan or its parent."""
        if account := self.accounts.get(run.id):
            return account.payers
        step = self._records.find_step(run.reviews or f"{run.plan or ''}/{run.step}")
        above = self.payers_of_step(step) if step else self.payers_of_parent(run.owner)
        first = self.accounts.get(run.origin)
        return _once([Payer("run", run.origin), *above, *(first.payers if first else ())])

    def payers_of_step(self, step: Step) -> tuple[Payer, ...]:
        plan = self._records.plans[step.plan]
        names = filter(None, (step.name, step.spec.candidate_of))
        own = (Payer("step", f"{plan.name}/{name}", plan.created) for name in names)
        return (*own, *self.payers_of_plan(plan))

    def payers_of_plan(self, plan: Plan) -> tuple[Payer, ...]:
        if goal := self._records.find_step(plan.goal or ""):
            above = self.payers_of_step(goal)
        elif mended := self._records.runs.get(plan.mends or ""):
            above = self.payers_of_run(mended)
        else:
            above = self.payers_of_parent(plan.coordinator or "")
        return _once([Payer("plan", plan.name, plan.created), *above])

    def payers_of_parent(self, parent: str) -> tuple[Payer, ...]:
        """None for an agent that the user started, whose own spending Heeler does not see."""
        return self.accounts[self._parents[parent]].payers if parent in self._parents else ()

    def of_step(self, step: Step) -> Spend:
        return self.of(Payer("step", step.address, self._records.plans[step.plan].created))

    def of_plan(self, plan: Plan) -> Spend:
        return self.of(Payer("plan", plan.name, plan.created))

    def of(self, payer: Payer) -> Spend:
        return self._today() if payer.kind == "day" else self._sum(payer)

    def total(self, repo: str | None = None) -> Spend:
        return self._sum(repo or _EVERYWHERE)

    def _sum(self, key: Payer | str) -> Spend:
        tokens, usd, unknown = self._sums.get(key, _Sum())
        return Spend(tokens=tokens, usd=usd, partial=unknown > 0)

    def _today(self) -> Spend:
        began, total = midnight(), self.total()
        if not (self._before_today and self._before_today[0] == began):
            self._before_today = began, _less(total, self.since(began))
        return replace(_less(total, self._before_today[1]), partial=False)

    def since(self, start: datetime, repo: str | None = None) -> Spend:
        """What was spent from then on, in one repository or in all."""
        return sum((spent for _, _, spent in self.charges(start, repo)), Spend())

    def charges(
        self, start: datetime | None, repo: str | None = None
    ) -> Iterator[tuple[Account, datetime, Spend]]:
        """Each rise in an account from `start` on, with its time."""
        first = start.timestamp() if start else 0
        query = (
            "SELECT time, CAST(tokens AS INTEGER), CAST(usd AS REAL) FROM readings WHERE run = ? "
            "AND time BETWEEN 0 AND 1e11 AND tokens IS NOT NULL AND usd IS NOT NULL ORDER BY rowid"
        )
        for account in self.accounts.values():
            last, total = account.changed, account.spent
            if not last or last.timestamp() < first or repo not in (None, account.repo):
                continue
            rows = self._database.connection.execute(query, (account.run,)).fetchall()
            before = Spend()
            # The account has the last word, since its latest readings may not be saved yet.
            for at, tokens, usd in (*rows, (last.timestamp(), total.tokens, total.usd)):
                reading = Spend(tokens=tokens, usd=usd, partial=total.partial)
                if at >= first and (tokens, usd) != (before.tokens, before.usd):
                    yield account, datetime.fromtimestamp(at, UTC), _less(reading, before)
                before = reading


def midnight() -> datetime:
    """When today began, by this machine's clock."""
    return datetime.combine(now().astimezone().date(), time()).astimezone()


def _less(spent: Spend, earlier: Spend) -> Spend:
    return replace(spent, tokens=spent.tokens - earlier.tokens, usd=exact(spent.usd - earlier.usd))


def _once(payers: Iterable[Payer]) -> tuple[Payer, ...]:
    return tuple(dict.fromkeys(payers))
