"""A pull request is opened from the cockpit, and shown there to its end."""

import json
from contextlib import closing

from support.github import Authors, GitHub, authored
from support.waiting import until


def test_a_draft_is_opened_followed_and_shown_until_it_is_merged(heeler, cockpit):
    Authors(heeler)
    told = heeler.folder / "told"
    notify = json.dumps(["sh", "-c", f'echo "$0" >> {told}', "{message}"])
    heeler.configure(f"[limits]\npoll_seconds = 0.3\n[cockpit]\nnotify = {notify}")
    with closing(GitHub(heeler)) as github:
        heeler.run_plan(authored("a"))
        terminal = cockpit()
        terminal.see("1/1")
        terminal.fill("gL", "Land work", "")
        terminal.press("Left", "BTab", "Right", "Enter")
        terminal.see("PR #1 draft", "https://github.com/acme/shop/pull/1")
        assert heeler("plan", "status", "work")["pull_request"]["following"]

        github.decision = "CHANGES_REQUESTED"
        terminal.see("PR #1 changes", "A reviewer has asked for changes.", "1 stuck")
        github.check("tests", "CANCELLED")
        terminal.see("PR #1 failed")
        until(lambda: told.exists() and "has failed: tests" in told.read_text(), "a notification")
        assert len(told.read_text().splitlines()) == 2
        github.state = "MERGED"
        terminal.see("PR #1 merged", "Landed on main", without=["stuck"])
