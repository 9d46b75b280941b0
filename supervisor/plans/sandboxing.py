"""Decides which steps are sandboxed. Once one has been, its record says so."""

from collections.abc import Container

from msgspec.structs import replace

from ..config import Config
from ..engine.store import Store
from ..model.graph import Graph, reach
from ..model.plans import PlanSpec
from ..model.steps import Step, StepSpec
from ..model.workspaces import Workspace
from ..text import listed


def is_wanted(settings: Config, spec: StepSpec, *, by_default: bool = False) -> bool:
    """A step's own `false` only overrules its plan's default."""
    if spec.kind == "gate" and not spec.candidates:
        return False
    profile = settings.profiles.get(spec.profile or "")
    asked = by_default if spec.sandbox is None else spec.sandbox
    return asked or settings.sandbox.always or bool(profile and profile.sandbox)


def settled(settings: Config, spec: StepSpec, *, by_default: bool = False) -> StepSpec:
    wanted = is_wanted(settings, spec, by_default=by_default)
    return replace(spec, sandbox=True) if wanted and not spec.sandbox else spec


def forced(spec: PlanSpec) -> PlanSpec:
    """Whatever its steps say."""
    steps = tuple(replace(step, sandbox=None) for step in spec.steps)
    return replace(spec, sandbox=True, steps=steps)


def takes_sandboxed_work(store: Store, step: Step) -> bool:
    """From its base, its goal, its blockers or its sub-plan."""
    graph, plan = store.graphs[step.plan], store.plans[step.plan]
    if plan.goal:
        if has_sandboxed_work(store.step(plan.goal).workspace):
            return True
    elif is_sandboxed_branch(store, step.repo, plan.base):
        return True

    def beyond(name: str) -> tuple[str, ...]:
        """A blocker with a worktree knows the same of its own."""
        other = graph.steps[name]
        known = name != step.name and other.workspace and other.workspace.branch
        return () if known else other.spec.needs

    found = [graph.steps[name] for name in reach(step.name, beyond) - {step.name}]
    below = (has_sandboxed_sub_plan(store, each) for each in (step, *found))
    return any(has_sandboxed_work(each.workspace) for each in found) or any(below)


def has_sandboxed_sub_plan(store: Store, goal: Step) -> bool:
    steps = store.graphs[goal.sub_plan].steps.values() if goal.sub_plan else ()
    return any(has_sandboxed_work(s.workspace) or has_sandboxed_sub_plan(store, s) for s in steps)


def has_sandboxed_work(workspace: Workspace | None) -> bool:
    return bool(workspace and (workspace.sandboxed or workspace.wary))


def is_sandboxed_branch(store: Store, repo: str, branch: str | None) -> bool:
    """One of Heeler's own, with a sandbox's work on it."""
    if not (branch and branch.startswith("heeler/")):
        return False
    places = (run.workspace for run in store.runs.values() if run.repo == repo)
    return any(each.branch == branch and has_sandboxed_work(each) for each in places)


def runs_unconfined(step: Step) -> bool:
    return not step.spec.sandbox and step.spec.kind != "gate"


def warnings(graph: Graph, names: Container[str]) -> tuple[str, ...]:
    """About those of these steps that will run a sandbox's work outside one."""
    theirs, exposed = set[str](), []
    for step in graph.ordered():
        after = not theirs.isdisjoint(step.spec.needs)
        if after or step.spec.sandbox:
            theirs.add(step.name)
        if after and runs_unconfined(step) and step.name in names:
            exposed.append(step.name)
    said = f"Sandboxed work will run with all your rights in {listed(exposed)}, which builds on it."
    return (f"{said} To prevent that, sandbox it too.",) if exposed else ()
