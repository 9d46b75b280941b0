"""Writes a plan as a file that runs again, or as a diagram."""

from typing import Any

import yaml
from msgspec.structs import replace

from ..model.graph import Graph
from ..model.plans import Plan
from ..model.steps import StepSpec, StepStatus
from . import stepfile

_SHAPES = {"gate": "{{%s}}", "goal": "[[%s]]", "text": "([%s])"}


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def as_file(plan: Plan, graph: Graph) -> str:
    """Without its dropped steps, whose dependents have their blockers."""
    kept = {
        step.name: step.spec for step in graph.ordered() if step.status is not StepStatus.DROPPED
    }

    def written(spec: StepSpec) -> dict[str, Any]:
        return stepfile.written(replace(spec, needs=tuple(n for n in spec.needs if n in kept)))

    def joined(join: StepSpec) -> dict[str, Any]:
        specs = [graph.steps[name].spec for name in join.candidates]
        keys = written(replace(specs[0], name=join.name, pick=join.pick, budget=join.budget))
        if len({spec.profile for spec in specs}) == 1:
            return keys | {"candidates": len(specs)}
        for key in ("profile", "agent", "model"):
            if len({getattr(spec, key) for spec in specs}) > 1:
                keys.pop(key, None)
        return keys | {"candidates": [spec.profile for spec in specs]}

    steps = [joined(s) if s.candidates else written(s) for s in kept.values() if not s.candidate_of]
    top = {"name": plan.name, "base": plan.base, "parallel": plan.parallel}
    top |= {"budget": stepfile.written_budget(plan.budget)}
    top |= {"verify": list(plan.verify) or None, "steps": steps}
    top = {"name": plan.name, "sandbox": plan.sandbox or None} | top
    given = {key: value for key, value in top.items() if value is not None}
    return yaml.dump(given, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)


def as_mermaid(graph: Graph) -> str:
    ids = {name: f"s{number}" for number, name in enumerate(graph.stages)}
    lines = ["flowchart TD"]
    for step in graph.ordered():
        name = "".join(c if c.isalnum() or c in " -_." else f"#{ord(c)};" for c in step.name)
        shape = _SHAPES.get(step.spec.kind, "[%s]") % f'"{name}<br>{step.status}"'
        lines.append(f"  {ids[step.name]}{shape}")
        lines += [f"  {ids[blocker]} --> {ids[step.name]}" for blocker in step.spec.needs]
    return "\n".join(lines) + "\n"
