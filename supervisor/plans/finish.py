"""Finishes a step: the quick checks, and the pinning of its commit."""

import asyncio
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from ...recovery.errors import Refused
from ..engine import Engine
from ..model.steps import Step, StepStatus
from ..model.workspaces import Workspace
from ..system.git import diffs, history, merging, repository, worktrees
from ..system.git.command import Git
from ..text import listed
from ..workspaces import confinement, own_work, submodules, survey
from . import flow, reminders, sandboxing, scopes, transitions

_PINNED = ("commit", "commits", "wrote", "took", "passes", "outside", "handoff", "evidence")


class _Tip(NamedTuple):
    repo: str
    head: str | None
    merged: bool
    """It holds all the commits that the step was given."""


async def checked(engine: Engine, step: Step) -> Step:
    """A step and its handoff, with its work pinned as it stands, or `Refused` with what to mend."""
    if reminders.awaits_go_ahead(step):
        raise Refused(
            "no_go_ahead",
            "The step has not had its go-ahead.",
            "Check in with a message to your coordinator, end your turn, and wait for the answer.",
        )
    own_rules = engine.rules_of(step)
    step = await own_rules.checked(replace(step, evidence=()))
    if not own_rules.commits_flow:
        return step
    if step.sub_plan:
        step = await _with_sub_plan(engine, step, step.sub_plan)
    if step.workspace and step.workspace.branch:
        return await _checked_and_pinned(engine, step, step.workspace)
    return await pinned(engine, step)


async def _with_sub_plan(engine: Engine, step: Step, name: str) -> Step:
    """A goal step takes its sub-plan's work as if from a blocker."""
    graph = engine.store.graphs[name]
    if open_steps := [each.name for each in graph.ordered() if not each.status.satisfied]:
        raise Refused(
            "sub_plan_unfinished",
            f"Its sub-plan `{name}` is not done: {listed(open_steps)}.",
            "End your turn. You are told when that is done or needs you.",
        )
    if stale := [each.name for each in graph.outdated()]:
        raise Refused(
            "stale",
            f"In `{name}`, {listed(stale)} built on older work.",
            f"Call `plan_refresh`, or run: heeler plan refresh {shlex.quote(name)}",
        )
    work = flow.finished_work(graph)
    if step.workspace and sandboxing.has_sandboxed_sub_plan(engine.store, step):
        confinement.mark(engine, step.repo, replace(step.workspace, wary=True))
    if (workspace := step.workspace) and workspace.branch and Path(workspace.path).is_dir():
        git = engine.git_as_kept(workspace.path, step.environment)
        if not await worktrees.unsaved(git):
            tips = await merging.independent(git, work.get(step.repo, ()))
            await submodules.before_merge(git)
            if files := await merging.merge_all(
                git, tips, f"{history.OWN_MERGE} {workspace.branch}"
            ):
                raise Refused(
                    "conflict",
                    f"The work of `{name}` conflicts in {listed(files, 50)}.",
                    f"Settle the merge in {workspace.path}, commit, and say done again.",
                )
        await submodules.finish_following(engine, git, await submodules.moved_by_a_merge(git))
    return replace(step, received=flow.joined([step.received, work]))


async def _checked_and_pinned(engine: Engine, step: Step, workspace: Workspace) -> Step:
    repo, owed = engine.git_as_kept(step.repo, step.environment), step.foundation
    if not (workspace.start and (found := await survey.take(engine, repo, workspace, owed))):
        raise Refused("no_worktree", f"The step's worktree, {workspace.path}, is gone.")
    if found.unsaved:
        raise not_clean(found.unsaved)
    in_doubt = not all(history.known_to_contain(found.head, commit) for commit in owed)
    if in_doubt and (missing := await history.lacking(found.git, found.head, owed)):
        raise Refused(
            "lost_blockers",
            f"HEAD does not contain {missing[:10]}, which the step builds on.",
            f"Run `git merge {missing[:10]}`, and say done again.",
        )
    if found.left_branch:
        raise Refused(
            "left_branch",
            f"HEAD lacks commits of the step's branch, {workspace.branch}.",
            f"Run `git merge {workspace.branch}`, and say done again.",
        )
    if step.mend and (files := await merging.still_marked(found.git, found.head, owed)):
        raise Refused(
            "conflict",
            f"Conflict markers are committed in {listed(files, 50)}.",
            "Settle those conflicts, commit, and say done again.",
        )
    tip = _Tip(found.repo, found.head, merged=True)
    return await _pin(engine, found.git, step, tip, found.made)


