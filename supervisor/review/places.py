"""Where some work can be tried: in the folder that has it, or in a merge of its commits."""

import shlex
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import BadInput, HeelerError, Refused
from ..engine.store import Store
from ..model.plans import Plan
from ..model.runs import Run, RunState
from ..model.steps import Commits, Step
from ..model.workspaces import Workspace
from ..plans import flow, subplans
from ..system.git import merging, repository, trees
from ..system.git.command import Git
from ..text import listed
from ..workspaces import own_work
from .changes import check_kept


class Folder(NamedTuple):
    repo: str
    workspace: Workspace
    step: Step | None = None
    profile: str | None = None


class Merge(NamedTuple):
    repo: str
    checkout: str
    base: str | None
    commits: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    sandbox: bool = False
    """Some of it was made in a sandbox."""


def _is_there(workspace: Workspace, on_hosts: bool) -> bool:
    """Only its host can tell, so `on_hosts` is what to assume."""
    if workspace.host:
        return on_hosts and not workspace.given_up
    return Path(workspace.path).is_dir()


async def of_run(store: Store, git: Git, run: Run, *, on_hosts: bool) -> Folder | Merge:
    workspace, step = run.workspace, store.step_of(run)
    if step and step.run == run.id and run.state is RunState.CLOSED:
        return await of_step(store, git, step, run.repo, on_hosts=on_hosts)
    there = _is_there(workspace, on_hosts)
    if there and not (run.worktree and run.state is RunState.CLOSED):
        host = run.opening and run.opening.host
        if host and host.host and not on_hosts:
            raise HeelerError("no_folder", f"The folder of {run.id} is gone: {host.path}")
        return Folder(run.repo, host or workspace, step, run.profile)
    if not (run.worktree and workspace.start):
        raise HeelerError("no_folder", f"The folder of {run.id} is gone: {workspace.path}")
    # An earlier attempt shares its branch with the later ones.
    tip = (step and run.tip) or await own_work.last_commit(git.at(run.repo), run) or run.tip
    checkout, commits = workspace.checkout or run.repo, (tip or workspace.start,)
    return Merge(run.repo, checkout, workspace.base, commits, sandbox=workspace.sandboxed)


async def of_step(
    store: Store, git: Git, step: Step, near: str, *, on_hosts: bool, in_place: bool = False
) -> Folder | Merge:
    """A finished step's own worktree is left alone, since a refresh or a clean-up may need it."""
    plan, graph, workspace = store.plans[step.plan], store.graphs[step.plan], step.workspace
    finished = flow.has_work(step)
    if step.spec.candidates and not finished:
        first = next(iter(graph.finalists(step)), graph.steps[step.spec.candidates[0]])
        raise Refused(
            "pick",
            f"`{step.address}` has no work of its own until one of its candidates is picked.",
            f"Try each by itself, as with: heeler open {shlex.quote(first.address)}",
        )
    if (
        workspace
        and _is_there(workspace, on_hosts)
        and (in_place or not (finished and workspace.branch))
    ):
        run = store.runs.get(step.run or "")
        return Folder(step.repo, workspace, step, run.profile if run else step.spec.profile)
    if finished:
        return _merge(store, plan, step.passes, step.repo if workspace else near)
    branch = workspace and workspace.branch
    if tip := branch and await repository.resolve(git.at(step.repo), f"refs/heads/{branch}"):
        return _merge(store, plan, {step.repo: (tip,)}, step.repo)
    missing = [each.name for each in graph.awaited(step) if not each.status.satisfied]
    return _merge(store, plan, flow.inflow(graph, step), near, missing)


def of_plan(store: Store, plan: Plan, near: str) -> Folder | Merge:
    graph = store.graphs[plan.name]
    shared = plan.lifecycle and plan.lifecycle.revision.worktree
    if shared and Path(shared.path).is_dir():
        return Folder(plan.repo, shared)
    missing = [s.name for s in graph.ordered() if not (s.status.satisfied or s.spec.kind == "gate")]
    missing += [s.name for s in graph.ordered() if s.spec.candidates and not s.status.satisfied]
    return _merge(store, plan, flow.finished_work(graph), near, missing)


def _merge(
    store: Store, plan: Plan, work: Commits, near: str, missing: list[str] | None = None
) -> Merge:
    """Of work in several repositories, the part in `near` goes first."""
    repos = [repo for repo, commits in work.items() if commits]
    repo = next((each for each in (near, plan.repo, *repos) if each in repos), plan.repo)
    commits = work.get(repo) or tuple(filter(None, [plan.base_commit]))
    if not commits:
        raise BadInput("no_repository", f"`{plan.name}` has no commits to open.")
    warnings = [f"It lacks the work of {listed(missing)}, which is not done."] if missing else []
    if others := [each for each in repos if each != repo]:
        warnings.append(f"It also has work in {listed(others)}. Open it from there to see that.")
    graphs = (store.graphs[each.name] for each in subplans.family(store, plan))
    sandbox = any(step.spec.sandbox for graph in graphs for step in graph.steps.values())
    if repo == plan.repo:
        return Merge(repo, plan.checkout, plan.base, commits, tuple(warnings), sandbox)
    projects = (s.spec.project for s in store.graphs[plan.name].steps.values() if s.repo == repo)
    checkout = next(filter(None, projects), repo)
    return Merge(repo, checkout, plan.bases.get(repo), commits, tuple(warnings), sandbox)


async def conflicts(git: Git, merge: Merge) -> list[str]:
    """The files in which its commits conflict. This needs no worktree."""
    await check_kept(git := git.at(merge.repo), "this work", merge.commits)
    ours, *others = await merging.independent(git, merge.commits)
    for theirs in others:
        if (merged := await trees.merge(git, ours, theirs)).conflicts is not None:
            return list(merged.conflicts)
        ours = await trees.draft(git, merged.tree, [ours, theirs])
    return []
