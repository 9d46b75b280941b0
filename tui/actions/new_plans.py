"""The actions that start a plan: from a file, empty, from a workflow or as a lifecycle."""

from typing import Any

from ...supervisor.api.declaration import Upload
from ...supervisor.api.views import ChoicesView, PlanView, TemplateView
from ..dialogs.dialog import Dialog
from ..dialogs.palette import Item, Palette
from ..keymap import Action
from ..screen import MainScreen
from ..state.overview import Key
from . import steps


def new(screen: MainScreen) -> None:
    kinds = [
        Item(each, each.id.removeprefix("new_").replace("_", " "), each.description)
        for each in (PLAN_FILE, EMPTY_PLAN, WORKFLOW, LIFECYCLE)
    ]
    palette = Palette("Start", "A plan, a workflow or a lifecycle", kinds)
    screen.ask(palette, lambda kind: kind.handler(screen))


def plan_file(screen: MainScreen) -> None:
    from ..forms import plans

    _start(screen, plans.plan_from_file(screen.connection))


def empty_plan(screen: MainScreen) -> None:
    from ..forms import plans

    _start(screen, plans.empty_plan(screen.connection))


def workflow(screen: MainScreen) -> None:
    from ..forms import plans

    read: list[Upload] = []

    def fill_in(inputs: TemplateView) -> None:
        assert choices
        _start(screen, plans.workflow(read[-1], inputs, choices, screen.connection))

    if choices := _choices(screen):
        screen.ask(plans.template(screen.connection, read), fill_in)


def lifecycle(screen: MainScreen) -> None:
    from ..forms import plans

    if choices := _choices(screen):
        _start(screen, plans.lifecycle(choices, screen.connection))


def _choices(screen: MainScreen) -> ChoicesView | None:
    """The cockpit's, since what is new starts in its repository, whichever screen is shown."""
    if not (choices := screen.shared.selection.overview.choices):
        screen.say("The supervisor has not answered yet.")
    return choices


def _start(screen: MainScreen, form: Dialog[Any]) -> None:
    def started(plan: PlanView) -> None:
        screen.selection.want(Key("plan", plan.name))
        created = f"Created {plan.name}.{screen.advice(steps.ADD, 'add a step')}"
        screen.say(f"Started {plan.name}." if plan.steps else created)
        screen.tell(*plan.warnings)

    screen.ask(form, started)


NEW = Action("new", ("N",), "Start a plan, a workflow or a lifecycle.", new)
PLAN_FILE = Action("new_plan_file", (), "Run the steps in a YAML or JSON file.", plan_file)
EMPTY_PLAN = Action("new_empty_plan", (), "Create a plan, and add its steps here.", empty_plan)
WORKFLOW = Action("new_workflow", (), "Start a template, with its params and roles.", workflow)
LIFECYCLE = Action(
    "new_lifecycle", (), "Take a goal to delivery, by a plan that you approve.", lifecycle
)
