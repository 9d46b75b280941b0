"""The Board screen's state: which plans have a card, in which column, and which one is open."""

from collections.abc import Iterator

from ...supervisor.api.views import Update
from ...supervisor.model.plans import PlanState
from ...supervisor.model.steps import StepStatus
from ..state.overview import Key, Plan
from ..state.selection import Selection

COLUMNS = ("To do", "In progress", "Done")
TO_DO, IN_PROGRESS, DONE = range(len(COLUMNS))


def column_of(plan: Plan) -> int:
    state = plan.view.state
    if state is PlanState.ABANDONED or (state is PlanState.DONE and plan.steps):
        return DONE
    begun = (
        count and not status.unstarted and status is not StepStatus.DROPPED
        for status, count in plan.statuses.items()
    )
    return IN_PROGRESS if any(begun) else TO_DO


class Board:
    """It outlives its screen, so that the filters and the selection are there on return."""

    def __init__(self) -> None:
        self.selection = Selection(only="")
        """Of every repository. It is narrowed to the selected card."""
        self.opened = False
        self.search = ""
        self.searching = False
        self.repository: str | None = None
        self.organisation: str | None = None
        self.finished = False
        self.columns: list[list[Plan]] = [[] for _ in COLUMNS]
        self._place = (IN_PROGRESS, 0)

    @property
    def card(self) -> Plan | None:
        return self.selection.overview.plans.get(self.selection.only or "")

    @property
    def filtered(self) -> bool:
        return bool(self.search or self.repository or self.organisation)

    @property
    def unfolded(self) -> bool:
        """The finished plans have cards. A search finds them too."""
        return self.finished or bool(self.search)

    def cards(self, column: int) -> list[Plan]:
        """A finished plan keeps its card for as long as it has work to land."""
        if column != DONE or self.unfolded:
            return self.columns[column]
        done = (plan for plan in self.columns[DONE] if plan.view.state is PlanState.DONE)
        return [plan for plan in done if plan.landing == "unlanded"]

    def apply(self, update: Update) -> None:
        self.selection.apply(update)
        self.arrange()

    def arrange(self) -> None:
        """Deal the cards, and keep the selection on one of them."""
        selection = self.selection
        self.columns = [[] for _ in COLUMNS]
        for plan in filter(self._matches, selection.overview.top_plans()):
            self.columns[column_of(plan)].append(plan)
        places = dict(self._places())
        # The selection leaves its card for a new plan or step, which must come into view.
        key = selection.selected
        if (plan := selection.subject.plan) and key and key != Key("plan", selection.only or ""):
            self.opened = self.opened or plan not in places or key.kind == "step"
            if (top := selection.overview.lineage(plan.view.name)[-1]) != selection.only:
                selection.narrow(top)
                selection.select(key)
        self.opened = self.opened and bool(self.card)
        if self.card in places and self.card:
            self._place = places[self.card]
        elif not self.opened:
            self._go(*self._place)

    def move(self, across: int, down: int) -> None:
        column, row = self._place
        filled = sorted({column for _, (column, _) in self._places()})
        ahead = [each for each in filled if (each - column) * across > 0]
        self._go(min(ahead, key=lambda each: abs(each - column), default=column), row + down)

    def choose(self, plan: Plan) -> None:
        self._go(*dict(self._places())[plan])

    def open(self) -> None:
        self.opened = True
        steps = (key for key in self.selection.positions if key.kind == "step")
        if first := min(steps, key=self._interest, default=None):
            self.selection.select(first)

    def close(self) -> None:
        self.opened = False
        self.selection.narrow(self.selection.only or "")

    def clear_filters(self) -> None:
        self.search, self.repository, self.organisation = "", None, None

    def _interest(self, key: Key) -> tuple[bool, bool]:
        step = self.selection.overview.subject(key).step
        return key not in self.selection.alerts, bool(step and step.status.satisfied)

    def _places(self) -> Iterator[tuple[Plan, tuple[int, int]]]:
        for column in range(len(COLUMNS)):
            yield from ((plan, (column, row)) for row, plan in enumerate(self.cards(column)))

    def _go(self, column: int, row: int) -> None:
        """To the nearest card."""

        def distance(card: tuple[Plan, tuple[int, int]]) -> tuple[int, int]:
            return abs(card[1][0] - column), abs(card[1][1] - row)

        plan, self._place = min(self._places(), key=distance, default=(None, self._place))
        self.selection.narrow(plan.view.name if plan else "")

    def _matches(self, plan: Plan) -> bool:
        view = plan.view
        if self.repository not in (None, view.repo):
            return False
        if self.organisation not in (None, view.organisation):
            return False
        names = " ".join(each.view.name for each in self.selection.overview.family(plan))
        return all(
            word in f"{view.id} {names}".casefold() for word in self.search.casefold().split()
        )
