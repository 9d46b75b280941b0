"""Subagents and residue, as an operator meets them in a real terminal."""

from pathlib import Path

import pytest

from support.puppets import Puppet

pytestmark = pytest.mark.usefixtures("puppets")


def test_a_subagent_nests_under_its_parent_with_its_delivery_and_cost(heeler, cockpit):
    lead = Puppet.start(heeler, "--profile", "lead", "--name", "boss")
    child = Puppet(heeler, lead("start", "--profile", "scout", "--name", "kid", "Look."))
    terminal = cockpit()
    terminal.see("◐  boss", "  ◐  kid")

    lead.deaf.touch()
    child.signal("result", text="Seen.", usage={"input_tokens": 1200, "cost": 0.25})
    terminal.see("undelivered", "1 stuck", "1.2k tokens  $0.25")
    terminal.press("Tab")
    terminal.see("A message cannot get through")
    lead.deaf.unlink()
    terminal.see("delivered", without=["undelivered", "stuck"])

    terminal.press("m")
    terminal.see("Message kid")
    terminal.type("Look closer.\r")
    child.hear("Look closer.")


def test_after_tmux_is_killed_see_what_happened_and_bring_everything_back(heeler, cockpit):
    latch, second = heeler.latch("script"), heeler.latch("guard")
    heeler.start_plan(
        {"name": "build", "prompt": "Build."},
        {"name": "check", "run": latch.script, "guard": second.script},
        {"name": "after", "needs": ["build", "check"], "run": "cat draft"},
    )
    builder = Puppet.of(heeler, "work/build")
    second.open()  # The cockpit opens on whichever run began first.
    (Path(builder.run["worktree"]) / "draft").write_text("not committed")
    lone = Puppet.start(heeler, "--name", "lone")
    latch.reached()
    terminal = cockpit(size=(80, 24))
    terminal.see("┏ build")

    heeler.kill_tmux()
    terminal.see("build and lone were lost with tmux", "No work is gone", "R revive all")
    terminal.press("4")
    terminal.see("lost", "lone", "work/build")
    terminal.press("1", "R")
    terminal.see("Revived", without=["were lost"])
    revived = Puppet.of(heeler, "work/build", after=builder)
    assert revived.run["conversation"] == builder.run["conversation"]
    assert heeler("status", "lone")["conversation"] == lone.run["conversation"]

    # A script is not run again unasked.
    terminal.press("Tab")
    terminal.see("╭ check ", "r retry")
    latch.open()
    terminal.press("r")
    revived.finish(more="work")
    terminal.see("3/3")
    assert heeler.wait_plan()["after"]["handoff"]["summary"] == "not committed"


def test_the_recovery_screen_follows_the_disk_and_discards_only_for_the_typed_id(heeler, cockpit):
    run = Puppet.start(heeler, "--name", "quitter", task="A task to preview.")
    terminal = cockpit()
    terminal.see("quitter")
    terminal.press("4")
    terminal.see("Nothing is left over.")

    (torn := Path(run.run["locator"]).with_name("torn.json")).write_text("{")
    terminal.see("malformed", "torn")
    terminal.press("x")
    terminal.see("Heeler leaves this alone.")
    torn.unlink()
    terminal.see("Nothing is left over.")

    heeler("stop", run.id)
    terminal.see("retained", "the journal has it retained", "A task to preview.")
    terminal.press("Enter")
    terminal.see(f"Type {run.id}")
    terminal.type("y\r")
    terminal.press("C-u")
    assert run.status()["state"] == "retained"
    terminal.type(f"{run.id}\r")
    terminal.see("Nothing is left over.", f"Cleaned up {run.id}")
    terminal.press("1")
    terminal.see("Runs")


@pytest.mark.parametrize("key", ["x", "D"])
def test_a_steps_kept_worktree_goes_once_it_holds_no_work(heeler, cockpit, key):
    heeler.start_plan({"name": "write", "text": "Write."})
    worktree = Path(heeler("step", "claim", "work/write", "--as", "me", "--worktree")["worktree"])
    (unsaved := worktree / "unsaved").touch()
    heeler("step", "set", "work/write", "dropped", "--yes")
    terminal = cockpit()
    terminal.see("write")
    terminal.press("4")
    terminal.see("Kept its worktree", "heeler recover work/write")

    terminal.press(key)
    terminal.see("Clean up work/write?")
    terminal.press("Enter")
    terminal.until(lambda: len(heeler.events("step.retained")) == 2, "a second try")
    assert unsaved.exists()

    unsaved.unlink()
    terminal.press(key)
    terminal.see("Clean up work/write?")
    terminal.press("Enter")
    terminal.see("Nothing is left over.", "Cleaned up work/write")
    assert not worktree.exists()


def test_old_history_is_pruned_after_a_question_and_leaves_the_screen(heeler, cockpit):
    heeler.shell("true", "--profile", "scout", "--name", "spent", "--wait")
    terminal = cockpit()
    terminal.see("spent")
    terminal.press("4")
    terminal.see("H prune")
    terminal.press("H")
    terminal.see("30d")
    terminal.type("\t\t\x15\x0b0s\r")
    terminal.see("This removes 1 closed run")
    terminal.press("y")
    terminal.see("Removed 1 run")
    terminal.press("1")
    terminal.see("Nothing is running", without=["spent"])
