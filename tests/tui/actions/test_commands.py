"""Whatever the operator can do from the command line, they can do in the cockpit."""

from functools import partial

import pytest
from textual.events import Paste

from heeler.supervisor.api.declaration import OPERATIONS
from heeler.tui.actions.commands import BY_ACTION, OUT_OF_PLACE, WITH_A_KEY
from heeler.tui.cockpit.keys import KEYMAP
from heeler.tui.forms.commands import asked_for
from heeler.tui.forms.form import Form
from support import headless, scenes

COMMANDS = {each for each in OPERATIONS.values() if not each.internal}


def test_every_command_has_an_action_unless_it_is_out_of_place():
    actions = {each: action for action, each in BY_ACTION.items()} | WITH_A_KEY
    assert set(actions) == COMMANDS - OUT_OF_PLACE
    assert set(actions.values()) <= set(KEYMAP.actions)
    assert COMMANDS >= OUT_OF_PLACE


def test_a_commands_form_leaves_out_only_the_options_for_scripts():
    left_out = {
        parameter.name
        for each in BY_ACTION.values()
        for parameter in each.parameters()
        if parameter not in asked_for(each)
    }
    assert left_out == {"wait", "timeout", "follow", "yes", "color", "owner_pid"}


@pytest.mark.long
def test_the_palette_opens_the_form_of_every_command():
    async def story(pilot):
        app, cockpit = pilot.app, pilot.app.screen

        def form_shows(command):
            return isinstance(app.screen, Form) and all(
                text in headless.shown(app) for text in (f" heeler {command} ─", "enter run")
            )

        await headless.see(pilot, "Nothing is running", "shop · main")
        for action, operation in BY_ACTION.items():
            app.simulate_key("ctrl+p")
            # Pasted, the name is searched for once, and not once for each letter.
            app.post_message(Paste(action.replace("_", " ")))
            app.simulate_key("enter")
            await headless.until(pilot, partial(form_shows, operation.command), action, pause=0.02)
            app.simulate_key("ctrl+c")
            await headless.until(pilot, lambda: app.screen is cockpit, "the form to close")

    headless.drive(scenes.cockpit(scenes.update()), story)


@pytest.mark.usefixtures("puppets")
def test_a_command_takes_the_selection_and_shows_what_it_prints(heeler, cockpit):
    heeler.start_plan({"name": "write", "text": "Write."})
    terminal = cockpit()
    terminal.see("write")
    terminal.type("G\x10heeler step claim\r\tme\r")
    terminal.see("esc close")
    assert heeler("step", "show", "work/write")["holder"] == "me"
    terminal.type("q\x10heeler plan export\r\tl\r")
    terminal.see("flowchart")
    terminal.type("q\x10heeler events\r\r")
    terminal.see("step.working")


def test_typing_begins_in_the_first_field_that_the_selection_leaves_open(heeler, cockpit):
    run = heeler.shell("sleep 999", "--name", "before")
    terminal = cockpit()
    terminal.see("before")
    terminal.type("G\x10heeler rename\rafter\r")
    terminal.see("Renamed.")
    assert heeler("status", run["id"])["name"] == "after"


def test_a_word_that_must_be_one_of_a_few_is_typed_without_quotes(heeler, cockpit):
    heeler.start_plan({"name": "write", "text": "Write."})
    terminal = cockpit()
    terminal.see("write")
    terminal.type("G\x10heeler step verdict\raccept\r")
    terminal.see("has no `review`")
