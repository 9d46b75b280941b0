"""The text of what was spent, and of budgets."""

from ..api import views
from ..model.spending import Budget, Spend, against, dollars
from .glyphs import amount
from .tables import labelled, table

_PARTIAL = "+ Some of these tokens have no known cost. `[prices]` in the configuration gives one."
_UNNAMED = {"plan": "(no plan)", "model": "(default)"}


def brief(spent: Spend | None, *, tokens: bool = True) -> str:
    """Such as `12.4k tokens  $0.31`. A cost that is too low says so."""
    if not spent:
        return ""
    count = f"{amount(spent.tokens)} tokens" if tokens and spent.tokens else ""
    cost = dollars(spent.usd) + "+" * spent.partial if spent.usd else ""
    lack = "partial" if spent.usd else "cost unknown"
    return "  ".join(filter(None, (count, f"{cost} {lack * (spent.partial and tokens)}".strip())))


def own(run: views.RunView) -> Spend | None:
    """As its agent tells it."""
    return run.usage and Spend(tokens=run.usage.tokens, usd=run.usage.cost or 0)


def of_a_run(run: views.RunView) -> list[tuple[str, object]]:
    """What the ledger adds: a price, earlier runs, and what it has delegated."""
    told, spent = own(run) or Spend(), run.spent or Spend()
    more = spent.tokens > told.tokens or spent.usd > told.usd + 1e-6
    return [
        ("in all", more and brief(spent)),
        ("budget", run.budget and against(spent, run.budget)),
    ]


def facts(spent: Spend | None, budget: Budget | None) -> list[tuple[str, object]]:
    return [("usage", brief(spent)), ("budget", budget and against(spent or Spend(), budget))]


def usage_text(view: views.UsageView) -> str:
    if not view.rows:
        return "Nothing has been spent" + (" since then." if view.since else " yet.")

    def cells(name: str, spent: Spend | views.UsageRow) -> tuple[str, ...]:
        return name, f"{spent.tokens:,}", dollars(spent.usd) + "+" * spent.partial

    rows = [cells(row.name or _UNNAMED[view.by], row) for row in view.rows]
    lines = table([(view.by.upper(), "TOKENS", "COST"), *rows, cells("total", view.total)])
    return "\n".join([*lines, *["", _PARTIAL] * view.total.partial])


def budget_text(view: views.BudgetView) -> str:
    found = dict(facts(view.usage, view.budget))
    found["budget"] = found["budget"] or "none"
    going_on = ", ".join(view.continued[:20]) + ", …" * (len(view.continued) > 20)
    return labelled([(view.kind, view.name), *found.items(), ("continues", going_on)])
