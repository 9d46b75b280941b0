"""Pictures of the forms that start things. Those for runs and steps are with the cockpit's."""

from pathlib import Path

import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor.api import operations, views
from heeler.supervisor.model.workflows import Param
from support import scenes
from support.scenes import SMALL

TEMPLATE = views.TemplateView(
    name="cover-modules",
    description="Write tests for each module that lacks them.",
    params={
        "folder": Param(type="string", required=True),
        "threshold": Param(type="number", default=80),
        "strict": Param(type="boolean", default=False),
    },
    roles=["scout", "tester"],
)
ANSWERS = {
    operations.FindFiles: views.FileList(files=["plans/audit.yaml", "plans/bugfix.yaml"]),
    operations.ReadTemplate: TEMPLATE,
    operations.Start: BadInput("usage", "A worker needs a task.", "Say what it should do."),
}


@pytest.mark.parametrize(
    ("keys", "showing"),
    [
        pytest.param("N", "A plan, a workflow", id="kinds"),
        pytest.param("N enter |plans/audit.yaml| down", "Run a plan file", id="plan_file"),
        pytest.param("N enter |plans/audit.yaml| enter", "Type a file's path", id="no_file"),
        pytest.param("N l i f e enter", "New lifecycle", id="lifecycle"),
        pytest.param("n enter", "needs a task", id="refused"),
        pytest.param("ctrl+p g c enter", "enter run", id="command"),
    ],
)
def test_after(picture, keys, showing):
    assert picture(scenes.cockpit(scenes.update(), answers=ANSWERS), SMALL, keys, [showing])


def test_a_workflows_params_and_roles(picture):
    found = views.FileList(files=[str(Path(__file__))])
    app = scenes.cockpit(scenes.update(), answers=ANSWERS | {operations.FindFiles: found})
    keys = "N w o r k f enter |Template| down enter"
    assert picture(app, SMALL, keys, ["Start cover-modules"])