def not_clean(reason: str) -> Refused:
    return Refused(
        "dirty_worktree",
        f"The worktree is not clean: {reason}.",
        "Commit or remove that, and say done again.",
    )


async def pinned(engine: Engine, step: Step) -> Step:
    """The step with whatever work it has, unchecked."""
    workspace = step.workspace
    at_hand = workspace and workspace.kind != "scratch" and Path(workspace.path).is_dir()
    git = engine.git_as_kept(
        workspace.path if workspace and at_hand else step.repo, step.environment
    )
    if (workspace and workspace.kind == "scratch") or not (place := await repository.locate(git)):
        return _unpinned(step)
    head = await survey.latest(engine, git, workspace) if workspace else None
    on_branch = workspace and workspace.branch
    merged = head and on_branch and not await history.lacking(git, head, _had(step, place.repo))
    return await _pin(engine, git, step, _Tip(place.repo, head, bool(merged)))


async def refreshed(engine: Engine, step: Step) -> Step:
    """An unattended step that has taken in its blockers' newer commits, pinned again."""
    if not (step.workspace and step.workspace.branch):
        # Nothing was merged, and what others have committed in its folder since is not its work.
        return replace(step, passes=flow.joined([step.received, step.passes]))
    if step.sub_plan:
        work = flow.finished_work(engine.store.graphs[step.sub_plan])
        step = replace(step, received=flow.joined([step.received, work]))
    return await pinned(engine, step)


def _unpinned(step: Step) -> Step:
    return replace(step, passes=step.received, commit=None, commits=(), took=(), outside=())


def _had(step: Step, repo: str) -> list[str]:
    if repo == step.repo:
        return step.foundation
    start = step.workspace and step.workspace.start
    return [*filter(None, [start]), *step.received.get(repo, ())]


async def _pin(
    engine: Engine, git: Git, step: Step, tip: _Tip, made: list[str] | None = None
) -> Step:
    """`made` is its commits, if it is known to have taken no others in."""
    step, workspace, earlier = _unpinned(step), step.workspace, step.commits or step.wrote
    repo, head, merged = tip
    commits: list[str] = []
    if workspace and head and (workspace.branch or head != workspace.start):
        passes = flow.outflow(step.received, repo, head, merged=merged)
        step = replace(step, commit=head, passes=passes)
        if made is not None:
            commits = made
        # Others commit in a claimant's own checkout too, so only a trailer counts there.
        elif workspace.branch or step.spec.kind != "text":
            had = _had(step, repo)
            commits, took = await asyncio.gather(
                history.made_since(git, had, head),
                own_work.taken_in(git, workspace, had, head, engine.store.bases(step)),
            )
            if took:
                step = replace(step, took=took)
                commits = await history.made_since(git, [*had, *took], head)
        if workspace.branch:
            # What it has landed comes back with its base, and is its own all the same.
            now = {*commits}
            hidden = [commit for commit in earlier if commit not in now]
            commits = [*await history.still_in(git, head, hidden), *commits]
    if step.spec.kind == "text" and (named := (await history.by_trailer(git)).get(step.address)):
        commits = list(dict.fromkeys([*commits, *named]))
        tips = {repo: tuple(await merging.independent(git, named))}
        step = replace(
            step, commit=step.commit or named[-1], passes=flow.joined([step.passes, tips])
        )
    if step.spec.touches and commits:
        changed = await diffs.files_changed(git, commits)
        step = replace(step, outside=tuple(scopes.outside(step.spec.touches, changed)[:200]))
    return replace(step, commits=tuple(commits), wrote=tuple(commits))


def pins_of(step: Step) -> dict[str, Any]:
    return {name: getattr(step, name) for name in _PINNED}


def warnings(step: Step) -> list[str]:
    files = [*step.outside]
    return [f"It changed files outside its scope: {listed(files)}."] if files else []


def record(engine: Engine, checked: Step) -> Step:
    """Record a checked step as done, or as waiting for its `verify` commands and its review."""
    store = engine.store
    step = replace(store.step(checked.address), **pins_of(checked))
    with store.transaction():
        for warning in warnings(step):
            step = transitions.logged(store, step, "heeler", warning)
        if not ((step.spec.verify or step.reviewer_profile) and step.workspace):
            return transitions.move(store, step, StepStatus.DONE)
        return store.put_step(
            replace(step, phase="verifying"), "step.verifying", commit=step.commit
        )
