"""Each real CLI when it is logged out, rate-limited, or starts an agent of its own."""

import json
import shutil

import pytest

from support.model import Fail, Hold, Say, Shell
from support.waiting import until

pytestmark = pytest.mark.agents


@pytest.mark.parametrize(
    ("cli", "settings", "dialog"),
    [("claude", ".claude.json", "text style"), ("codex", ".codex/config.toml", "Sign in")],
)
@pytest.mark.long
def test_a_dialog_before_logging_in_blocks_and_is_not_answered(cli, settings, dialog, heeler, user):
    (user.home / settings).unlink()

    run = heeler.until_run(heeler("start", "--agent", cli, "1\ny\n"), state="blocked")

    heeler.until_screen(run, dialog)
    assert heeler("wait", run["id"], "--timeout", 1, code=None).get("result") is None
    assert dialog in heeler("peek", run["id"])["screen"]


@pytest.mark.thorough(but="pi")
def test_a_rate_limit_raises_an_alert_with_its_cause_and_starts_no_other_run(cli, heeler, script):
    for cue in ("LIMITED", "<plan_message"):
        script.on(cue, Fail(429, "out of biscuits"))

    heeler.start_plan({"name": "a", "prompt": "LIMITED", "agent": cli, "retries": 3})

    alert = until(lambda: heeler("step", "show", "work/a")["alert"], "an alert")
    assert "turn failed" in alert and "429" in alert
    [run] = heeler("status", "--all")["runs"]
    assert (run["state"], run["turn"], run["outcome"]) == ("idle", 2, "failed")


@pytest.mark.thorough(but="claude")
def test_an_agent_that_it_starts_is_not_taken_for_it(cli, heeler, script, model):
    heeler("integrate", cli, "--yes")
    headless = {"codex": "exec", "opencode": "run", "gemini": "--skip-trust -p"}
    inner = f"{cli} {headless.get(cli, '-p')}"
    heeler.configure(f"[profiles.worker]\nallow = {json.dumps([inner])}")
    after = Hold(Say("The outer answer."))
    script.on("OUTER", Shell(f"{inner} INNER", escalate=True), after)
    script.on("INNER", Say("The inner answer."))

    run = heeler("start", "--agent", cli, "OUTER")
    model.wait_for(lambda request: request.count("The inner answer."))

    during = heeler("status", run["id"])
    assert (during["state"], during["turn"], during["result"]) == ("working", 1, None)
    after.release()
    assert heeler("wait", run["id"])["result"] == "The outer answer."
    script.on("AGAIN", Say("Still me."))
    again = heeler("send", run["id"], "AGAIN", "--wait")
    assert (again["result"], again["conversation"]) == ("Still me.", during["conversation"])
    assert model.requests[-1].count("OUTER") == 1


@pytest.mark.thorough(but="codex")
def test_it_still_takes_messages_once_the_runtime_folders_were_deleted(cli, heeler, script):
    script.on("FIRST", Say("One."))
    script.on("SECOND", Say("Two."))
    run = heeler("start", "--agent", cli, "--profile", "scout", "--wait", "FIRST")

    with heeler.supervisor_frozen():
        for folder in (heeler.home.sockets, heeler.home.contacts, heeler.home.spool):
            shutil.rmtree(folder)

    assert heeler("send", run["id"], "SECOND", "--wait")["result"] == "Two."
