"""Reads from the journal what each step or run was doing, and when."""

from collections import defaultdict
from collections.abc import Iterable

from ...recovery.journal import Entry
from ..engine.store import Store
from ..model.graph import Graph
from ..model.plans import Plan
from ..model.review import Activity, Stretch

_OF_STEP: dict[str, Activity | None] = {
    "step.ready": "queued",
    "step.working": "preparing",
    **dict.fromkeys(("step.started", "step.claimed", "step.handed_back"), "working"),
    "step.verifying": "verifying",
    **dict.fromkeys(("step.blocked", "step.failed"), "waiting for you"),
    **dict.fromkeys(("step.waiting", "step.held", "step.done", "step.verified", "step.dropped")),
}
_OF_AGENT: dict[str, Activity | None] = {
    "run.working": "working",
    "run.blocked": "waiting for you",
    "run.idle": "idle",
}
_OF_RUN = _OF_AGENT | {"run.starting": "preparing", "run.stopping": None, "run.lost": None}


def since_created(store: Store, plan: Plan) -> dict[str, list[Stretch]]:
    """A plan that was removed may have had its name, and left entries under that."""
    entries = (each for each in store.journal.read(plan=plan.name) if each.time >= plan.created)
    return of_plan(store.graphs[plan.name], entries)


def of_plan(graph: Graph, entries: Iterable[Entry]) -> dict[str, list[Stretch]]:
    """By step, in the plan's order."""
    rows: dict[str, list[Stretch]] = defaultdict(list)
    running: set[str] = set()
    for entry in entries:
        if not (step := graph.steps.get(entry.step or "")):
            continue
        if entry.kind in _OF_STEP:
            activity = _OF_STEP[entry.kind]
            if activity == "queued" and step.spec.needs_a_person:
                activity = "waiting for you"
            (running.add if activity in ("preparing", "working") else running.discard)(step.name)
            _turn(rows[step.name], activity, entry)
        # An agent that has said done still has its turn to end, which is no time of its step's.
        elif entry.kind in _OF_AGENT and step.name in running:
            _turn(rows[step.name], _OF_AGENT[entry.kind], entry)
    return {name: rows[name] for name in graph.stages}


def of_run(entries: Iterable[Entry]) -> list[Stretch]:
    row: list[Stretch] = []
    for entry in entries:
        if entry.kind in _OF_RUN:
            _turn(row, _OF_RUN[entry.kind], entry)
    return row


def _turn(row: list[Stretch], activity: Activity | None, entry: Entry) -> None:
    if row and not row[-1].end:
        if row[-1].activity == activity:
            return
        row[-1] = Stretch(row[-1].activity, row[-1].start, entry.time)
    if activity:
        row.append(Stretch(activity, entry.time))
