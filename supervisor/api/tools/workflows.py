"""The tools for workflows. They take a template by its path or as text."""

from typing import Annotated

from msgspec import Meta

from .. import views
from ..declaration import Callers, Operation
from ..operations.workflows import AnyBoard, Bindings, Board, Params

_Path = Annotated[str | None, Meta(description="The path of a `*.workflow.yaml`.")]
_Source = Annotated[str | None, Meta(description="Instead of a path, the YAML itself.")]
_Plan = Annotated[str | None, Meta(description="The name of the workflow's plan.")]
_Root = Annotated[str | None, Meta(description="The same as plan.")]


class ValidateTemplate(Operation[views.Validation], frozen=True):
    """List every problem in a workflow template with its line. Starts nothing."""

    command = "tool workflow validate"
    internal = repeatable = True
    tool_for = (Callers.PARENT,)
    template: _Path = None
    template_text: _Source = None


class StartWorkflow(Operation[views.WorkflowView], frozen=True):
    """Start a template as a plan that you coordinate, whole or not at all.

    A <plan_message> wakes you when a step fails or asks, and when the plan is done.
    """

    command = "tool workflow start"
    internal = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    template: _Path = None
    template_text: _Source = None
    params: Params = None
    bindings: Bindings = None
    board: Board = None


class ShowWorkflow(Operation[views.WorkflowView], frozen=True):
    """Show a workflow's stages and steps. Only the user can approve what is awaiting_approval."""

    command = "tool workflow status"
    internal = repeatable = True
    tool_for = (Callers.PARENT,)
    plan: _Plan = None
    root_id: _Root = None
    board: AnyBoard = None


class ReconcileWorkflow(Operation[views.WorkflowView], frozen=True):
    """Give back the template's edges to the steps that have not started, and show what stalls."""

    command = "tool workflow reconcile"
    internal = repeatable = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    plan: _Plan = None
    root_id: _Root = None
    board: AnyBoard = None


class AbandonWorkflow(Operation[views.WorkflowView], frozen=True):
    """Stop a workflow's runs and drop its unfinished steps. Branches and worktrees stay."""

    command = "tool workflow abandon"
    internal = repeatable = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    plan: _Plan = None
    root_id: _Root = None
    board: AnyBoard = None
