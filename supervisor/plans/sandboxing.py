"""Decides which steps are sandboxed. Once one has been, its record says so."""

from msgspec.structs import replace

from ..config import Config
from ..model.graph import Graph, reach
from ..model.plans import PlanSpec
from ..model.steps import Step, StepSpec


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


def takes_sandboxed_work(graph: Graph, step: Step) -> bool:
    def beyond(name: str) -> tuple[str, ...]:
        """A blocker with a worktree knows the same of its own."""
        other = graph.steps[name]
        known = name != step.name and other.workspace and other.workspace.branch
        return () if known else other.spec.needs

    found = (graph.steps[name].workspace for name in reach(step.name, beyond) - {step.name})
    return any(each and (each.sandboxed or each.wary) for each in found)
