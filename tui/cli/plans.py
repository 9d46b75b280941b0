"""The commands on plans that do more than show the supervisor's answer."""

from ...recovery.errors import BadInput, Exit, HeelerError
from ...supervisor.api import operations, views
from ...supervisor.plans.states import PlanState, StepStatus
from .console import Console, print_error

_EXITS = {
    PlanState.DONE: Exit.OK,
    PlanState.NEEDS_OPERATOR: Exit.NEEDS_OPERATOR,
    PlanState.PAUSED: Exit.NEEDS_OPERATOR,
}


def validate(console: Console, asked: operations.PlanValidate) -> int:
    from ...supervisor import config
    from ...supervisor.plans import ordering, planfile

    spec = planfile.read(asked.file.name, asked.file.data, config.load(console.home.config_file))
    stages = ordering.stages(spec.steps)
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
            verify=step.verify,
            workspace=step.place,
        )
        for step in spec.steps
    ]
    return console.show(views.Validation(valid=True, name=spec.name, steps=steps))


def run(console: Console, asked: operations.PlanRun) -> int:
    if asked.timeout is not None and not asked.wait:
        raise BadInput("usage", "--timeout needs --wait.")
    plan = console.client.call(asked)
    if not asked.wait:
        return console.show(plan)
    console.warn(plan)
    return wait(console, operations.PlanWait(plan=plan.name, timeout=asked.timeout))


def wait(console: Console, asked: operations.PlanWait) -> int:
    from .progress import Progress

    try:
        plan = console.client.call(asked) if console.as_json else Progress(console).wait(asked)
    except HeelerError as error:
        if error.exit is not Exit.TIMED_OUT:
            raise
        plan = console.client.call(operations.PlanStatus(plan=asked.plan))
        return print_error(error, console.as_json, plan)
    console.show(plan)
    return _EXITS.get(plan.state, Exit.FAILED)
