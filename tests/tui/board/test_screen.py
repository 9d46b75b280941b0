"""The Board screen, by keyboard in a real terminal."""

import pytest

from support.puppets import Puppet
from support.repos import git, make_repo

pytestmark = pytest.mark.usefixtures("puppets")


def test_make_a_plan_on_the_board_take_a_claim_away_and_remove_it(heeler, cockpit):
    terminal = cockpit(size=(80, 24))
    terminal.see("Nothing is running")
    terminal.fill("2", "no plans yet", "")
    terminal.fill("n", "New plan", "guide\r")
    terminal.see("Created guide.", "no steps yet")
    terminal.fill("+", "Add a step to guide", "write\t\tWrite [b]it.\r")
    terminal.see("Ready for anybody to claim.", "Write [b]it.")

    heeler("step", "claim", "guide/write", "--as", "ada")
    heeler("step", "log", "guide/write", "--note", "Half way.")
    terminal.see("Claimed by ada.")
    terminal.type("]]")
    terminal.see("ada: Half way.")
    terminal.fill("b", "ada holds `guide/write`", "n")
    terminal.see("Claimed by ada.", without=["ada holds"])
    terminal.fill("b", "ada holds `guide/write`", "y")
    terminal.see("Released write.")

    heeler("step", "claim", "guide/write", "--as", "bob")
    terminal.see("Claimed by bob.")
    terminal.fill("s", "Set the status of write", "lll\r")
    terminal.see("bob holds")
    terminal.type("y")
    terminal.see("write is done.")
    terminal.press("Escape")
    terminal.see("Done 1", "f shows them")
    terminal.fill("f", "1/1 closed", "D")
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
    terminal.fill("2", "acme/site", "/qbil")
    terminal.see("No plan matches")
    terminal.type("\x15bil\r")
    terminal.see("billing", without=["redesign"])
    terminal.press("Escape")
    terminal.see("redesign")
    terminal.fill("O", "one organisation", "acme\r")
    terminal.see("redesign", without=["billing"])
    terminal.press("Escape")
    terminal.see("billing")
    terminal.fill("R", "one repository", "shop\r")
    terminal.see("billing", without=["redesign"])


def test_check_a_plan_against_git_copy_its_call_and_send_it_to_an_agent(heeler, cockpit):
    heeler.start_plan({"name": "a", "text": "One."}, {"name": "b", "text": "Two."})
    lead = Puppet.start(heeler, "--profile", "lead", "--name", "boss")
    lead.answer()
    terminal = cockpit()
    terminal.tmux("set", "-s", "set-clipboard", "on")
    terminal.see("boss")
    terminal.fill("2", "0/2 closed", "C")
    terminal.see("Nothing can be checked")
    heeler("step", "set", "work/a", "done")
    git(heeler.repo, "commit", "--allow-empty", "-m", "Two\n\nHeeler-Step: work/b")
    terminal.type("\rC")
    terminal.see("Closed with no commit: a.", "not closed", " b: ")

    terminal.type("\ry")
    terminal.see("Copied")
    terminal.until(lambda: 'plan_status(plan="work")' in terminal.tmux("list-buffers"))
    terminal.fill("S", "Send work to", "boss\r")
    terminal.see("Message boss")
    terminal.type("Take b.\r")
    lead.hear("status work`. To add `text` steps, give `plan_create` its name. Take b.")
