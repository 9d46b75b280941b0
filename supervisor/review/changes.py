"""Works out what a run, a step, a gate or a plan has changed, and reads its patches."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import BadInput
from ..engine import Engine
from ..model.plans import Plan
from ..model.review import FileDiff
from ..model.runs import Run, RunState
from ..model.steps import Commits, Step
from ..plans import flow, subplans
from ..system.git import history, merging, repository, trees
from ..system.git.command import Git
from ..text import listed
from ..workspaces import preparation

_MOST_A_FILE, _MOST_IN_ALL = 2_000_000, 10_000_000
"""Characters."""

_HEADER = re.compile(r"^(?=diff --git )", re.MULTILINE)


class Range(NamedTuple):
    """What to compare, in one repository."""

    git: Git
    start: str
    end: str | None
    """None for the working tree."""
    authors: Sequence[str] = ()
    by_path: dict[str, list[str]] | None = None
    """Where it is the work of several, the authors of each file."""
    project: str | None = None
    warnings: Sequence[str] = ()


async def of_run(engine: Engine, run: Run) -> Range:
    workspace, git = run.workspace, engine.git(run.repo)
    if not workspace.start:
        raise BadInput("no_repository", f"{run.id} does not work in a repository.")
    here, authors = git.at(workspace.path), [run.origin] * run.takes_messages
    if run.state is not RunState.CLOSED and await repository.locate(here):
        return Range(here, workspace.start, None, authors)
    end = run.tip or await preparation.last_commit(engine, run) or workspace.start
    return Range(git if workspace.branch else here, workspace.start, end, authors)


async def of_step(engine: Engine, step: Step) -> list[Range]:
    """Its own work, without its blockers'. For a gate, all the work that has reached it."""
    plan, graph = engine.store.plans[step.plan], engine.store.graphs[step.plan]
    if step.spec.kind == "gate":
        passed = step.passes if flow.has_work(step) else flow.inflow(graph, step)
        return await _together(engine, plan, passed)
    workspace, authors = step.workspace, [step.address] * _listens(step)
    if not (workspace and workspace.start):
        # Only their trailers tie these commits to it.
        git, commits = engine.git(step.repo), step.commits
        return [Range(git, f"{commits[0]}^", commits[-1], authors)] if commits else []
    here, start = engine.git(workspace.path), workspace.start
    git = engine.git(step.repo) if workspace.branch else here
    if workspace.branch:
        # A step that is done again merges newer work of its blockers. A goal's sub-plan is its own.
        merged = flow.inflow(graph, step) if step.sub_plan else step.received
        start, _ = await _combined(git, [start, *merged.get(step.repo, ())])
    if flow.has_work(step) and not plan.lifecycle:
        return [Range(git, start, step.commit, authors)] if step.commit else []
    if await repository.locate(here):
        return [Range(here, start, None, authors)]
    tip = workspace.branch and await repository.resolve(git, workspace.branch)
    return [Range(git, start, tip, authors)] if tip else []


async def of_plan(engine: Engine, plan: Plan) -> list[Range]:
    """The work of its finished steps. For a lifecycle, what is in its worktree."""
    graph = engine.store.graphs[plan.name]
    if plan.lifecycle:
        implement = graph.steps.get("implement") if plan.lifecycle.revision.worktree else None
        return await of_step(engine, implement) if implement else []
    return await _together(engine, plan, flow.finished_work(graph))


async def _together(engine: Engine, plan: Plan, work: Commits) -> list[Range]:
    steps, ranges = engine.store.graphs[plan.name].ordered(), []
    for repo, commits in work.items():
        git, own = engine.git(repo), repo == plan.repo
        bases = {step.base for step in steps if step.repo == repo} | {
            plan.base_commit if own else None
        }
        if not (commits and any(bases)):
            continue
        end, conflicts = await _combined(git, commits)
        if start := await repository.fork_point(git, end, [each for each in bases if each]):
            by_path = await _authors(engine, git, [each for each in steps if each.repo == repo])
            warnings = [f"The steps conflict in {listed(conflicts)}."] if conflicts else []
            project = None if own else Path(repo).name
            ranges.append(Range(git, start, end, (), by_path, project, warnings))
    return ranges


async def _combined(git: Git, commits: Sequence[str]) -> tuple[str, list[str]]:
    """One commit that holds them all, and the files in which it has conflict markers."""
    ours, *others = await merging.independent(git, commits)
    conflicts: list[str] = []
    for theirs in others:
        merged = await trees.merge(git, ours, theirs)
        ours = await trees.draft(git, merged.tree, [ours, theirs])
        conflicts += merged.conflicts or ()
    return ours, list(dict.fromkeys(conflicts))


async def _authors(engine: Engine, git: Git, steps: Sequence[Step]) -> dict[str, list[str]]:
    """A goal answers for its sub-plans."""
    store, found = engine.store, defaultdict(list)
    for step in filter(_listens, steps):
        below = subplans.family(store, store.plans[step.sub_plan]) if step.sub_plan else []
        team = [step, *(each for plan in below for each in store.graphs[plan.name].ordered())]
        made = [c for each in team if each.spec.kind != "gate" for c in each.commits]
        for path in await history.files_changed(git, await history.existing(git, made)):
            found[path].append(step.address)
    return found


def _listens(step: Step) -> bool:
    return step.spec.kind not in ("gate", "run")


async def read_patches(ranges: Sequence[Range]) -> list[FileDiff]:
    """A file at a time, and within bounds."""
    files, room = [], _MOST_IN_ALL
    for each in ranges:
        changes, whole = await repository.diff(each.git, each.start, each.end, renames=True)
        for change, patch in zip(changes, _by_file(whole), strict=False):
            if cut := len(patch) > (most := min(room, _MOST_A_FILE)):
                patch = patch[: patch.rfind("\n", 0, most) + 1]
            room -= len(patch)
            authors = each.authors if each.by_path is None else each.by_path.get(change.path, ())
            files.append(
                FileDiff(
                    **change._asdict(),
                    patch=patch,
                    cut=cut,
                    project=each.project,
                    authors=tuple(authors),
                )
            )
    return files


def _by_file(whole: str) -> Iterator[str]:
    """A file that became a link, or the reverse, has two patches with one header."""
    parts = _HEADER.split(whole)[1:]
    for _, same in groupby(parts, key=lambda part: part[: part.index("\n")]):
        yield "".join(same)
