"""Operations on workflows, as commands and as tools."""

import asyncio
import os.path
import shlex

from msgspec.structs import replace

from ....recovery.errors import BadInput, Refused
from ... import text
from ...api import operations, tools, views
from ...api.declaration import Upload
from ...delegation import parents
from ...model.plans import Plan
from ...model.steps import StepStatus
from ...plans import holdups, sandboxing, subplans
from ...workflows import compiler, creation, rules, templatefile
from ...workflows.status import progress, validation
from .. import lookup, permissions, sandboxed_callers
from ..calls import Call
from ..plan_views import plan_view
from . import gates, plans

_ToolOnPlan = tools.ShowWorkflow | tools.ReconcileWorkflow | tools.AbandonWorkflow
_CommandOnPlan = (
    operations.WorkflowStatus | operations.WorkflowReconcile | operations.WorkflowAbandon
)


async def validate(call: Call, asked: tools.ValidateTemplate) -> views.Validation:
    return validation(await read_template(call, _given(call, asked)))


async def start(
    call: Call, asked: operations.WorkflowStart | tools.StartWorkflow
) -> views.WorkflowView:
    call.check_open()
    if permissions.own_step(call):
        raise Refused(
            "not_a_parent",
            "A step's agent cannot start a workflow.",
            "Divide your goal with `plan_create`, or ask your coordinator.",
        )
    engine, params, bindings = call.engine, asked.params or {}, asked.bindings or {}
    file = _given(call, asked) if isinstance(asked, tools.StartWorkflow) else asked.template
    template, warnings = await read_template(call, file)
    snapshot = creation.snapshot(
        template, params, bindings, engine.settings, call.environment, call.cwd
    )
    origin = await call.origin()
    if call.run and call.sandboxed:
        outlines = (compiler.outline(snapshot, stage) for stage in template.stages.values())
        sandboxed_callers.check_places(call.run, origin.checkout, outlines)
    plan, unsaved = await creation.create(
        engine,
        replace(snapshot, board=asked.board),
        origin,
        call.environment,
        call.parent and parents.active(engine, call.parent).id,
        sandbox=call.sandboxed or (isinstance(asked, operations.WorkflowStart) and asked.sandbox),
    )
    unused = creation.unused("param", params, template.params)
    unused += creation.unused("role", bindings, template.lanes)
    exposed = sandboxing.warnings(graph := call.store.graphs[plan.name], graph.steps)
    return replace(_shown(call, plan), warnings=(*warnings, *unused, *unsaved, *exposed))


def _given(call: Call, asked: tools.ValidateTemplate | tools.StartWorkflow) -> Upload:
    if bool(asked.template) == bool(asked.template_text):
        raise BadInput("bad_arguments", "Give either `template` or `template_text`.")
    if not asked.template:
        return Upload("template_text", (asked.template_text or "").encode())
    if not (path := call.cwd / os.path.expanduser(asked.template)).is_file():  # noqa: PTH111
        raise BadInput("unreadable_file", f"There is no file {path}.")
    with path.open("rb") as file:
        return Upload(asked.template, file.read(call.engine.settings.limits.plan_file_bytes + 1))


async def read_template(call: Call, file: Upload) -> templatefile.Read:
    settings = call.engine.reload_settings()
    return await asyncio.to_thread(templatefile.read, file.name, file.data, settings)


def _workflow(call: Call, asked: _CommandOnPlan | _ToolOnPlan) -> Plan:
    if not (name := asked.plan or (asked.root_id if isinstance(asked, _ToolOnPlan) else None)):
        raise BadInput("bad_arguments", "Name the workflow's `plan`.")
    rules.snapshot_of(plan := lookup.plan(call, name))
    return plan


def _shown(call: Call, plan: Plan) -> views.WorkflowView:
    shown = plan_view(call.store, plan := lookup.plan(call, plan.name))
    brief = tools.briefly(shown) if call.parent else shown
    return progress(plan, rules.snapshot_of(plan), brief)


async def status(call: Call, asked: _CommandOnPlan | _ToolOnPlan) -> views.WorkflowView:
    return _shown(call, _workflow(call, asked))


async def reconcile(call: Call, asked: _CommandOnPlan | _ToolOnPlan) -> views.WorkflowView:
    permissions.check_coordinates(call, plan := _workflow(call, asked))
    subplans.check_open(call.store, plan)
    relinked = rules.relink(call.store, plan)
    return replace(_shown(call, plan), relinked=relinked)


async def abandon(call: Call, asked: _CommandOnPlan | _ToolOnPlan) -> views.WorkflowView:
    plan = _workflow(call, asked)
    await plans.abandon(call, operations.PlanAbandon(plan.name))
    kept = (
        f"{run.step}: {item.path or item.kind} is kept: {item.reason}"
        for run in call.store.open_runs.values()
        if run.plan == plan.name
        for item in run.retained
    )
    return replace(_shown(call, plan), warnings=tuple(kept))


async def approve(call: Call, asked: operations.WorkflowApprove) -> views.StepView:
    address = asked.step if "/" in asked.step else await _only_gate(call, asked.step)
    return await gates.approve(call, operations.Approve(address, asked.note))


async def _only_gate(call: Call, name: str) -> str:
    """The one that is due in the workflow of this name, or has this name in this repository."""
    store, repo = call.store, await call.repo()
    due = [
        step.address
        for plan in store.plans.values()
        for step in (store.graphs[plan.name].ordered() if plan.workflow else ())
        if step.spec.kind == "gate"
        # One that only stale work holds up is refused with what to do about that.
        if step.status is StepStatus.READY or holdups.unrefreshed(store, step)
        if plan.name == name or (step.name, plan.repo) == (name, repo)
    ]
    if not due:
        advice = "`heeler workflow status PLAN` lists those that are, as PLAN/STEP."
        raise Refused("no_gate_due", f"No gate that `{name}` could mean is due.", advice)
    if due[1:]:
        advice = f"Name one: {text.listed([*map(shlex.quote, due)])}"
        raise BadInput("ambiguous", f"`{name}` could mean {len(due)} gates.", advice)
    return due[0]
