"""The variables that a run, and a step's set-up and checks, are started with."""

import os
from collections.abc import Mapping
from pathlib import Path

from .. import environments
from ..engine import Engine
from ..model.runs import Run
from ..model.steps import Step
from ..model.workspaces import Workspace
from ..workspaces import provisions, search_paths


def run_environment(engine: Engine, run: Run) -> environments.Environment:
    step = engine.store.step_served_by(run)
    workspace = (run.opening and not run.opening.ssh and run.opening.host) or run.workspace
    environment = workspace_environment(engine, run.environment, run.profile, workspace, step)
    environment |= run.guest.ties if run.guest else {}
    return environment | {"HEELER_RUN": run.id, environments.TAG_VARIABLE: run.tag}


def step_environment(engine: Engine, step: Step) -> environments.Environment:
    """For its set-up, `guard` and `verify` commands."""
    assert step.workspace
    if step.own_run and step.phase == "verifying":
        return run_environment(engine, engine.store.runs[step.own_run])
    profile = engine.store.runs[step.run].profile if step.unattended and step.run else None
    profile = step.spec.profile or profile
    return workspace_environment(engine, step.environment, profile, step.workspace, step)


def workspace_environment(
    engine: Engine, key: str, profile: str | None, workspace: Workspace, step: Step | None
) -> environments.Environment:
    """Its caller's environment, then its profile's, then what ties it to Heeler.

    For a workspace on a host, it is only what that host lays over its own.
    """
    if workspace.host:
        callers = environments.recall(engine.home, key)
        return for_host(engine, workspace.host, callers, profile, step)
    return tied(engine, _asked_for(engine, key, profile), workspace, step)


def for_host(
    engine: Engine, host: str, callers: Mapping[str, str], profile: str | None, step: Step | None
) -> environments.Environment:
    own = engine.settings.profile(profile).env if profile else {}
    return provisions.variables(engine, host, callers, own) | _of_step(step)


def tied(
    engine: Engine, callers: environments.Environment, workspace: Workspace, step: Step | None
) -> environments.Environment:
    """An environment as it is in a workspace, with Heeler's own variables."""
    environment = dict(callers)
    if worktree := _worktree(engine, workspace, step):
        environment = search_paths.for_worktree(
            environment, engine.home, Path(worktree.path), worktree.checkout
        )
    environment |= _of_step(step)
    if workspace.port:
        environment["HEELER_PORT"] = str(workspace.port)
    path = f"{engine.home.bin}{os.pathsep}{environment.get('PATH', os.defpath)}"
    return {**environment, **engine.home.variables(), "PATH": path, "PWD": workspace.path}


def _of_step(step: Step | None) -> environments.Environment:
    names = {"HEELER_PLAN": step.plan, "HEELER_STEP": step.name} if step else {}
    return names | (
        {"HEELER_ARCHETYPE": step.spec.archetype} if step and step.spec.archetype else {}
    )


async def lend_agent(engine: Engine, run: Run, program: str) -> None:
    """The caller may have it only in a folder of the checkout that the worktree lacks."""
    if worktree := _worktree(engine, run.workspace, engine.store.step_of(run)):
        git = engine.git(worktree.path, _asked_for(engine, run.environment, run.profile))
        await search_paths.lend_programs(engine.home, git, program)


def _asked_for(engine: Engine, key: str, profile: str | None) -> environments.Environment:
    own = engine.settings.profile(profile).env if profile else {}
    return environments.recall(engine.home, key) | own


def _worktree(engine: Engine, workspace: Workspace, step: Step | None) -> Workspace | None:
    """The worktree of Heeler's that it is, also for a reviewer or a lifecycle's stage in it."""
    if workspace.kind == "worktree":
        return workspace
    if step and step.workspace and step.workspace.branch and step.workspace.path == workspace.path:
        return step.workspace
    cycle = engine.store.plans[step.plan].lifecycle if step else None
    return cycle.revision.worktree if cycle and workspace.kind == "dir" else None
