"""Plans and steps that change, by keyboard in a real terminal."""

import pytest

from support.puppets import Puppet
from support.repos import commit, commit_step, commits, git

pytestmark = pytest.mark.usefixtures("puppets")


def test_reshape_a_paused_plan_from_the_rail_and_land_it(heeler, cockpit):
    heeler.start_plan(
        {"name": "ok", "gate": "human"},
        {"name": "one", "needs": ["ok"], "run": "false"},
        {"name": "spare", "needs": ["ok"], "run": "false"},
    )
    terminal = cockpit()
    terminal.see("Waits for your approval.")
    terminal.fill("p", "Paused work.", "j")
    terminal.fill("e", "Edit work/one", "\x7f" * 5)
    terminal.paste(commits("one"))
    terminal.see("git")
    terminal.type("\r")
    terminal.see("Saved one.")
    terminal.fill("w", "Make one wait for", "spare\r")
    terminal.see("Waits for ok and spare.")
    terminal.fill("W", "Stop one from waiting", "ok\r")
    terminal.see("Waits for spare.")
    terminal.fill("kx", "Drop work/spare?", "\r")
    terminal.see("Dropped spare.")
    terminal.fill("a", "Approve work/ok?", "\r")
    terminal.see("Approved ok.")
    terminal.fill("G", "paused.", "p")
    terminal.see("3/3")
    terminal.fill("L", "Land work", "\r")
    terminal.see("Landed on main")
    assert (
        git(heeler.repo, "rev-parse", "HEAD")
        == heeler("plan", "status", "work")["landings"][0]["commit"]
    )
    assert (heeler.repo / "one").exists()


def test_answer_a_check_in_then_reopen_unblock_and_abandon(heeler, cockpit):
    heeler.start_plan({"name": "api", "prompt": "Build.", "checkin": True})
    worker = Puppet.of(heeler, "work/api")
    terminal = cockpit()
    worker("message", "send", "Which port? I would take 8080.", "--summary", "Which port?")
    terminal.see("It asks: Which port?", "1 asking")
    terminal.fill("m", "I would take 8080.", "Take it.\r")
    worker.hear("Take it.")
    terminal.see("Sent to api.", without=["asking"])

    worker("step", "block", "--note", "No key.")
    worker.answer()
    terminal.see("Blocked: No key.")
    terminal.fill("u", "Unblock work/api?", "It is in the vault.\r")
    worker = Puppet.of(heeler, "work/api", after=worker)
    worker.hear("It is in the vault.")
    terminal.fill("X", "Abandon work?", "y")
    terminal.see("abandoned", "Dropped")


def test_a_sub_plan_nests_under_its_goal_and_goes_with_its_plan(heeler, cockpit):
    heeler.start_plan({"name": "web", "goal": "Build the page."})
    lead = Puppet.of(heeler, "work/web")
    lead("plan", "run", heeler.plan_file({"name": "cart", "prompt": "A cart."}, name="page"))
    commit(Puppet.of(heeler, "page/cart").run["worktree"], {"cart": "x"})
    lead.answer()
    terminal = cockpit()
    terminal.see("  ▾ page", "  ◐  cart", "It waits for its sub-plan", without=["asking"])
    terminal.fill("D", "This deletes `work`", "y")
    terminal.see("Runs", without=["▾ page", "▾ work"])


def test_a_landing_that_fails_offers_a_mend_and_lands_when_that_is_done(heeler, cockpit):
    check = "test ! -e b || test -e mended"
    heeler.run_plan(commit_step("a", verify=check), commit_step("b"))
    terminal = cockpit()
    terminal.see("2/2")
    terminal.fill("L", "Land work", "\r")
    terminal.see("These fail together: work/a, work/b.", "Press enter to have an agent mend it.")
    terminal.type("\r")
    terminal.see("2/3", without=["Checks"])
    Puppet.of(heeler, "work/mend").finish(mended="x")
    terminal.see("Landed on main", "It is tested.")


def test_the_question_at_a_gate_says_that_the_merged_work_fails(heeler, cockpit):
    gate = {"name": "ok", "needs": ["a"], "gate": "human"}
    heeler.run_plan(commit_step("a"), gate, verify="test ! -e a", code=5)
    terminal = cockpit()
    terminal.see("Waits for your approval. The merged work fails")
    terminal.type("a")
    terminal.see("Approve work/ok?", "│  The merged work fails: `test ! -e a` exited 1.")


def test_stop_a_claimed_step_and_learn_what_frees_those_behind_a_dropped_one(heeler, cockpit):
    heeler.start_plan({"name": "a", "text": "Do it."}, commit_step("b", "a"), commit_step("c", "b"))
    heeler("step", "claim", "work/a", "--as", "me")
    terminal = cockpit()
    terminal.see("work")
    terminal.fill("gjx", "Stop work/a?", "\r")
    terminal.see("Stopped a.")
    terminal.fill("jx", "Drop work/b?", "\r")
    terminal.see("is still held")
