"""Control characters in what agents write go nowhere that they could act."""

import re

from heeler.supervisor import text
from support.repos import commits, git

NASTY = "\x1b[31mred\x1b(B\x1b[m \x1b]0;title\x07\x1b]8;;http://x\x1b\\link\r\x08\x9b2J\u202e"
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def test_sequences_go_and_other_controls_become_visible():
    assert text.plain(f"{NASTY}\r\n\tnext\0\x1b") == "red link␍␈\ufffd2J\ufffd\n\tnext␀␛"
    assert text.one_line("a\x1b[1m\n\u2028 b") == "a b"
    assert text.without_nulls("\x1b[1m\0") == "\x1b[1m␀"


def test_none_reaches_a_commit_a_branch_or_a_terminal(heeler):
    (said := heeler.folder / "said").write_text(NASTY, "utf-8")
    tell = f'heeler step log --note "$(cat {said})"; heeler step done --summary "$(cat {said})"'
    heeler.run_plan(
        {"name": "a", "title": NASTY, "run": f"{commits('a')}; {tell}"},
    )
    run = heeler.shell(commits("lone"), "--wait", "--name", NASTY)
    heeler("plan", "land", "work", "--squash")
    heeler("land", run["id"], "--squash")

    commands = (("plan", "status", "work"), ("step", "show", "work/a"), ("status", "--all"))
    shown = [heeler.cli(*command).stdout for command in commands]
    shown += [git(heeler.repo, "log", "--format=%B")]
    assert all("red" in each and not CONTROL.search(each) for each in shown[1:]), shown
    assert not CONTROL.search(shown[0] + run["name"] + run["branch"])
