"""The variables that a run, and a step's set-up and checks, are started with."""

import os

from .. import environments
from ..engine import Engine
from ..model.runs import Run, Workspace
from ..model.steps import Step
from ..system import processes


def run_environment(engine: Engine, run: Run) -> environments.Environment:
    step = engine.store.step_of(run)
    environment = workspace_environment(engine, run.environment, run.profile, run.workspace, step)
    return environment | {"HEELER_RUN": run.id, processes.TAG_VARIABLE: run.tag}


def step_environment(engine: Engine, step: Step) -> environments.Environment:
    """For its set-up, `guard` and `verify` commands."""
    assert step.workspace
    if step.run and step.phase == "verifying" and not step.holder:
        return run_environment(engine, engine.store.runs[step.run])
    return workspace_environment(engine, step.environment, step.spec.profile, step.workspace, step)


def workspace_environment(
    engine: Engine, key: str, profile: str | None, workspace: Workspace, step: Step | None
) -> environments.Environment:
    """Its caller's environment, then its profile's, then what ties it to Heeler."""
    environment = environments.recall(engine.home, key)
    environment |= engine.settings.profile(profile).env if profile else {}
    if step:
        environment |= {"HEELER_PLAN": step.plan, "HEELER_STEP": step.name}
    if step and step.spec.archetype:
        environment["HEELER_ARCHETYPE"] = step.spec.archetype
    if workspace.port:
        environment["HEELER_PORT"] = str(workspace.port)
    path = f"{engine.home.bin}{os.pathsep}{environment.get('PATH', os.defpath)}"
    return {**environment, **engine.home.variables(), "PATH": path, "PWD": workspace.path}
