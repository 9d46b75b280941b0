"""A template, and a workflow's progress, as callers see them."""

from msgspec.structs import asdict

from ..api import views
from ..model.graph import stage_numbers
from ..model.plans import Plan
from ..model.steps import StepSpec, StepStatus
from ..model.workflows import Snapshot, Stage
from . import compiler
from .templatefile import Read

_S = StepStatus
# A stage has the first of these that any of its steps has.
_TELLING = (_S.WORKING, _S.READY, _S.BLOCKED, _S.FAILED, _S.HELD, _S.WAITING, _S.DONE, _S.VERIFIED)


def validation(read: Read) -> views.Validation:
    """Each stage as one step."""
    name, stages = read.template.name, read.template.stages.values()
    depths = stage_numbers(StepSpec(name=s.id, kind="text", needs=s.needs) for s in stages)
    steps = [
        views.StepView(
            plan=name,
            name=stage.id,
            kind="prompt" if stage.role else "gate",
            status=_S.WAITING if stage.needs else _S.READY,
            stage=depths[stage.id],
            title=_title(stage),
            text=stage.body,
            needs=stage.needs,
            verify=stage.verify,
            workspace=f"{stage.workspace}:{stage.path}" if stage.path else stage.workspace,
        )
        for stage in stages
    ]
    return views.Validation(valid=True, name=name, steps=steps, warnings=read.warnings)


def _title(stage: Stage) -> str:
    each = f" (for each of {stage.expand.source}.{stage.expand.key})" if stage.expand else ""
    return " ".join((stage.title + each).split())


def progress(plan: Plan, snapshot: Snapshot, shown: views.PlanView) -> views.WorkflowView:
    steps = {step.name: step for step in shown.steps}
    stages = {}
    for stage in snapshot.template.stages.values():
        names = compiler.names(stage, plan.lists)
        found = {steps[name].status for name in names}
        if compiler.is_pending(stage, plan.lists):
            status = _S.DROPPED if plan.abandoned else "pending"
        else:
            status = next((s for s in _TELLING if s in found), _S.DROPPED if names else _S.DONE)
        stages[stage.id] = views.StageView(status=status, role=stage.role, steps=names)
    stuck = [step for step in shown.steps if step.status.mendable]
    stuck_names = {step.name for step in stuck}
    return views.WorkflowView(
        **asdict(shown),
        root_id=plan.name,
        template=snapshot.template.name,
        version=snapshot.template.version,
        board=snapshot.board,
        params=snapshot.params,
        bindings={role: binding.profile for role, binding in snapshot.bindings.items()},
        stages=stages,
        blocked_stages=[name for name, each in stages.items() if stuck_names & {*each.steps}],
        awaiting_approval=[
            step.address for step in shown.steps if (step.kind, step.status) == ("gate", _S.READY)
        ],
        review_required=[
            step.address
            for step in stuck
            if step.status is _S.BLOCKED
            and (step.reason or "").lower().startswith("review-required:")
        ],
        branches=[step.branch for step in shown.steps if step.branch],
    )
