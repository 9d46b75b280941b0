"""An agent without a channel is typed at only if it opts in, and only when that is safe."""

import json

ECHO = """
heeler report --state idle
while printf '> ' && read -r first; do
  case $first in *heeler-delivery*) read -r line;; *) line=$first;; esac
  heeler report --result "got $line"
done
"""


def start(heeler, *, opts_in=True, script=ECHO):
    heeler.agent("echo", script)
    if opts_in:
        heeler.configure(f"input_prompt = {json.dumps('>')}")
    run = heeler("start", "--agent", "echo", "--profile", "scout")
    heeler.until_screen(run, ">")
    return run


def test_an_agent_that_has_not_opted_in_is_never_typed_at(heeler):
    run = start(heeler, opts_in=False)
    assert heeler.error("send", run["id"], "hello", code=3)["code"] == "no_channel"


def test_a_shell_is_never_typed_at(heeler):
    run = heeler.shell("heeler report --result ready; sh", "--wait")
    assert heeler.error("send", run["id"], "touch x", code=3)["code"] == "no_channel"


def test_an_agent_that_has_not_reported_itself_idle_is_not_typed_at(heeler):
    run = start(heeler, script="printf '> '; cat")
    heeler("send", run["id"], "hello")
    heeler.until_run(run, trouble="its agent has not reported itself idle")
    assert "hello" not in heeler("peek", run["id"])["screen"]


def test_a_message_waits_out_a_draft_and_copy_mode_and_arrives_once(heeler):
    run = start(heeler)
    heeler.type(run, "half")
    heeler("send", run["id"], "hello")
    heeler.until_run(run, trouble="its input line is not empty")
    heeler.tmux("copy-mode", "-t", run["pane"])
    heeler.until_run(run, trouble="somebody is scrolling in its pane")

    heeler.press(run, "q")
    heeler.press(run, "C-u")

    assert heeler("wait", run["id"])["result"] == "got hello"
    assert heeler("send", run["id"], "again", "--wait")["result"] == "got again"
    assert heeler("peek", run["id"])["screen"].count("hello") == 1


def test_a_message_cannot_end_its_own_paste(heeler):
    run = start(heeler)
    assert heeler("send", run["id"], "a\x1b[201~\x03b", "--wait")["result"] == "got a␛[201~␃b"


def test_a_message_for_an_agent_that_died_is_dropped(heeler):
    run = start(heeler)
    heeler.type(run, "half")
    heeler("send", run["id"], "hello")
    heeler.press(run, "C-c")
    heeler.until_run(run, state="closed", delivery="dropped")
    assert "hello" not in heeler("peek", run["id"])["screen"]
