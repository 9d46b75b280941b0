"""Remembers what the operator has seen at a gate, so that Review can mark later changes."""

import re
import sqlite3
from contextlib import suppress

from msgspec.structs import replace

from ..engine.store import Store
from ..model.graph import Graph
from ..model.steps import Commits, Step, StepStatus
from ..plans import flow, transitions

_HUNK = re.compile(r"@@ -\S+ \+(\d+)")


def note(store: Store, gate: Step) -> None:
    """The operator has had a gate's work before them. That counts only while all of it is there."""
    graph = store.graphs[gate.plan]
    work = flow.inflow(graph, gate)
    if _is_whole(graph, gate) and work and gate.looks[-1:] != (work,):
        # A full disk must not keep the changes from being read.
        with suppress(sqlite3.Error, OSError):
            store.put_step(replace(gate, looks=(*gate.looks[-1:], work)), "step.reviewed")


def note_after(store: Store, step: Step) -> None:
    """They have commented on a step, so they have seen the work at the gates that it leads to."""
    graph = store.graphs[step.plan]
    for name in sorted(graph.gates.keys() & graph.after(step.name)):
        note(store, graph.steps[name])


def earlier(graph: Graph, gate: Step, work: Commits) -> Commits:
    """What they saw before this work. It stays so, however often they look at this."""
    looks = gate.looks if _is_whole(graph, gate) else ()
    return next((each for each in reversed(looks) if each != work), {})


def _is_whole(graph: Graph, gate: Step) -> bool:
    return transitions.standing(graph, gate)[0] is StepStatus.READY


def changed_lines(patch: str) -> tuple[int, ...]:
    """Numbered as they are now. The line after a removal stands for that."""
    found: dict[int, None] = {}
    number = None
    for line in patch.split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif line.startswith("diff --git "):
            number = None
        elif number is not None:
            if line.startswith(("+", "-")):
                found[number] = None
            number += line.startswith(("+", " "))
    return tuple(found)
