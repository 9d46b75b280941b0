"""The text of workflows and lifecycles, which adds to that of their plans."""

import shlex
from textwrap import indent
from typing import Any

from ....supervisor.api import views
from ....supervisor.model.steps import StepStatus
from ....supervisor.text import listed
from .plans import plan_lines, plan_text


def workflow(view: views.WorkflowView) -> str:
    rail, _, advice = plan_text(view).partition("\n\n")
    stages = ", ".join(_stage(name, stage) for name, stage in view.stages.items())
    board = f", on the board {view.board}" if view.board else ""
    lines = [f"Template: {view.template} {view.version}{board}", f"Stages: {stages}"]
    lines += [f"Review required: {shlex.quote(address)}" for address in view.review_required]
    if view.relinked is not None:
        lines.append(f"Linked again: {listed(view.relinked) or 'nothing was missing'}.")
    if view.state == "abandoned" and view.branches:
        lines.append(f"Branches: {' '.join(view.branches)}")
    return "\n\n".join(filter(None, [rail, "\n".join(lines), advice]))


def _stage(name: str, stage: views.StageView) -> str:
    fanned = stage.steps != [name] and stage.status != "pending"
    return f"{name} {stage.status}" + (f" ({len(stage.steps)})" if fanned else "")


def lifecycle(view: views.LifecycleView) -> str:
    name = shlex.quote(view.name)
    facts = f"Pack {view.pack}, policy {view.policy_revision}, revision {view.plan_revision}."
    parts = ["\n".join(plan_lines(view)), f"{facts}\nArtifacts: {view.artifacts}"]
    for step in view.steps:
        if step.kind == "gate" and step.status is StepStatus.READY:
            parts += [
                view.proposal or "",
                f"  heeler lifecycle approve {name} --digest {view.plan_digest}",
            ]
        elif step.over_budget:
            parts.append(f"{step.name}: {step.reason}\n  {step.over_budget.next}")
        elif step.status.mendable:
            verb = "unblock" if step.status is StepStatus.BLOCKED else "retry"
            ways = f"heeler step {verb} {shlex.quote(step.address)}\n"
            ways += f"heeler lifecycle replace-plan {name} FILE"
            parts.append(f"{step.name}: {step.reason}\n{indent(ways, '  ')}")
    return "\n\n".join([*parts, *([delivered(view.delivery)] if view.delivery else [])])


def delivered(delivery: dict[str, Any]) -> str:
    paths = indent("\n".join(delivery["changed_paths"]), "  ")
    return (
        f"Delivered, and neither committed nor pushed:\n{paths}\n"
        f"It is in {delivery['worktree']}. To take it into your checkout:\n"
        f"  git apply --index {shlex.quote(delivery['patch'])}"
    )


def recorded(view: views.Recorded) -> str:
    lines = [f"Recorded {view.path} ({view.digest})."] if view.path else []
    lines += [f"  {path}" for path in view.changed_paths]
    lines += [f"exit {p.exit_code}  {p.command}\n  {p.output.path}" for p in view.verification]
    return "\n".join([*lines, *([f"The step is blocked: {view.blocked}"] if view.blocked else [])])


def pack_list(view: views.PackList) -> str:
    return "\n".join(
        "\n  ".join([f"{'✗' if pack.problems else '✓'} {pack.name}  {pack.file}", *pack.problems])
        for pack in view.packs
    )
