"""Works out what a run, a step, a gate or a plan has changed, and reads its patches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import BadInput, HeelerError
from ..engine import Engine
from ..engine.store import Store
from ..model.plans import Plan
from ..model.review import FileDiff
from ..model.runs import Run, RunState
from ..model.steps import Commits, Step, StepStatus
from ..model.workspaces import Workspace
from ..plans import flow, subplans
from ..system.git import diffs, history, repository, trees
from ..system.git.command import Git
from ..text import file_name, listed
from ..workspaces import own_work, remote
from . import looks, markers

_MOST_A_FILE, _MOST_IN_ALL = 2_000_000, 10_000_000
"""Characters."""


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
    revised: Mapping[str, tuple[int, ...]] = {}
    """By path, the lines that have changed since the operator's last look."""
    names: Mapping[str, str] = {}
    """What conflict markers are to say in place of these commits."""
    away: Workspace | None = None
    """A worktree on a host, which may hold more than `end`."""


async def as_it_stands(engine: Engine, changes: Range) -> Range:
    """With what a host has that is not committed, or has not come home yet."""
    if not (workspace := changes.away) or workspace.given_up:
        return changes
    try:
        found = await remote.draft(engine, changes.git, workspace)
    except HeelerError as error:
        said = f"These are only the commits that have come home. {error.message}"
        return changes._replace(warnings=[*changes.warnings, said])
    return changes._replace(end=found.commit or changes.end)


async def of_run(store: Store, git: Git, run: Run) -> Range:
    """`git` is the caller's, with the PATH that its filters need."""
    workspace, git, step = run.workspace, git.at(run.repo), store.step_of(run)
    if not workspace.start:
        raise BadInput("no_repository", f"{run.id} does not work in a repository.")
    here, authors = git.at(workspace.path), [run.origin] * run.takes_messages
    if run.state is not RunState.CLOSED and await repository.locate(here):
        bases = store.bases(step) if step else [*filter(None, [workspace.base])]
        took = await own_work.taken_in(git, workspace, [workspace.start], "HEAD", bases)
        return Range(here, (await trees.combined(here, [workspace.start, *took]))[0], None, authors)
    git = git if workspace.branch else here
    end = run.tip or await own_work.last_commit(git, run) or workspace.start
    await check_kept(git, run.id, [end])
    start, _ = await trees.combined(git, [workspace.start, *run.took])
    away = run.remote and workspace.branch and run.state is not RunState.CLOSED
    return Range(git, start, end, authors, away=workspace if away else None)


async def check_kept(git: Git, what: str, commits: Sequence[str]) -> None:
    repository.check_there(git)
    if gone := {*commits} - {*await history.existing(git, commits)}:
        raise HeelerError(
            "work_gone",
            f"git no longer has the commits of {what}: {listed([each[:10] for each in gone])}.",
            "It prunes commits that no branch holds, such as those that were squashed.",
        )


async def of_step(store: Store, git: Git, step: Step) -> list[Range]:
    """Its own work, without its blockers'. For a gate, all the work that has reached it."""
    plan, graph = store.plans[step.plan], store.graphs[step.plan]
    if step.spec.candidates and not flow.has_work(step):
        return []  # They are rivals, whose work is never merged.
    if step.spec.kind == "gate":
        passed = step.passes if flow.has_work(step) else flow.inflow(graph, step)
        seen = looks.earlier(graph, step, passed)
        ranges = await _together(store, git, plan, passed)
        return [await _marked(each, seen) for each in ranges] if seen else ranges
    workspace, authors = step.workspace, [step.address] * _listens(step)
    if not (workspace and workspace.start):
        # Only their trailers tie these commits to it.
        git, commits = git.at(step.repo), step.commits
        return [Range(git, f"{commits[0]}^", commits[-1], authors)] if commits else []
    here, start = git.at(workspace.path), workspace.start
    git = git.at(step.repo) if workspace.branch else here
    # A step that is done again merges newer work of its blockers. A goal's sub-plan is its own.
    merged = flow.inflow(graph, step) if step.sub_plan else step.received
    had = [start, *(merged.get(step.repo, ()) if workspace.branch else ()), *step.absorbed]
    if flow.has_work(step) and not plan.lifecycle:
        if not (end := step.commit):
            return []
        await check_kept(git, step.address, [end])
        took = step.took
    else:
        if await repository.locate(here):
            git, end = here, None
        elif not (end := workspace.branch and await repository.resolve(git, workspace.branch)):
            if not (end := step.spec.candidate_of and step.commit):
                return []
            await check_kept(git, step.address, [end])
        took = await own_work.taken_in(git, workspace, had, end or "HEAD", store.bases(step))
    start, _, names = await markers.combined(git, [*had, *took], markers.names_of(graph.ordered()))
    away = step.host and not step.status.satisfied
    return [Range(git, start, end, authors, names=names, away=workspace if away else None)]


