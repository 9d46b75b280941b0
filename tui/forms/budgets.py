"""The form for a budget."""

from typing import TypeVar

from ...recovery.errors import BadInput
from ...supervisor.api import operations, views
from ...supervisor.display import spending
from ..connection import Connection
from .fields import entry, text_of
from .form import Form

_N = TypeVar("_N", int, float)


def budget_form(connection: Connection, now: views.BudgetView) -> Form[views.BudgetView]:
    had = now.budget
    usd = entry(f"now {had.usd:g}" if had and had.usd else "no limit")
    tokens = entry(f"now {had.tokens}" if had and had.tokens else "no limit")

    def make() -> operations.SetBudget:
        dollars = _number(text_of(usd).removeprefix("$"), float, "an amount of dollars")
        count = _number(text_of(tokens), int, "a whole number of tokens")
        if dollars is None and count is None:
            raise BadInput("usage", "Give the new limit in dollars or in tokens.")
        return operations.SetBudget(now.name, dollars, count)

    spent = spending.brief(now.usage).replace("  ", ", ") or "nothing"
    note = f"It has spent {spent}. The new limit includes that."
    first = tokens if had and not had.usd else usd
    fields = {"Dollars": usd, "Tokens": tokens}
    return Form(f"Budget of {now.name}", "set", connection, {**fields}, make, note, first=first)


def _number(given: str, kind: type[_N], what: str) -> _N | None:
    try:
        if given and not 0 < kind(given) < 1e18:
            raise ValueError
        return kind(given) if given else None
    except ValueError:
        raise BadInput("usage", f"`{given}` is not {what} above 0.") from None
