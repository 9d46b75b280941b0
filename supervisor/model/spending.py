"""What runs have spent, whose budgets that counts against, and how an amount is written."""

from datetime import datetime
from typing import Literal, Self

from msgspec import Struct

Grouping = Literal["plan", "agent", "model", "day"]

MOST_TOKENS = 10**15
MOST_USD = 1e9


class Spend(Struct, frozen=True, kw_only=True):
    tokens: int = 0
    usd: float = 0.0
    partial: bool = False
    """Some of the tokens have no known cost, so `usd` is too low."""

    def __add__(self, other: Self) -> "Spend":
        return Spend(
            tokens=self.tokens + other.tokens,
            usd=exact(self.usd + other.usd),
            partial=self.partial or other.partial,
        )


class Budget(Struct, frozen=True, kw_only=True):
    usd: float | None = None
    tokens: int | None = None

    def used(self, spent: Spend) -> float:
        """As a fraction, of whichever limit is nearer."""
        return max(spent.usd / self.usd if self.usd else 0, spent.tokens / (self.tokens or 1e99))

    def tightened(self, other: "Budget") -> "Budget":
        return Budget(
            usd=min(filter(None, (self.usd, other.usd)), default=None),
            tokens=min(filter(None, (self.tokens, other.tokens)), default=None),
        )


class Payer(Struct, frozen=True, array_like=True):
    """Something that a run works for, and that can have a budget."""

    kind: Literal["run", "step", "plan", "day"]
    name: str = ""
    """A step's address, a plan's name, or the id of the run that began the conversation."""
    created: datetime | None = None
    """When the plan was, since a later one may have its name."""


class Account(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One run's entry in the ledger. It outlives the run's record."""

    run: str
    agent: str
    model: str | None
    repo: str
    payers: tuple[Payer, ...]
    """From the run itself outwards."""
    conversations: tuple[str, ...] = ()
    """Those of a parent, whose subagents and plans it pays for."""
    budget: Budget | None = None
    """For the run and all that revive it."""
    counts: tuple[int, int, int, int] = (0, 0, 0, 0)
    """The tokens of input, output, cache reads and cache writes."""
    reported: float | None = None
    """The cost, as its agent tells it."""
    priced: float = 0
    """The cost by the prices that were configured as the tokens were spent."""
    unpriced: bool = False
    """Some were spent while there was no price."""
    changed: datetime | None = None

    @property
    def plan(self) -> str | None:
        """The outermost that it worked for."""
        return next((each.name for each in reversed(self.payers) if each.kind == "plan"), None)

    @property
    def spent(self) -> Spend:
        return Spend(
            tokens=counted(*self.counts),
            usd=self.priced if self.reported is None else exact(self.reported),
            partial=self.unpriced and self.reported is None,
        )


class Halt(Struct, frozen=True, kw_only=True):
    """A run has been told to stop, because a budget is spent."""

    reason: str
    time: datetime


def counted(given: int, written: int, _read_from_cache: int, cached: int) -> int:
    """A model reads its whole cached context for each request, so those tokens are left out."""
    return given + written + cached


def exact(usd: float) -> float:
    """So that 0.1 and 0.7 reach a limit of 0.8."""
    return round(usd, 9)


def dollars(usd: float) -> str:
    return f"${usd:,.4f}" if 0 < usd < 0.00995 else f"${usd:,.2f}"


def against(spent: Spend, budget: Budget) -> str:
    """Such as `$1.20 of $5.00`."""
    usd = f"{dollars(spent.usd)} of {dollars(budget.usd)}" if budget.usd else ""
    tokens = f"{spent.tokens:,} of {budget.tokens:,} tokens" if budget.tokens else ""
    return " and ".join(each for each in (usd, tokens) if each)