async def of_plan(store: Store, git: Git, plan: Plan) -> list[Range]:
    """The work of its finished steps. For a lifecycle, what is in its worktree."""
    graph = store.graphs[plan.name]
    if plan.lifecycle:
        implement = graph.steps.get("implement") if plan.lifecycle.revision.worktree else None
        return await of_step(store, git, implement) if implement else []
    return await _together(store, git, plan, flow.finished_work(graph))


async def _together(store: Store, git: Git, plan: Plan, work: Commits) -> list[Range]:
    graph, ranges = store.graphs[plan.name], []
    steps = [step for step in graph.ordered() if not flow.unpicked(graph, step)]
    for repo, commits in work.items():
        git, own = git.at(repo), repo == plan.repo
        bases = {step.base for step in steps if step.repo == repo} | {
            plan.base_commit if own else None
        }
        if not (commits and any(bases)):
            continue
        await check_kept(git, plan.name, commits)
        end, conflicts, names = await markers.combined(git, commits, markers.names_of(steps))
        if start := await repository.fork_point(git, end, [each for each in bases if each]):
            took = {commit for step in steps if step.repo == repo for commit in step.took}
            reached = [each for each in sorted(took) if await repository.contains(git, end, each)]
            start, _ = await trees.combined(git, [start, *reached])
            by_path = await _authors(store, git, [each for each in steps if each.repo == repo])
            warnings = [f"The steps conflict in {listed(conflicts)}."] if conflicts else []
            project = None if own else Path(repo).name
            ranges.append(Range(git, start, end, (), by_path, project, warnings, names=names))
    return ranges


async def _marked(changes: Range, seen: Commits) -> Range:
    """With what has changed since that work was seen, apart from what the base has brought."""
    git, before = changes.git, seen.get(str(changes.git.folder), ())
    if {*before} - {*await history.existing(git, before)}:
        return changes
    then, _ = await trees.combined(git, [*before, changes.start])
    async with diffs.changes(git, then, changes.end, renames=True) as since:
        revised = {each.path: looks.changed_lines(each.patch.head(_MOST_A_FILE)) for each in since}
    shown = await git.entries(
        "diff-tree", *diffs.PLAIN, "-r", "--name-only", "-z", changes.start, changes.end or "HEAD"
    )
    undone = sorted({each.path for each in since} - {*map(file_name, shown)})
    said = [f"Since your last look, the changes to {listed(undone)} were undone."] if undone else []
    return changes._replace(revised=revised, warnings=[*changes.warnings, *said])


async def _authors(store: Store, git: Git, steps: Sequence[Step]) -> dict[str, list[str]]:
    """A goal answers for its sub-plans."""
    found = defaultdict(list)
    for step in filter(_listens, steps):
        below = subplans.family(store, store.plans[step.sub_plan]) if step.sub_plan else []
        team = [step, *(each for plan in below for each in store.graphs[plan.name].ordered())]
        made = [c for each in team if each.spec.kind != "gate" for c in each.commits]
        for path in await diffs.files_changed(git, await history.existing(git, made)):
            found[path].append(step.address)
    return found


def _listens(step: Step) -> bool:
    return step.spec.kind not in ("gate", "run") and step.status is not StepStatus.DROPPED


async def read_patches(ranges: Sequence[Range]) -> list[FileDiff]:
    """A file at a time, and within bounds."""
    files, room = [], _MOST_IN_ALL
    for each in ranges:
        async with diffs.changes(each.git, each.start, each.end, renames=True) as changed:
            for change in changed:
                patch = change.patch.head((most := min(room, _MOST_A_FILE)) + 1)
                if cut := len(patch) > most:
                    patch = patch[: patch.rfind("\n", 0, most) + 1]
                room -= len(patch)
                by_path = each.by_path
                files.append(
                    FileDiff(
                        path=change.path,
                        was=change.was,
                        added=change.added,
                        removed=change.removed,
                        patch=markers.named(patch, each.names),
                        cut=cut,
                        project=each.project,
                        revised=each.revised.get(change.path),
                        authors=tuple(
                            each.authors if by_path is None else by_path.get(change.path, ())
                        ),
                    )
                )
    return files
