"""The rail's rows in order: each plan with its steps, then the lone runs.

Sub-plans and subagents nest under the step or run that made them.
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from ..supervisor.api.views import RunView
from .lanes import Row, below
from .overview import Key, Overview, Plan

_WIDEST_GUTTER = 7


class Entry(NamedTuple):
    key: Key | None = None
    """None for a connector, a heading or a gap, which cannot be selected."""
    plan: Plan | None = None
    row: Row | None = None
    gutter: str = ""
    """Indents what is nested, and carries the lanes of the plans around it."""
    heading: str = ""


def outline(overview: Overview, folded: Set[str], only: str | None = None) -> list[Entry]:
    """With `only`, just that plan and what nests in it."""
    tree = _Tree(overview, folded)
    if only is not None:
        return list(tree.plan(overview.plans[only], "")) if only in overview.plans else []
    entries: list[Entry] = []
    for plan in tree.roots:
        lead = tree.lead_of(plan)
        if lead in tree.children[None] and lead:
            tree.children[None].remove(lead)
            entries += [*tree.run(lead, ""), Entry()]
        elif not lead:
            entries += [*tree.plan(plan, ""), *[Entry()] * (plan.view.name not in folded)]
    lone = list(tree.family(None, ""))
    # What is left belongs to a folded step, or to an earlier try at one.
    for parent in list(tree.children):
        owner = overview.runs.get(parent or "")
        if owner and owner.step and folded.isdisjoint(overview.lineage(owner.plan or "")):
            lone += tree.family(parent, "")
    return [*entries, Entry(heading="Runs"), *lone] if lone else entries


class _Tree:
    def __init__(self, overview: Overview, folded: Set[str]) -> None:
        self._overview = overview
        self._folded = folded
        self.children: defaultdict[str | None, list[RunView]] = defaultdict(list)
        for run in sorted(overview.runs.values(), key=lambda run: run.created):
            if run.step is None:
                self.children[run.parent if run.parent in overview.runs else None].append(run)
        self.roots = overview.top_plans()
        lone = {run.id: run for run in self.children[None]}
        self._leads = {plan: lone.get(plan.view.coordinator or "") for plan in self.roots}

    def lead_of(self, plan: Plan) -> RunView | None:
        return self._leads[plan]

    def family(self, parent: str | None, gutter: str) -> Iterator[Entry]:
        for run in self.children.pop(parent, ()):
            yield from self.run(run, gutter)

    def run(self, run: RunView, gutter: str) -> Iterator[Entry]:
        yield Entry(Key("run", run.id), gutter=gutter)
        yield from self.family(run.id, f"{gutter}  ")
        for plan in (plan for plan, lead in self._leads.items() if lead is run):
            yield from self.plan(plan, f"{gutter}  ")

    def plan(self, plan: Plan, gutter: str) -> Iterator[Entry]:
        name = plan.view.name
        yield Entry(Key("plan", name), plan, gutter=gutter)
        for row in () if name in self._folded else plan.rows:
            yield Entry(Key("step", row.step, name) if row.step else None, plan, row, gutter)
            step = plan.steps[row.step] if row.step else None
            if step and (step.sub_plan or (step.run and step.run in self.children)):
                feeds = bool(plan.graph.dependents[plan.graph.position[step.name]])
                inner = f"{(gutter + below(row, feeds))[:_WIDEST_GUTTER]}  "
                if step.run:
                    yield from self.family(step.run, inner)
                if sub_plan := self._overview.plans.get(step.sub_plan or ""):
                    yield from self.plan(sub_plan, inner)
