"""The commands on workflows, and how a workflow is shown to people."""

import shlex

from ...supervisor.api import operations, views
from ...supervisor.api.declaration import Operation
from ...supervisor.text import listed
from . import plans
from .console import Console
from .render import render


def validate(console: Console, asked: operations.WorkflowValidate) -> int:
    from ...supervisor import config
    from ...supervisor.workflows import showing, templatefile

    file, settings = asked.template, config.load(console.home.config_file)
    return console.show(showing.validation(templatefile.read(file.name, file.data, settings)))


def start(console: Console, asked: operations.WorkflowStart) -> int:
    return plans.run(console, asked)


def show(console: Console, asked: Operation[views.WorkflowView]) -> int:
    return console.show(console.client.call(asked))


@render.register
def _(view: views.WorkflowView) -> str:
    rail, _, advice = render.dispatch(views.PlanView)(view).partition("\n\n")
    stages = ", ".join(_stage(name, stage) for name, stage in view.stages.items())
    board = f", on the board {view.board}" if view.board else ""
    lines = [f"Template: {view.template} {view.version}{board}", f"Stages: {stages}"]
    lines += [f"Review required: {shlex.quote(address)}" for address in view.review_required]
    if view.relinked is not None:
        lines.append(f"Linked again: {listed(view.relinked) or 'nothing was missing'}.")
    if view.state == "abandoned" and view.branches:
        lines.append(f"Branches: {' '.join(view.branches)}")
    return "\n\n".join(filter(None, [rail, "\n".join(lines), advice]))


def _stage(name: str, stage: views.StageView) -> str:
    fanned = stage.steps != [name] and stage.status != "pending"
    return f"{name} {stage.status}" + (f" ({len(stage.steps)})" if fanned else "")
