"""Chooses the folder and the port that a step works with."""

import os.path
from pathlib import Path

from msgspec.structs import replace

from ...recovery.errors import Refused
from ..engine import Engine
from ..model.plans import Plan
from ..model.steps import Step
from ..model.workspaces import Workspace
from ..workspaces import ports, preparation, remote
from . import sandboxing


def assign(engine: Engine, step: Step, host: str | None = None) -> Step:
    """Store its workspace, before anything is made there. `host` moves one that is not made yet."""
    store = engine.store
    wanted = step.workspace or workspace_for(engine, store.plans[step.plan], step)
    wanted = remote.on_host(wanted, step.repo, host) if host and not wanted.host else wanted
    spec = sandboxing.settled(engine.settings, step.spec)
    lifted = wanted.sandboxed and not spec.sandbox
    wary = wanted.wary or lifted or sandboxing.takes_sandboxed_work(store, step)
    wanted = replace(wanted, sandboxed=bool(spec.sandbox), wary=wary)
    workspace = ports.assigned(store, wanted, step)
    placed = replace(step, workspace=workspace, spec=spec, displaced=False)
    if (placed := replace(placed, on_host=bool(workspace.host))) == step:
        return step
    return store.put_step(placed, "step.preparing", path=workspace.path)


def check_not_led_astray(engine: Engine, step: Step) -> None:
    """An earlier sandbox may have put a link where this step's `dir:` was to be."""
    if step.spec.dir and step.workspace:
        written = _as_written(engine.store.plans[step.plan], step)
        tree = engine.sandboxes.spelled_in(os.path.normpath(written))
        if tree and not Path(step.workspace.path).is_relative_to(tree.root):
            raise Refused(
                "no_sandbox",
                f"{written} leads to {step.workspace.path}, by a link that may be a sandbox's.",
                "If that is meant, name that folder itself.",
            )


def _as_written(plan: Plan, step: Step) -> Path:
    folder = os.path.expanduser(step.spec.dir or ".")  # noqa: PTH111
    return Path(step.spec.project or plan.checkout, folder)


def workspace_for(engine: Engine, plan: Plan, step: Step) -> Workspace:
    home, kind = engine.home, step.spec.workspace
    if kind == "worktree":
        checkout = step.spec.project or plan.checkout
        new = preparation.worktree(home, step.repo, checkout, plan.slug, step.slug)
        return replace(new, subfolder=None if step.spec.project else plan.subfolder)
    if kind == "scratch":
        return Workspace(kind=kind, path=str(home.scratch / plan.slug / step.slug))
    return Workspace(kind=kind, path=str(_as_written(plan, step).resolve()))
