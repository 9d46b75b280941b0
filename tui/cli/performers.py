"""Finds what to do for a command. Most only ask the supervisor and show its answer."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from ...supervisor.api import operations
from ...supervisor.api.declaration import Operation
from .console import Console

# The commands that do more, and where. Each module loads only when it is needed.
_PERFORMERS: dict[type[Operation[Any]], str] = {
    operations.Ui: ".general:ui",
    operations.Demo: "..demo.tour:demo",
    operations.Doctor: ".general:doctor",
    operations.Events: ".general:events",
    operations.Shutdown: ".general:shutdown",
    operations.Completion: ".completion:script",
    operations.Schema: ".schemas:show",
    operations.Start: ".runs:start",
    operations.Send: ".runs:start",
    operations.Status: ".runs:status",
    operations.Wait: ".runs:wait",
    operations.Result: ".runs:result",
    operations.Peek: ".runs:peek",
    operations.Diff: ".runs:diff",
    operations.Attach: ".runs:attach",
    operations.Report: ".runs:report",
    operations.Recover: ".recovery:recover",
    operations.Revive: ".recovery:revive",
    operations.Mcp: ".agents:mcp",
    operations.Integrate: ".agents:integrate",
    operations.PlanValidate: ".plans:validate",
    operations.WorkflowValidate: ".workflows:validate",
    operations.WorkflowStart: ".plans:run",
    operations.PlanRun: ".plans:run",
    operations.PlanExport: ".plans:export",
    operations.PlanRemove: ".plans:after_asking",
    operations.StepSet: ".plans:after_asking",
    operations.StepRelease: ".plans:after_asking",
    operations.PlanWait: ".plans:wait",
    operations.PlanLand: ".landing:land",
    operations.Land: ".landing:land",
    operations.PlanCheck: ".landing:check",
    operations.Gc: ".landing:gc",
    operations.Trust: ".landing:trust",
    operations.LifecycleApprove: ".lifecycle:approve",
    operations.LifecycleVerify: ".lifecycle:verify",
    operations.LifecycleDeliver: ".lifecycle:deliver",
}


def perform(console: Console, operation: Operation[Any]) -> int:
    """Returns the exit code."""
    if type(operation) not in _PERFORMERS:
        return console.show(console.client.call(operation))
    module, _, name = _PERFORMERS[type(operation)].partition(":")
    performer: Callable[[Console, Any], int] = getattr(import_module(module, __package__), name)
    return performer(console, operation)
