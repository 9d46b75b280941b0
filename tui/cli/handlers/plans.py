"""The commands on plans: validate, run, refresh, wait and export, and those that ask first."""

import os
import sys
from typing import Any, cast

from msgspec.structs import replace

from ....recovery.errors import BadInput, Exit, HeelerError
from ....supervisor.api import operations, views
from ....supervisor.api.declaration import Answer, Operation
from ....supervisor.api.wire import UNCONFIRMED
from ....supervisor.model.plans import PlanState
from ....supervisor.model.steps import StepStatus
from ....supervisor.peers import SupervisorSilent
from ....supervisor.text import printable
from ..console import Console, print_error

_EXITS = {
    PlanState.DONE: Exit.OK,
    PlanState.NEEDS_OPERATOR: Exit.NEEDS_OPERATOR,
    PlanState.PAUSED: Exit.NEEDS_OPERATOR,
}


def validate(console: Console, asked: operations.PlanValidate) -> int:
    from ....supervisor import config
    from ....supervisor.model import graph
    from ....supervisor.plans import budgets, planfile

    settings = config.load(console.home.config_file)
    spec = planfile.read(asked.file.name, asked.file.data, settings)
    capped = bool(spec.budget and spec.budget.usd)
    budgets.check_priced(settings, spec.steps, spec.defaults, os.environ, in_dollars=capped)
    stages = graph.stage_numbers(spec.steps)
    steps = [
        views.StepView(
            plan=spec.name,
            name=step.name,
            kind=step.kind,
            status=StepStatus.WAITING if step.needs else StepStatus.READY,
            stage=stages[step.name],
            title=step.title,
            text=step.text,
            needs=step.needs,
            touches=step.touches,
            verify=step.verify,
            workspace=step.place,
            budget=step.budget,
        )
        for step in spec.steps
    ]
    return console.show(views.Validation(valid=True, name=spec.name, steps=steps))


def run(
    console: Console, asked: operations.PlanRun | operations.PlanRefresh | operations.WorkflowStart
) -> int:
    if asked.timeout is not None and not asked.wait:
        raise BadInput("usage", "--timeout needs --wait.")
    plan = console.client.call(cast(Operation[views.PlanView], asked))
    return after_starting(console, plan, asked.wait, asked.timeout)


def after_starting(
    console: Console, plan: views.PlanView, waits: bool, timeout: float | None
) -> int:
    if not waits:
        return console.show(plan)
    console.warn(plan)
    return wait(console, operations.PlanWait(plan=plan.name, timeout=timeout))


def wait(console: Console, asked: operations.PlanWait) -> int:
    from ..progress import Progress

    try:
        plan = console.client.call(asked) if console.as_json else Progress(console).wait(asked)
    except HeelerError as error:
        if error.exit is not Exit.TIMED_OUT or isinstance(error, SupervisorSilent):
            raise
        plan = console.client.call(operations.PlanStatus(plan=asked.plan))
        return print_error(error, console.as_json, plan)
    console.show(plan)
    return _EXITS.get(plan.state, Exit.FAILED)


def export(console: Console, asked: operations.PlanExport) -> int:
    answer = console.client.call(asked)
    return console.show_exactly(answer, answer.text)


def after_asking(console: Console, asked: Operation[Any]) -> int:
    return console.show(confirmed(console, asked))


def confirmed(console: Console, asked: Operation[Answer]) -> Answer:
    """A release loses nothing, so a script gets the warning without the question."""
    try:
        return console.client.call(asked)
    except HeelerError as error:
        if error.code != UNCONFIRMED:
            raise
        if asked.command == operations.StepRelease.command and not console.on_terminal:
            print(f"Warning: {printable(error.message)}", file=sys.stderr)
        else:
            console.confirm(f"{error.message} Go on?")
    return console.client.call(replace(asked, yes=True))
