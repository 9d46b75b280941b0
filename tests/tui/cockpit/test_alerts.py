"""Finding what needs the operator, in a real terminal."""

import json

import pytest

from support.heeler import alive
from support.puppets import Puppet

_ASKS = """
echo "agent $HEELER_RUN at work"
if grep -q ask "$1"; then
    {latch}
    heeler report --state blocked --note "May I drop the table?"
    printf 'Drop it? '; read answer; echo "dropping: $answer"
    heeler report --state working
fi
exec cat
"""


@pytest.mark.parametrize("size", [(80, 24), (200, 50)], ids=["80x24", "200x50"])
def test_among_twelve_runs_find_the_blocked_one_answer_it_and_return(heeler, cockpit, size):
    latch = heeler.latch("question")
    heeler.agent("busy", _ASKS.format(latch=latch.script))
    for number in range(12):
        task = "ask" if number == 10 else "work"
        heeler("start", "--agent", "busy", "--profile", "scout", "--name", f"run-{number}", task)
    terminal = cockpit(size=size)
    terminal.see("12", "┏ run-0 ")
    terminal.press("j", "j")
    terminal.see("┏ run-2 ", without=["Drop it?", "next alert"])

    latch.open()
    terminal.see("tab next alert", "┏ run-2 ")
    terminal.until(lambda: terminal.tmux("display", "-p", "#T#{window_bell_flag}")[:2] == "!1")
    assert terminal.tmux("display", "-p", "#{window_bell_flag}") == "1\n"
    terminal.press("Tab")
    terminal.see("┏ run-10 ", "Drop it?", "Needs you: May I drop the table?")
    terminal.type("\ryes\r")
    terminal.see("dropping: yes", without=["needs you"])
    terminal.press("C-]", "Tab")
    terminal.see("┏ run-2 ", without=["next alert", "go back"])


def test_a_result_stays_unread_until_seen_in_any_cockpit_or_command(heeler, cockpit, puppets):
    heeler.shell("echo awaited", "--name", "awaited", "--wait")
    Puppet.start(heeler, "--name", "busy")
    for name in ("first", "second"):
        heeler.until_run(heeler.shell(f"echo {name}", "--name", name), state="closed")
    one, other = cockpit(), cockpit()
    for terminal in (one, other):
        terminal.see("2 unread")

    one.press("Tab")
    one.see("┏ first")
    other.see("1 unread")
    heeler("result", "second")
    other.see(without=["unread"])
    heeler.kill_supervisor()
    cockpit().see("┏ busy", without=["unread"])


def test_a_plan_that_ends_out_of_sight_is_unread(heeler, cockpit):
    latch = heeler.latch("step")
    heeler.start_plan({"name": "only", "run": latch.script})
    heeler.shell("exec cat", "--name", "elsewhere")
    terminal = cockpit()
    terminal.see("2 working")
    terminal.press("G")
    terminal.see("┏ elsewhere")
    latch.open()
    terminal.see("1 unread")
    terminal.press("Tab")
    terminal.see("Done: 1 done.", "L land", without=["unread"])
    terminal.press("BTab")
    terminal.see("┏ elsewhere")


def test_an_alert_rings_and_notifies_once_and_its_text_stays_text(heeler, cockpit, puppets):
    told = heeler.folder / "told"
    command = ["sh", "-c", f'printf "%s|" "$@" >>{told}', "-", "{kind}", "{title}", "{message}"]
    heeler.configure(f'[cockpit]\nnotify = {json.dumps(command)}\nquiet = ["unread"]')
    run = Puppet.start(heeler, "--name", "asker")
    first, second = cockpit(), cockpit()

    def shows(terminal, *wanted):
        format = "#{pane_title}|#{window_bell_flag}"
        terminal.until(lambda: terminal.tmux("display", "-p", format)[:-1].split("|") == [*wanted])

    for terminal in (first, second):
        shows(terminal, "shop · heeler", "0")
    run.answer()
    shows(first, "●1 shop · heeler", "0")
    run("report", "--state", "blocked", "--note", "$(touch x) {kind} \x1b]2;y\a")
    for terminal in (first, second):
        shows(terminal, "!1 shop · heeler", "1")
    first.until(lambda: told.exists() and told.read_text())
    first.press("q")
    first.until(lambda: not alive(first.process.pid))
    assert "heeler" not in first.tmux("display", "-p", "#{pane_title}")

    heeler.start_plan({"name": "ok", "gate": "human"})
    second.until(lambda: "approval" in told.read_text())
    assert told.read_text() == (
        "question|Heeler: asker|Needs you: $(touch x) {kind} ␛]2;y␇|"
        "approval|Heeler: work/ok|Waits for your approval.|"
    )


def test_a_notify_command_that_fails_is_reported(heeler, cockpit):
    heeler.configure('[cockpit]\nnotify = ["no-such-notifier"]')
    terminal = cockpit()
    terminal.see("Nothing is running")
    heeler.start_plan({"name": "ok", "gate": "human"})
    terminal.see("Cannot run the notify command", "no-such-notifier")
