"""Moves a plan on to where its base is now, and marks the steps that lack that for a refresh."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...recovery.errors import BadInput
from ..engine import Engine
from ..engine.store import Store
from ..model.plans import Plan
from ..model.steps import Step
from ..plans import flow, refresh, subplans, transitions
from ..system.git import history, repository
from ..system.git.command import Git
from . import merge, squashes


class _Move(NamedTuple):
    repo: str
    commit: str
    """What the steps are to merge."""
    spared: dict[str, list[str]]
    """The steps that have it or have landed, each with the commits by which that was told."""


async def take_in(engine: Engine, plan: Plan, environment: Mapping[str, str]) -> bool:
    """As `refresh.ask`, with the base of each repository too. False if there is nothing to do."""
    store, moves = engine.store, []
    for repo, name in {**plan.bases, plan.repo: plan.base}.items():
        # What a name such as HEAD means depends on the working tree.
        there = repo == plan.repo and Path(plan.checkout).is_dir()
        git = engine.git(plan.checkout if there else repo, environment)
        if move := await _find(store, git, plan, repo, name):
            moves.append(move)
    if plan.name not in store.plans:
        raise BadInput("unknown_plan", f"The plan `{plan.name}` was removed meanwhile.")
    subplans.check_open(store, store.plans[plan.name])
    with store.transaction():
        for move in moves:
            _record(store, store.plans[plan.name], move)
        return refresh.ask(engine, store.plans[plan.name], environment) or bool(moves)


async def _find(store: Store, git: Git, plan: Plan, repo: str, name: str | None) -> _Move | None:
    graph = store.graphs[plan.name]
    steps = [s for s in graph.ordered() if s.repo == repo and s.base and graph.binds(s.name)]
    if not any(each.spec.workspace == "worktree" and each.spec.kind != "gate" for each in steps):
        return None
    repository.check_there(git)
    tip = await _tip(git, plan, name)
    begun = {step.base for step in steps} | {plan.base_commit if repo == plan.repo else None}
    if all([await repository.contains(git, each, tip) for each in begun if each]):
        return None
    landings = [commit for each in plan.landings if each.repo == repo for commit in each.work]
    # The latest work first, since it vouches for all that it contains.
    pinned = [*landings[::-1], *(step.commit for step in reversed(steps) if step.commit)]
    kept = await history.existing(git, list(dict.fromkeys(pinned)))
    squashed = [each for each in await squashes.squashed_into(git, tip, kept) if each in kept]
    unlanded = set(await history.missing(git, kept, [tip, *squashed]))
    spared = {}
    for step in filter(_has_begun, steps):
        # The commit of a step that made none is in the base without anything's having landed.
        landed = flow.has_work(step) and step.commit not in unlanded and (step.commits or landings)
        if landed or not await history.missing(git, [tip], _holds(step)):
            spared[step.name] = _holds(step)
    if graph.finished and all(step.name in spared for step in filter(_has_begun, steps)):
        return None
    return _Move(repo, await merge.with_squashed(git, plan.slug, tip, squashed), spared)


async def _tip(git: Git, plan: Plan, name: str | None) -> str:
    advice = "Refresh it without --base."
    if not name:
        cause = f"`{plan.name}` did not start from a branch in {git.folder}."
        raise BadInput("no_base", cause, advice)
    tip = await repository.resolve(git, f"refs/heads/{name}") or await repository.resolve(git, name)
    if not tip and (renamed := await repository.renamed(git, name)):
        tip = await repository.resolve(git, f"refs/heads/{renamed}")
    if not tip:
        cause = f"The base of `{plan.name}`, `{name}`, is no longer in {git.folder}."
        raise BadInput("unknown_base", cause, advice)
    return tip


def _has_begun(step: Step) -> bool:
    """In a worktree. Any other step passes on what it is given, and goes stale with that."""
    made = step.workspace and step.workspace.branch and step.workspace.start
    return bool(made) and not (step.status.unstarted or step.phase == "preparing")


def _holds(step: Step) -> list[str]:
    return [step.commit] if step.commit else step.foundation


def _record(store: Store, plan: Plan, move: _Move) -> None:
    graph = store.graphs[plan.name]
    own = move.commit if move.repo == plan.repo else plan.base_commit
    store.put_plan(replace(plan, base_commit=own), "plan.based", repo=move.repo, base=move.commit)
    for step in graph.ordered():
        if step.repo == move.repo and graph.binds(step.name):
            lacks = _has_begun(step) and move.spared.get(step.name) != _holds(step)
            store.put_step(replace(step, base=move.commit, lacks_base=lacks), "step.based")
    transitions.restand_gates(store, graph)
