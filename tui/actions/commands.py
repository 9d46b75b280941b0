"""The actions that run a command of the CLI from the palette, and show what it prints."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...recovery.errors import HeelerError
from ...supervisor.api import operations
from ...supervisor.api.declaration import OPERATIONS, Operation
from ..dialogs.pager import Printout
from ..keymap import Action
from ..screen import MainScreen

WITH_A_KEY: dict[type[Operation[Any]], str] = {
    operations.Send: "message",
    operations.Attach: "attach",
    operations.Adopt: "adopt",
    operations.Fork: "fork",
    operations.Open: "shell",
    operations.DiscardWork: "throw_away",
    operations.Approve: "approve",
    operations.LifecycleApprove: "approve",
    operations.WorkflowApprove: "approve",
    operations.Reject: "reject",
    operations.Land: "land",
    operations.PlanLand: "land",
    operations.PlanRun: "new_plan_file",
    operations.PlanNew: "new_empty_plan",
    operations.PlanPause: "pause",
    operations.PlanResume: "pause",
    operations.PlanAbandon: "abandon",
    operations.PlanRemove: "remove",
    operations.SetBudget: "budget",
    operations.PlanCheck: "check",
    operations.StepLink: "link",
    operations.StepUnlink: "unlink",
    operations.StepUnblock: "unblock",
    operations.StepSet: "set_status",
}
"""The commands that a key of the cockpit does in full, each with the id of that key's action."""
OUT_OF_PLACE: set[type[Operation[Any]]] = {
    operations.Ui,
    operations.Demo,
    operations.Completion,
    operations.Schema,
    operations.Wait,
    operations.PlanWait,
    operations.Mcp,
    operations.Report,
    operations.LifecycleActivate,
    operations.LifecycleSubmit,
    operations.LifecycleCapture,
    operations.LifecycleVerify,
    operations.LifecycleDeliver,
}
"""Those for a shell, for a script that waits, or for an agent inside its run."""
BY_ACTION: dict[str, type[Operation[Any]]] = {
    f"heeler {command}".replace(" ", "_").replace("-", "_"): operation
    for command, operation in OPERATIONS.items()
    if not (operation.internal or operation in WITH_A_KEY or operation in OUT_OF_PLACE)
}


class _CommandLine:
    """Answers an operation with the text that its command prints."""

    def __init__(self, screen: MainScreen) -> None:
        self._connection = screen.connection
        self._run = screen.shared.run_command

    def call(
        self,
        operation: Operation[Any],
        then: Callable[[Any], object],
        otherwise: Callable[[HeelerError], object],
    ) -> None:
        self._connection.work(lambda client: self._run(client, operation), then, otherwise)


def run_command(screen: MainScreen, operation: type[Operation[Any]], **suggested: str) -> None:
    """`suggested` fills in fields, by their metavars."""
    from ..forms.commands import command_form

    def show(printed: str) -> None:
        if operation is operations.Rename:
            screen.say("Renamed.")
        elif "\n" in printed or len(printed) >= screen.size.width - 2:
            screen.app.push_screen(Printout(operation.command, printed))
        else:
            screen.say(printed or "Done.")

    plan, step, run = screen.subject
    known = {"PLAN": plan and plan.view.name, "STEP": step and step.address, "RUN": run and run.id}
    overview, host = screen.shared.selection.overview, screen.subject.host
    known["HOST"] = host if host in overview.hosts else next(iter(overview.silent_hosts), None)
    filled = {metavar: value for metavar, value in known.items() if value} | suggested
    screen.ask(command_form(operation, filled, screen.connection, _CommandLine(screen)), show)


COMMANDS: tuple[Action[MainScreen], ...] = tuple(
    Action(action, (), operation.headline(), partial(run_command, operation=operation))
    for action, operation in BY_ACTION.items()
)
