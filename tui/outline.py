"""The rail's rows in order: each plan with its steps, then the lone runs."""

from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from ..supervisor.api.views import RunView
from .lanes import Row
from .overview import Key, Overview, Plan


class Entry(NamedTuple):
    key: Key | None = None
    """None for a connector, a heading or a gap, which cannot be selected."""
    plan: Plan | None = None
    row: Row | None = None
    depth: int = 0
    heading: str = ""


def outline(overview: Overview, folded: Set[str]) -> list[Entry]:
    children: defaultdict[str | None, list[RunView]] = defaultdict(list)
    for run in sorted(overview.runs.values(), key=lambda run: run.created):
        if run.step is None:
            children[run.parent if run.parent in overview.runs else None].append(run)

    def family(parent: str | None, depth: int) -> Iterator[Entry]:
        for run in children.pop(parent, ()):
            yield Entry(Key("run", run.id), depth=depth)
            yield from family(run.id, depth + 1)

    entries: list[Entry] = []
    for plan in sorted(overview.plans.values(), key=lambda plan: plan.view.created, reverse=True):
        name = plan.view.name
        entries.append(Entry(Key("plan", name), plan))
        if name in folded:
            continue
        for row in plan.rows:
            entries.append(Entry(Key("step", row.step, name) if row.step else None, plan, row))
            if row.step and (run_id := plan.steps[row.step].run) in children and run_id:
                entries += family(run_id, 1)
        entries.append(Entry())
    lone = list(family(None, 0))
    # What is left belongs to a folded step, or to an earlier try at one.
    for parent in list(children):
        if parent and (owner := overview.runs[parent]).step and owner.plan not in folded:
            lone += family(parent, 0)
    return [*entries, Entry(heading="Runs"), *lone] if lone else entries
