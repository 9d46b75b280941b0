"""Operations on workflow templates, and on the plans that are started from them."""

from typing import Annotated, Any

from .. import views
from ..declaration import Callers, Operation, Upload, argument, option
from .arguments import PlanRef, PlanWaitFlag, SandboxFlag, Timeout

TemplateFile = Annotated[Upload, option("FILE", "A `*.workflow.yaml`; - is standard input.")]
Params = Annotated[dict[str, Any] | None, option("JSON", "The params' values, by name.")]
Bindings = Annotated[dict[str, Any] | None, option("JSON", "A profile for each role.")]
Board = Annotated[str | None, option("NAME", "A label for the workflow.")]
AnyBoard = Annotated[str | None, option("NAME", "Has no effect: a plan's name is enough.")]


class WorkflowValidate(Operation[views.Validation], frozen=True):
    """List every problem in a template, or draw its stages. Starts nothing."""

    command = "workflow validate"
    template: TemplateFile


class WorkflowStart(Operation[views.WorkflowView], frozen=True):
    """Check a template, its params and each role's profile, and start it as a plan."""

    command = "workflow start"
    callers = Callers.OWNER
    template: TemplateFile
    params: Params = None
    bindings: Bindings = None
    board: Board = None
    sandbox: SandboxFlag = False
    wait: PlanWaitFlag = False
    timeout: Timeout = None


class WorkflowStatus(Operation[views.WorkflowView], frozen=True):
    """Show a workflow's plan, its stages, and what waits for you."""

    command = "workflow status"
    repeatable = True
    plan: PlanRef
    board: AnyBoard = None


class WorkflowApprove(Operation[views.StepView], frozen=True):
    """Approve a workflow's gate, once it is due."""

    command = "workflow approve"
    callers = Callers.APPROVER
    step: Annotated[str, argument("STEP", "PLAN/STEP, or either half if only one gate fits.")]
    note: Annotated[str, option("TEXT", "What the next steps should know.")] = ""
    board: AnyBoard = None


class WorkflowReconcile(Operation[views.WorkflowView], frozen=True):
    """Give back the template's edges to the steps that have not started, and show what stalls."""

    command = "workflow reconcile"
    callers = Callers.OWNER
    repeatable = True
    plan: PlanRef
    board: AnyBoard = None


class WorkflowAbandon(Operation[views.WorkflowView], frozen=True):
    """Stop a workflow's runs and drop its unfinished steps. Branches and worktrees stay."""

    command = "workflow abandon"
    callers = Callers.OWNER
    repeatable = True
    plan: PlanRef
    board: AnyBoard = None
