"""Conversations and branches are brought in from the cockpit."""

from support import conversations
from support.repos import git


def test_a_conversation_is_adopted_and_forked_and_a_branch_is_worked_on(heeler, cockpit):
    conversations.stand_in(heeler)
    claude = heeler.folder / "user/.claude"
    conversations.claude(claude, "c1", heeler.repo, "Fix the cart.")
    conversations.claude(claude, "c2", heeler.repo, "Explain the tax.", age=9)
    git(heeler.repo, "branch", "mine")
    terminal = cockpit(size=(80, 24))
    terminal.see("n new")

    def choose_tax():
        terminal.fill(":", "enter choose", "adopt\r")
        terminal.see("Adopt a conversation", "Fix the cart.", "Explain the tax.")
        terminal.type("tax\r")

    choose_tax()
    terminal.see("given --resume c2")
    choose_tax()
    terminal.see("Fork Explain the tax.", "is open in the run")
    terminal.type("\tsecond\r")
    terminal.see("Started second.")
    terminal.fill(":", "enter choose", "fork\r")
    terminal.see("Fork second")
    terminal.press("Enter")
    terminal.see("Started second-fork.")

    terminal.fill("n", "New run", "\t" * 6 + "mine\t\tx\r")
    terminal.see("`PR` is not a number.")
    terminal.press("BSpace", "Enter")
    terminal.see("Started mine.")
    assert heeler("status", "mine")["branch"] == "mine"
