"""Which handler performs each command. Most have none, and only show the supervisor's answer."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...supervisor.api import operations
from ...supervisor.api.client import Client
from ...supervisor.api.declaration import Operation
from .console import Console, Transcript
from .handlers import agents, alerts, cockpit, general, landing, plans, runs, work, workflows


def perform(console: Console, operation: Operation[Any]) -> int:
    """Returns the exit code."""
    try:
        if handler := _HANDLERS.get(type(operation)):
            return handler(console, operation)
        return console.show(console.client.call(operation))
    except OSError as error:
        from ...supervisor.api.sandboxed import refusal

        raise refusal(error, console.home, operation) or error from None


def printed_by(client: Client, operation: Operation[Any]) -> str:
    """Perform a command for the cockpit's palette, and return what it would have printed."""
    perform(console := Transcript(client), operation)
    return "\n".join(console.said).rstrip()


_HANDLERS: dict[type[Operation[Any]], Callable[[Console, Any], int]] = {
    operations.Ui: partial(cockpit.ui, run_command=printed_by),
    operations.Demo: partial(cockpit.demo, run_command=printed_by),
    operations.Alerts: alerts.alerts,
    operations.Doctor: general.doctor,
    operations.HostsInstall: general.install,
    operations.Events: general.events,
    operations.Shutdown: general.shutdown,
    operations.Completion: general.completion,
    operations.Schema: general.schema,
    operations.Start: runs.start,
    operations.Send: runs.start,
    operations.Fork: runs.start,
    operations.Adopt: runs.adopt,
    operations.Status: runs.status,
    operations.Wait: runs.wait,
    operations.Result: runs.result,
    operations.Peek: runs.peek,
    operations.Diff: runs.diff,
    operations.Attach: runs.attach,
    operations.Report: runs.report,
    operations.Recover: runs.recover,
    operations.Revive: runs.revive,
    operations.Stop: work.stop,
    operations.Open: work.open_work,
    operations.DiscardWork: plans.after_asking,
    operations.Mcp: agents.mcp,
    operations.Integrate: agents.integrate,
    operations.PlanValidate: plans.validate,
    operations.PlanRun: plans.run,
    operations.PlanRefresh: plans.run,
    operations.PlanWait: plans.wait,
    operations.PlanExport: plans.export,
    operations.PlanRemove: plans.after_asking,
    operations.StepSet: plans.after_asking,
    operations.StepRelease: plans.after_asking,
    operations.PlanLand: landing.land,
    operations.Land: landing.land,
    operations.PlanCheck: landing.check,
    operations.Gc: landing.gc,
    operations.Init: landing.init,
    operations.Trust: landing.trust,
    operations.WorkflowValidate: workflows.validate,
    operations.WorkflowStart: plans.run,
    operations.LifecycleApprove: workflows.approve,
    operations.LifecycleVerify: workflows.verify,
    operations.LifecycleDeliver: workflows.deliver,
}
