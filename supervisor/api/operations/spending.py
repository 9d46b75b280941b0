"""Operations on what runs cost."""

from typing import Annotated

from ...model.spending import Grouping
from .. import views
from ..declaration import Callers, Operation, argument, flag, option


class ShowUsage(Operation[views.UsageView], frozen=True):
    """Show the tokens and dollars that runs have spent, in all repositories."""

    command = "usage"
    repeatable = True
    since: Annotated[
        str | None, option("TIME", "Only from then on: 12h, 7d, today, a date or a time.")
    ] = None
    by: Annotated[Grouping, option("WHAT", "A row for each plan, agent, model or day.")] = "plan"
    here: Annotated[bool, flag("Only this repository.")] = False


class SetBudget(Operation[views.BudgetView], frozen=True):
    """Set or raise a budget, and continue what it has stopped. Without an amount, show it.

    An amount is the new limit, and includes what is spent already.
    """

    command = "budget"
    callers = Callers.APPROVER
    repeatable = True
    of: Annotated[str, argument("PLAN|STEP|RUN", "A plan, a step as PLAN/STEP, or a run.")]
    usd: Annotated[float | None, option("X", "The limit in US dollars.")] = None
    tokens: Annotated[int | None, option("N", "The limit in tokens.")] = None
