"""Refuses a run that its budgets leave no room for, or whose cost they could not measure."""

from collections.abc import Sequence

from ...recovery.errors import Refused
from ..agents import catalog
from ..config import Config
from ..engine import Engine, budgets
from ..model.spending import Budget, Payer


def check(
    engine: Engine, payers: Sequence[Payer], choice: catalog.Choice, own: Budget | None = None
) -> None:
    budgets.refuse(budgets.exhausted(engine.store, payers))
    if (own and own.usd) or budgets.in_dollars(engine.store, payers):
        check_priced(engine.settings, choice.agent.name, choice.model)


def check_priced(config: Config, agent: str, model: str | None, who: str = "This run") -> None:
    """For a run under a budget in dollars."""
    known = catalog.agents(config).get(agent)
    if known and not known.reports_cost and not config.price(agent, model):
        table = f'[prices."{model}"]' if model else f"[prices.{agent}]"
        budget, otherwise = "a budget in dollars", "budget in tokens"
        if config.limits.usd_per_day:
            budget, otherwise = "the day's budget, limits.usd_per_day", "remove usd_per_day"
        raise Refused(
            "no_price",
            f"{who} is under {budget}, but `{agent}` reports no cost and has no price.",
            f"In the configuration, give {table} an `input` and an `output`, in dollars for a "
            f"million tokens. Or {otherwise}.",
        )
