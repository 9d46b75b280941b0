"""The forms that start a plan, a workflow and a lifecycle."""

from typing import Any

import msgspec
from textual.widget import Widget

from ...recovery.errors import BadInput
from ...supervisor.api import operations
from ...supervisor.api.declaration import Upload
from ...supervisor.api.views import (
    ChoicesView,
    LifecycleView,
    PlanView,
    TemplateView,
    WorkflowView,
)
from ...supervisor.model.workflows import Param
from ...supervisor.text import unique
from ...supervisor.workflows.values import as_text
from ..connection import Connection
from .fields import Choice, SandboxChoice, Task, entry, text_of
from .file_field import FileField
from .form import Form

_UNSET, _WORKER = "unset", operations.Start().profile


def empty_plan(connection: Connection) -> Form[PlanView]:
    name, base = entry("such as checkout"), entry("the current branch")

    def operation() -> operations.PlanNew:
        return operations.PlanNew(name.value, base.value.strip() or None)

    return Form("New plan", "create", connection, {"Name": name, "Base": base}, operation)


def plan_from_file(connection: Connection) -> Form[PlanView]:
    file = FileField(connection, "a plan in YAML or JSON", operations.FindFiles("plan"))
    sandbox = SandboxChoice()
    note = (
        "↑ ↓ choose among the files. The plan is created whole or not at all, and starts at once."
    )
    return Form(
        "Run a plan file",
        "run",
        connection,
        {"File": file, "Sandbox": sandbox},
        lambda: operations.PlanRun(file.upload(), sandbox=sandbox.on),
        note,
    )


def template(connection: Connection, read: list[Upload]) -> Form[TemplateView]:
    """It adds the file to `read`, so that what starts is what its fields were made from."""
    file = FileField(connection, "a *.workflow.yaml", operations.FindFiles("template"))

    def operation() -> operations.ReadTemplate:
        read.append(file.upload())
        return operations.ReadTemplate(read[-1])

    note = "↑ ↓ choose among the files. Its params and roles come next."
    return Form("New workflow", "go on", connection, {"Template": file}, operation, note)


def workflow(
    file: Upload, inputs: TemplateView, choices: ChoicesView, connection: Connection
) -> Form[WorkflowView]:
    params = {name: _field(param) for name, param in inputs.params.items()}
    roles = {
        role: Choice(choices.profiles, role if role in choices.profiles else _WORKER)
        for role in inputs.roles
    }
    sandbox = SandboxChoice()

    def operation() -> operations.WorkflowStart:
        given = {name: _value(name, inputs.params[name], field) for name, field in params.items()}
        bindings = {role: field.value for role, field in roles.items()}
        return operations.WorkflowStart(file, given, bindings, sandbox=sandbox.on)

    fields = {**params, **{f"role {role}": field for role, field in roles.items()}}
    fields[unique("Sandbox", fields.__contains__)] = sandbox
    return Form(f"Start {inputs.name}", "start", connection, fields, operation, inputs.description)


def _field(param: Param) -> Widget:
    default = as_text(param.default)
    if param.type == "boolean":
        value = "true" if default.lower() in ("true", "yes", "on") else "false"
        return (
            Choice(["true", "false"], value)
            if default
            else Choice([_UNSET, "true", "false"], _UNSET)
        )
    need = f"default: {default}" if default else "required" if param.required else "optional"
    if param.type == "string":
        return Task(need, short=True)
    return entry(f"{param.type}{' in JSON' * (param.type in ('list', 'object'))}, {need}")


def _value(name: str, param: Param, field: Widget) -> Any:
    """None leaves it to its default."""
    text = text_of(field)
    if not text or (param.type == "boolean" and text == _UNSET):
        return None
    if param.type == "string":
        return text
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        if param.type in ("list", "object"):
            raise BadInput("usage", f"The param `{name}` is not JSON: {error}.") from None
        return text


def lifecycle(choices: ChoicesView, connection: Connection) -> Form[LifecycleView]:
    goal, name = Task("What is to be achieved?"), entry("from the goal")
    profile = Choice(choices.profiles, _WORKER)
    pack = entry(default_pack := operations.LifecycleStart().pack)
    constraints = FileField(connection, "a file of them (optional)")
    sandbox = SandboxChoice()

    def operation() -> operations.LifecycleStart:
        return operations.LifecycleStart(
            goal=goal.text,
            id=text_of(name) or None,
            pack=text_of(pack) or default_pack,
            profile=profile.value,
            constraints=constraints.upload() if constraints.value else None,
            sandbox=sandbox.on,
        )

    fields = {
        "Goal": goal,
        "Name": name,
        "Profile": profile,
        "Pack": pack,
        "Constraints": constraints,
        "Sandbox": sandbox,
    }
    note = "It is defined and planned first. Nothing is changed until you approve its plan."
    return Form("New lifecycle", "start", connection, fields, operation, note)
