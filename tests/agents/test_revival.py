"""Each real CLI goes on with its conversation after the tmux server is killed."""

from pathlib import Path

import pytest

from support.model import Call, Hold, Say, Shell
from support.repos import git

pytestmark = pytest.mark.agents


@pytest.mark.thorough(but="claude")
def test_a_revived_run_has_its_conversation_and_its_worktree(cli, heeler, script, model):
    script.on("REMEMBER", Shell("echo draft > unsaved"), Say("The word is biscuit."))
    script.on("RECALL", Say("Still biscuit."))
    run = heeler("start", "--agent", cli, "REMEMBER a word", "--wait")

    heeler.kill_tmux()
    heeler.until_run(run, state="lost")
    revived = heeler("revive", run["id"])
    heeler.until_run(revived, state="idle")

    assert heeler("send", revived["id"], "RECALL it", "--wait")["result"] == "Still biscuit."
    said = [message.text for message in model.requests[-1].messages if message.role == "assistant"]
    assert "The word is biscuit." in said and model.requests[-1].count("REMEMBER a word") == 1
    assert revived["id"] != run["id"] and revived["worktree"] == run["worktree"]
    assert Path(run["worktree"], "unsaved").read_text() == "draft\n"
    heeler.until_run(run, state="closed")


@pytest.mark.thorough(but="claude codex pi gemini")
def test_a_plan_goes_on_from_the_middle_of_a_step(cli, heeler, script, model):
    script.on("BUILD", Shell("echo half > part && echo HALFWAY-$((1 + 1))"), Hold(Say("Never.")))
    heeler.start_plan(
        {"name": "a", "prompt": "BUILD it", "agent": cli},
        {"name": "b", "needs": "a", "run": "test -f part"},
    )
    model.wait_for(lambda request: "HALFWAY-2" in (request.tool_result or ""))
    run = heeler("status", heeler("step", "show", "work/a")["run"])
    if cli != "opencode":  # It asks its model only about what it has stored.
        heeler.until_saved(run, "HALFWAY-2")

    heeler.kill_tmux()
    assert heeler.wait_plan(code=5)["a"]["block_kind"] == "transient"
    finish = Call("step_done", {"summary": "Built."}, server="heeler")
    script.on("BUILD", Shell("git add part && git commit -m Part"), finish)
    heeler("revive", "--all")

    assert heeler.wait_plan()["b"]["status"] == "done"
    assert git(heeler.repo, "show", "heeler/work/b:part") == "half"
    assert model.requests[-1].count("HALFWAY-2") == 1
