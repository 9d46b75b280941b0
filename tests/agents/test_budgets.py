"""Each real CLI is interrupted in the middle of a turn at its budget, and goes on afterwards."""

from pathlib import Path

import pytest

from support.heeler import alive, descendants
from support.model import INPUT_TOKENS, OUTPUT_TOKENS, Call, Hold, Say, Shell
from support.real_agents import MODELS
from support.waiting import until

pytestmark = pytest.mark.agents

EACH = INPUT_TOKENS + OUTPUT_TOKENS
UNPRICED = ("codex", "gemini")


@pytest.mark.thorough(but="pi")
def test_a_step_is_blocked_and_then_continues_its_conversation(cli, heeler, script, model):
    heeler.configure("".join(f"[prices.{name}]\ninput = 3\noutput = 15\n" for name in UNPRICED))
    script.on("CUE-1", Shell("echo half > draft"), Shell("true"), Hold(Say("Too dear.")))
    commit = Shell("git add draft && git commit -m Draft")
    script.on("is open again", commit, Call("step_done", {"summary": "Done."}, server="heeler"))

    step = heeler.run_plan(
        {"name": "a", "prompt": "CUE-1"}, agent=cli, budget={"usd": 1, "tokens": 2 * EACH}, code=5
    )["a"]

    assert (step["status"], step["block_kind"]) == ("blocked", "needs_input")
    first = heeler.until_run(step["run"], state="retained", outcome="aborted")
    assert heeler("usage")["total"]["tokens"] == 2 * EACH

    heeler("budget", "work", "--tokens", 10 * EACH)
    step = heeler.wait_plan()["a"]
    last = heeler.until_run(step["run"], state="closed")
    assert step["commits"] and last["conversation"] == first["conversation"]
    assert model.wait_for(lambda request: "is open again" in request.prompt).count("CUE-1") == 1
    [row] = heeler("usage", "--by", "model")["rows"]
    assert (row["name"], row["tokens"], row["partial"]) == (MODELS[cli], 5 * EACH, False)
    # A request costs $0.0006. Claude Code also pays for titles, which no transcript shows.
    assert 0.003 <= row["usd"] <= (0.0042 if cli == "claude" else 0.003)


def test_a_lone_run_loses_its_command_and_keeps_its_pane(cli, heeler, script):
    script.on("CUE-1", Shell("true"), Shell("echo > begun; tail -f begun"), Hold(Say("Too dear.")))
    script.on("there is room again", Say("Finished."))
    run = heeler("start", "--agent", cli, "--budget-tokens", 10 * EACH, "CUE-1")
    until(Path(run["worktree"], "begun").exists, "its command")
    commands = until(lambda: descendants(run["pid"], "tail"), "tail")
    heeler.until(lambda: heeler("status", run["id"])["usage"], "a count within the turn")

    heeler("budget", run["id"], "--tokens", EACH)

    stopped = heeler.until_run(run, state="idle", outcome="aborted")
    assert "budget" in stopped["reason"] and stopped["spent"]["partial"] == (cli in UNPRICED)
    until(lambda: not any(alive(each.pid) for each in commands), "its command to end")
    assert heeler.error("send", run["id"], "More.", code=3)["code"] == "over_budget"
    heeler("budget", run["id"], "--tokens", 10 * EACH)
    heeler.until_run(run, result="Finished.", turn=2)


def test_claudes_own_subagent_counts_while_it_works(heeler, script):
    script.on("CUE-1", Call("Agent", {"description": "Look", "prompt": "CUE-2"}), Hold(Say("No.")))
    script.on("CUE-2", *[Shell("true")] * 3, Hold(Say("Too dear.")))
    run = heeler("start", "--agent", "claude", "--budget-usd", 0.0024, "CUE-1")
    heeler.until(lambda: heeler("status", run["id"])["over_budget"], "its budget to be spent")
