"""Keys that come faster than the screen can follow, in a real terminal."""

import time

import pytest

from support.puppets import Puppet
from support.repos import commit

pytestmark = pytest.mark.usefixtures("puppets")

LEFT, BACKSPACE, BACK_TAB = "\x1b[D", "\x7f", "\x1b[Z"


def _pause():
    """Longer than it takes an operator to notice a wait."""
    time.sleep(1.5)


def test_a_plan_is_made_and_edited_in_one_burst_from_the_first_frame(heeler, cockpit):
    terminal = cockpit()
    terminal.see("heeler")
    terminal.type(
        f"2nguidx{BACKSPACE}e\r"
        f"+wite{LEFT * 3}r\t\tOne.\ntwo{BACKSPACE * 3}Two.\t\tdocs/\r"
        f"+check\t\tRead it.{BACK_TAB * 2}proof\r"
        "e Twice.\tA title\r"
    )
    terminal.see("Saved proof.")
    steps = heeler("plan", "status", "guide")["steps"]
    assert [(each["name"], each["text"], each["needs"], each["touches"]) for each in steps] == [
        ("write", "One.\nTwo.", [], ["docs/"]),
        ("proof", "Read it. Twice.", ["write"], []),
    ]
    assert steps[1]["title"] == "A title"


def test_keys_follow_the_palette_into_the_form_that_it_opens(heeler, cockpit):
    terminal = cockpit()
    terminal.see("Nothing is running")
    terminal.type("\x10new empty plan\rguide\rp")
    terminal.see("Paused guide.")


def test_keys_wait_for_the_changes_that_review_is_reading(heeler, cockpit):
    worker = Puppet.start(heeler, "--name", "lone")
    commit(worker.run["worktree"], {"notes": "one\ntwo\n"})
    worker.answer()
    terminal = cockpit()
    terminal.see("lone")
    terminal.type("3GcWhy two?\rsThat is all.\r")
    worker.hear("That is all.\n\nnotes:2\n> two\nWhy two?")


def test_a_refusal_drops_what_was_typed_for_after_it(heeler, cockpit):
    heeler("plan", "new", "guide")
    terminal = cockpit()
    terminal.see("guide")
    terminal.type("+a\rmore\r")
    terminal.see("`prompt` is empty.")
    terminal.type("\t\tDo it.\r")
    terminal.see("Added a.")


def test_an_enter_typed_ahead_does_not_answer_a_warning(heeler, cockpit):
    heeler.start_plan({"name": "write", "text": "Write."})
    heeler("step", "claim", "work/write", "--as", "me")
    terminal = cockpit()
    terminal.see("1 working")
    terminal.type("jslll\r\r")
    terminal.see("me holds")
    terminal.type("n")
    terminal.see("Set the status of write", without=["me holds", "Working…"])
    assert heeler("step", "show", "work/write")["status"] == "working"


def test_keys_wait_for_a_slow_start(heeler, cockpit):
    with heeler.supervisor_frozen():
        terminal = cockpit()
        terminal.see("Connecting…")
        _pause()
        terminal.type("nAll of this.")
        _pause()
    terminal.see("All of this.", "enter start")


def test_a_key_after_a_pause_leaves_a_wait_and_keeps_the_keys_behind_it(heeler, cockpit):
    terminal = cockpit()
    terminal.see("Nothing is running")
    terminal.type("\x10new empty plan\rguide")
    terminal.see("New plan", "guide")
    with heeler.supervisor_frozen():
        terminal.type("\rq")
        terminal.see("Working…")
        _pause()
        terminal.type("\x03\x10all of this")
        terminal.see("all of this", without=["New plan"])


def test_a_key_after_a_pause_gets_past_those_that_wait_for_the_start(heeler, cockpit):
    with heeler.supervisor_frozen():
        terminal = cockpit()
        terminal.see("Connecting…")
        terminal.type("\x10")
        _pause()
        terminal.type("?")
        terminal.see("Keys and glyphs")
