"""The action that sets or raises the budget of the selection, or the one that has stopped it."""

from ...supervisor.api import operations, views
from ...supervisor.model.spending import against
from ..keymap import Action
from ..screen import MainScreen
from ..state.overview import Subject


def _stopped(subject: Subject) -> views.OverBudget | None:
    plan, step, run = subject
    among = [step] if step else plan.view.steps if plan else [run] if run else []
    return next((each.over_budget for each in among if each.over_budget), None)


def _needs_something(screen: MainScreen) -> str | None:
    plan, _, run = screen.subject
    if (stopped := _stopped(screen.subject)) and not stopped.of:
        return stopped.next
    return None if plan or run else "Select a plan, a step or a run."


def budget(screen: MainScreen) -> None:
    from ..forms.budgets import budget_form

    def raised(answer: views.BudgetView) -> None:
        standing = against(answer.usage, answer.budget) if answer.budget else "no budget"
        screen.say(" ".join(answer.warnings) or f"{answer.name}: {standing}.")

    def ask(now: views.BudgetView) -> None:
        screen.ask(budget_form(screen.connection, now), raised)

    stopped = _stopped(screen.subject)
    name = (stopped and stopped.of) or screen.subject.reference
    screen.connection.call(operations.SetBudget(name), ask, screen.refused)


BUDGET = Action(
    "budget",
    ("$",),
    "Set or raise a budget, and continue what it has stopped.",
    budget,
    _needs_something,
    "budget",
    lambda screen: bool(_stopped(screen.subject)),
    yields=True,
)
