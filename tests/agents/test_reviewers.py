"""Each real CLI reviews a step's work, round after round."""

import pytest

from support.model import Call, Say
from support.puppets import Puppet, takes_messages

pytestmark = pytest.mark.agents


def verdict(word, note):
    return Call("step_verdict", {"verdict": word, "note": note}, server="heeler")


def test_a_reviewer_rejects_and_then_accepts_in_one_conversation(cli, heeler, script, model):
    takes_messages(heeler, "author", 'cat "$2" >>"$1"; sleep 999')
    heeler.configure(f'[profiles.critic]\nagent = "{cli}"')
    script.on("+nine", verdict("reject", "It must be ten."), Say("Rejected."))
    script.on("+ten", verdict("accept", "Good."), Say("Accepted."))
    heeler.start_plan({"name": "api", "prompt": "Price it.", "agent": "author", "review": "critic"})

    (author := Puppet.of(heeler, "work/api")).finish(price="nine\n")
    first = model.wait_for(lambda request: "+nine" in request.prompt and request.tools)
    assert first.offered("step_verdict", "heeler") and not first.offered("step_done", "heeler")
    if cli == "codex":
        assert "read-only" in str(first.body)
    else:
        writing = {"bash", "edit", "write", "run_shell_command", "replace", "write_file"}
        assert not writing & {tool.lower() for tool in first.tools}
    author.hear("It must be ten.")
    reviewer = heeler("status", heeler("step", "show", "work/api")["reviewer"])
    assert (reviewer["agent"], reviewer["cwd"]) == (cli, author.run["worktree"])
    author.finish(price="ten\n")

    step = heeler.wait_plan()["api"]
    assert (step["status"], step["reviewer"]) == ("done", reviewer["id"])
    assert [each["output"] for each in step["verdicts"]] == ["It must be ten.", "Good."]
    second = model.wait_for(lambda request: "+ten" in request.prompt and request.tools)
    assert second.count("+nine") == 1
    heeler.until_run(reviewer, state="closed", result="Accepted.")
