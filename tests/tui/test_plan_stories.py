"""Plans that change, and the board, by keyboard in a real terminal."""

import pytest

from support.puppets import Puppet
from support.repos import commit, commits, git, make_repo

pytestmark = pytest.mark.usefixtures("puppets")


def fill(terminal, key, heading, text):
    terminal.type(key)
    terminal.see(heading)
    terminal.type(text)


def test_make_a_plan_on_the_board_take_a_claim_away_and_remove_it(heeler, cockpit):
    terminal = cockpit(size=(80, 24))
    terminal.see("Nothing is running")
    fill(terminal, "2", "no plans yet", "")
    fill(terminal, "n", "New plan", "guide\r")
    terminal.see("Created guide.", "no steps yet")
    fill(terminal, "+", "Add a step to guide", "write\t\tWrite [b]it.\r")
    terminal.see("Ready for anybody to claim.", "Write [b]it.")

    heeler("step", "claim", "guide/write", "--as", "ada")
    heeler("step", "log", "guide/write", "--note", "Half way.")
    terminal.see("Claimed by ada.")
    terminal.type("]]")
    terminal.see("ada: Half way.")
    fill(terminal, "b", "ada holds `guide/write`", "n")
    terminal.see("Claimed by ada.", without=["ada holds"])
    fill(terminal, "b", "ada holds `guide/write`", "y")
    terminal.see("Released write.")

    heeler("step", "claim", "guide/write", "--as", "bob")
    terminal.see("Claimed by bob.")
    fill(terminal, "s", "Set the status of write", "lll\r")
    terminal.see("bob holds")
    terminal.type("y")
    terminal.see("write is done.")
    terminal.press("Escape")
    terminal.see("Done 1", "f shows them")
    fill(terminal, "f", "1/1 closed", "D")
    terminal.see("This deletes `guide`")
    terminal.type("y")
    terminal.see("no plans yet")
    assert heeler("plan", "list")["plans"] == []


def test_the_board_finds_and_filters_the_plans_of_every_repository(heeler, cockpit):
    site = make_repo(heeler.folder / "site")
    git(site, "remote", "add", "origin", "git@example.invalid:acme/site.git")
    heeler("plan", "new", "redesign", cwd=site)
    heeler("plan", "new", "billing")
    terminal = cockpit()
    terminal.see("billing", without=["redesign"])
    fill(terminal, "2", "acme/site", "/qbil")
    terminal.see("No plan matches")
    terminal.type("\x15bil\r")
    terminal.see("billing", without=["redesign"])
    terminal.press("Escape")
    terminal.see("redesign")
    fill(terminal, "O", "one organisation", "acme\r")
    terminal.see("redesign", without=["billing"])
    terminal.press("Escape")
    terminal.see("billing")
    fill(terminal, "R", "one repository", "shop\r")
    terminal.see("billing", without=["redesign"])


def test_check_a_plan_against_git_copy_its_call_and_send_it_to_an_agent(heeler, cockpit):
    heeler.start_plan({"name": "a", "text": "One."}, {"name": "b", "text": "Two."})
    lead = Puppet.start(heeler, "--profile", "lead", "--name", "boss")
    lead.answer()
    terminal = cockpit()
    terminal.tmux("set", "-s", "set-clipboard", "on")
    terminal.see("boss")
    fill(terminal, "2", "0/2 closed", "C")
    terminal.see("Nothing can be checked")
    heeler("step", "set", "work/a", "done")
    git(heeler.repo, "commit", "--allow-empty", "-m", "Two\n\nHeeler-Step: work/b")
    terminal.type("\rC")
    terminal.see("Closed with no commit: a.", "not closed", " b: ")

    terminal.type("\ry")
    terminal.see("Copied")
    terminal.until(lambda: 'plan_status(plan="work")' in terminal.tmux("list-buffers"))
    fill(terminal, "S", "Send work to", "boss\r")
    terminal.see("Message boss")
    terminal.type("Take b.\r")
    lead.hear("heeler plan status work`. Take b.")


def test_reshape_a_paused_plan_from_the_rail_and_land_it(heeler, cockpit):
    heeler.start_plan(
        {"name": "ok", "gate": "human"},
        {"name": "one", "needs": ["ok"], "run": "false"},
        {"name": "spare", "needs": ["ok"], "run": "false"},
    )
    terminal = cockpit()
    terminal.see("Waits for your approval.")
    fill(terminal, "p", "Paused work.", "j")
    fill(terminal, "e", "Edit work/one", "\x7f" * 5)
    terminal.paste(commits("one"))
    terminal.see("git")
    terminal.type("\r")
    terminal.see("Saved one.")
    fill(terminal, "w", "Make one wait for", "spare\r")
    terminal.see("Waits for ok and spare.")
    fill(terminal, "W", "Stop one from waiting", "ok\r")
    terminal.see("Waits for spare.")
    fill(terminal, "kx", "Drop work/spare?", "\r")
    terminal.see("Dropped spare.")
    fill(terminal, "a", "Approve work/ok?", "\r")
    terminal.see("Approved ok.")
    fill(terminal, "G", "paused.", "p")
    terminal.see("3/3")
    fill(terminal, "L", "Land work", "\r")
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
    fill(terminal, "m", "I would take 8080.", "Take it.\r")
    worker.hear("Take it.")
    terminal.see("Sent to api.", without=["asking"])

    worker("step", "block", "--note", "No key.")
    worker.answer()
    terminal.see("Blocked: No key.")
    fill(terminal, "u", "Unblock work/api?", "It is in the vault.\r")
    worker = Puppet.of(heeler, "work/api", after=worker)
    worker.hear("It is in the vault.")
    fill(terminal, "X", "Abandon work?", "y")
    terminal.see("abandoned", "Dropped")


def test_a_sub_plan_nests_under_its_goal_and_goes_with_its_plan(heeler, cockpit):
    heeler.start_plan({"name": "web", "goal": "Build the page."})
    lead = Puppet.of(heeler, "work/web")
    lead("plan", "run", heeler.plan_file({"name": "cart", "prompt": "A cart."}, name="page"))
    commit(Puppet.of(heeler, "page/cart").run["worktree"], {"cart": "x"})
    lead.answer()
    terminal = cockpit()
    terminal.see("  ▾ page", "  ◐  cart", "It waits for its sub-plan", without=["asking"])
    fill(terminal, "D", "This deletes `work`", "y")
    terminal.see("Runs", without=["▾ page", "▾ work"])
