"""The answers about spending and budgets."""

from datetime import datetime

from ...model.spending import Budget, Grouping, Spend
from .general import View


class UsageRow(View, frozen=True, kw_only=True):
    name: str | None
    """Null for runs outside any plan, or with their agent's default model."""
    tokens: int
    usd: float
    partial: bool


class UsageView(View, frozen=True, kw_only=True):
    total: Spend
    rows: list[UsageRow]
    by: Grouping
    since: datetime | None = None


class OverBudget(View, frozen=True, kw_only=True):
    """The spent budget that has stopped a step or a run."""

    of: str | None
    """As `heeler budget` names it. Null for the day's."""
    next: str


class BudgetView(View, frozen=True, kw_only=True):
    kind: str
    """`plan`, `step` or `run`."""
    name: str
    budget: Budget | None
    usage: Spend
    continued: tuple[str, ...] = ()
    """The steps and runs that now go on."""
    warnings: tuple[str, ...] = ()
