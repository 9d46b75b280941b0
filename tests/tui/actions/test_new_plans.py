"""Starting work from the cockpit's forms, by keyboard in a real terminal."""

import pytest

from support.puppets import Puppet

pytestmark = pytest.mark.usefixtures("puppets")

TEMPLATE = """
name: greet
version: 1
params:
  who: {type: string, required: true}
  times: {type: number, default: 1}
roles:
  writer: {lane: profile}
stages:
  - id: hello
    role: writer
    body: Greet ${params.who}, ${params.times} times.
"""


def test_a_long_task_is_written_in_the_operators_editor(heeler, cockpit):
    (editor := heeler.folder / "editor").write_text(
        '#!/bin/sh\nprintf " Then this.\\nAnd this.\\n" >> "$1"\n'
    )
    editor.chmod(0o755)
    terminal = cockpit(env={"EDITOR": str(editor)})
    terminal.see("Nothing is running")
    terminal.type("nFirst this.\x07")
    terminal.see("First this. Then this.", "And this.")
    terminal.type("\t\t\tlong\r")
    terminal.see("Started long.")
    Puppet(heeler, heeler("status", "long")).hear("First this. Then this.\nAnd this.")


def test_an_editor_that_fails_costs_no_text(cockpit):
    terminal = cockpit(env={"EDITOR": "false"})
    terminal.see("Nothing is running")
    terminal.type("nKeep this.\x07")
    terminal.see("Keep this.", "$EDITOR")


def test_a_plan_file_is_chosen_among_the_repositorys(heeler, cockpit):
    (heeler.repo / "chores.yaml").write_text("name: chores\nsteps:\n- {name: a, run: 'true'}\n")
    terminal = cockpit()
    terminal.see("Nothing is running")
    terminal.type("N\r")
    terminal.see("chores.yaml")
    terminal.press("Down", "Enter")
    terminal.see("▾ chores", "1/1")


def test_a_workflows_form_has_its_params_and_roles(heeler, cockpit):
    (heeler.repo / "greet.workflow.yaml").write_text(TEMPLATE)
    terminal = cockpit()
    terminal.see("Nothing is running")
    terminal.type("Nworkflow\rgreet.workflow.yaml\r\r")
    terminal.see("Start greet", "role writer", "`who`")
    terminal.type("the world\t3\tl\r")
    terminal.see("Started greet")
    (plan,) = heeler("plan", "list")["plans"]
    writer = Puppet.of(heeler, f"{plan['name']}/hello")
    writer.hear("Greet the world, 3 times.")
    assert writer.run["profile"] == "scout"


def test_a_lifecycle_starts_from_its_goal(heeler, cockpit):
    terminal = cockpit()
    terminal.see("Nothing is running")
    terminal.type("Nlifecycle\rMake it faster.\tjob\r")
    terminal.see("Started job.")
    Puppet.of(heeler, "job/define").hear("Make it faster.")
