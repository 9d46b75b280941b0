"""Whose work is rehearsed together: all that is bound for one branch and has not landed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..engine.store import Store
from ..landing import landed
from ..model.plans import Plan
from ..model.runs import RunState
from ..model.steps import Candidacies, Step, StepStatus
from ..model.workspaces import Workspace
from ..plans import flow, subplans

_MOST_FINISHED = 64
"""For each base. The latest count, so that forgotten plans cost nothing."""


class Party(NamedTuple):
    name: str
    """A step's address, or a lone worker's id."""
    path: str
    branch: str
    start: str
    """The commit that the work, its blockers' included, began from."""
    environment: str
    commit: str | None = None
    """That of a finished step. For any other, its worktree counts."""
    candidacies: Candidacies = frozenset()
    remote: Workspace | None = None


class Target(NamedTuple):
    repo: str
    base: str | None


@dataclass
class Cast:
    parties: list[Party] = field(default_factory=list)
    """Of finished steps, only those that no finished step has taken further."""
    makers: dict[str, str] = field(default_factory=dict)
    """The finished step that made each commit."""


def casts(store: Store) -> dict[Target, Cast]:
    found: dict[Target, Cast] = defaultdict(Cast)
    finished: dict[Target, list[Step]] = defaultdict(list)
    for run in store.open_runs.values():
        at_work = run.state.live and run.state is not RunState.STARTING
        if at_work and run.writes and not (run.opening or run.step or run.guest):
            parties = _party(run.id, run.workspace, None, run.environment)
            found[Target(run.repo, run.workspace.base)].parties += parties
    for plan in (plan for plan in store.plans.values() if not (plan.goal or plan.abandoned)):
        for step in _unlanded(store, plan):
            target = Target(step.repo, next(reversed(store.bases(step)), None))
            if flow.has_work(step):
                finished[target].append(step)
            else:
                found[target].parties += _of_step(store, step)
    for target, steps in finished.items():
        cast = found[target]
        cast.makers = {commit: step.address for step in steps for commit in step.commits}
        for step in _ends(steps)[-_MOST_FINISHED:]:
            cast.parties += (party._replace(commit=step.commit) for party in _of_step(store, step))
    return {target: cast for target, cast in found.items() if cast.parties}


def _of_step(store: Store, step: Step) -> list[Party]:
    parties = _party(step.address, step.workspace, step.base, step.environment)
    return [party._replace(candidacies=subplans.candidacies(store, step)) for party in parties]


def _party(name: str, place: Workspace | None, base: str | None, environment: str) -> list[Party]:
    if not (place and place.branch and place.start):
        return []
    start, remote = base or place.start, place if place.host else None
    return [Party(name, place.path, place.branch, start, environment, remote=remote)]


def _unlanded(store: Store, plan: Plan) -> Iterator[Step]:
    """The steps with a worktree of their own that have begun, here and in its sub-plans."""
    family = (each for each in subplans.family(store, plan) if not each.abandoned)
    every = (step for each in family for step in store.graphs[each.name].steps.values())
    steps = [step for step in every if step.workspace and step.workspace.branch]
    gone_in = landed.commits(store, plan)
    for step in steps:
        if flow.has_work(step):
            if step.commit and step.commit not in gone_in and step.commit != step.base:
                yield step
        elif step.status in (StepStatus.WORKING, StepStatus.BLOCKED) and step.phase != "preparing":
            yield step


def _ends(steps: list[Step]) -> list[Step]:
    """The latest last. Of those that end at one commit, the first to get there."""
    taken = {c for step in steps for c in step.received.get(step.repo, ()) if c != step.commit}
    ends: dict[str | None, Step] = {}
    for step in sorted(steps, key=lambda step: step.closed.timestamp() if step.closed else 0):
        if step.commit not in taken:
            ends.setdefault(step.commit, step)
    return list(ends.values())
