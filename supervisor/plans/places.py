"""Chooses the folder and the port that a step works with."""

import os.path
from pathlib import Path

from msgspec.structs import replace

from ..engine import Engine
from ..model.plans import Plan
from ..model.runs import Workspace
from ..model.steps import Step
from ..workspaces import ports, preparation


def assign(engine: Engine, step: Step) -> Step:
    """Store its workspace, before anything is made there."""
    store = engine.store
    wanted = step.workspace or workspace_for(engine, store.plans[step.plan], step)
    if (workspace := ports.assigned(store, wanted, step)) == step.workspace:
        return step
    return store.put_step(replace(step, workspace=workspace), "step.preparing", path=workspace.path)


def workspace_for(engine: Engine, plan: Plan, step: Step) -> Workspace:
    home, kind = engine.home, step.spec.workspace
    if kind == "worktree":
        checkout = step.spec.project or plan.checkout
        new = preparation.worktree(home, step.repo, checkout, plan.slug, step.slug)
        return replace(new, subfolder=None if step.spec.project else plan.subfolder)
    if kind == "scratch":
        return Workspace(kind=kind, path=str(home.scratch / plan.slug / step.slug))
    written = os.path.expanduser(step.spec.dir or ".")  # noqa: PTH111
    return Workspace(
        kind=kind, path=str(Path(step.spec.project or plan.checkout, written).resolve())
    )
