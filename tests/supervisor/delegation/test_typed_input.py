"""An agent without a channel is typed at only if it opts in, and only when that is safe."""

import json
import sys

import pytest

from heeler.supervisor.delegation import typed_input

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


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
def test_a_line_arrives_whole_or_is_refused_by_its_bytes(heeler):
    run = start(heeler, script=ECHO.replace("got $line", '$(printf %s "$line" | wc -c)'))
    for line in ("x" * 4096, "店" * 1366, "\x01" * 1366, "short\n" + "x" * 6000):
        error = heeler.error("send", run["id"], line, code=3)
        assert (error["code"], "4,095" in error["message"]) == ("line_too_long", True)
    assert heeler("status", run["id"])["delivery"] is None
    assert heeler("send", run["id"], "店" * 1365, "--wait")["result"] == "4095"


def test_the_limit_on_macos_is_lower(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert typed_input.longest_line() == 1023


def test_an_agent_that_takes_keys_as_they_come_gets_a_line_of_any_length(heeler):
    counting = ECHO.replace("got $line", "${#line}")
    run = start(heeler, script=f"stty -icanon -echo\n{counting}")
    assert heeler("send", run["id"], "x" * 20000, "--wait")["result"] == "20000"


def test_a_long_line_that_had_to_wait_fails_its_turn_and_holds_nothing_up(heeler):
    run = start(heeler)
    heeler.type(run, "half")
    heeler("send", run["id"], "x" * 6000)
    heeler.press(run, "C-u")
    failed = heeler("wait", run["id"], code=1)
    assert (failed["delivery"], "6,000 bytes" in failed["result"]) == ("dropped", True)
    assert heeler("send", run["id"], "again", "--wait")["result"] == "got again"


def test_a_result_with_a_long_line_waits_to_be_fetched_and_the_next_passes_it(heeler):
    heeler.agent("lead", "heeler report --state idle; printf '> '; exec cat >/dev/null")
    heeler.configure("input_prompt = '>'")
    lead = heeler("start", "--agent", "lead", "--profile", "lead")
    heeler.until_screen(lead, ">")
    options = ("--profile", "scout")
    long = heeler.shell("printf %6000s x | tr ' ' x", *options, env={"HEELER_RUN": lead["id"]})
    heeler.until(lambda: "6,000 bytes" in (heeler("status", long["id"])["trouble"] or ""))

    short = heeler.shell("echo Short.", *options, env={"HEELER_RUN": lead["id"]})
    heeler.until_run(short, delivery="delivered")
    assert heeler("status", long["id"])["delivery"] == "queued"


def test_a_plans_message_with_a_long_line_is_refused(heeler):
    heeler.agent("echo", ECHO.replace("--state idle", "--result Asked."))
    heeler.configure("input_prompt = '>'")
    heeler.start_plan({"name": "a", "agent": "echo", "prompt": "Go.", "checkin": True})
    heeler.until_screen("work/a", ">")
    heeler.until_run("work/a", state="idle")
    refusal = heeler.error("message", "send", "work/a", "x" * 6000, code=3)
    assert refusal["code"] == "line_too_long"
