"""Each real CLI as a run: its results, states, follow-ups and access."""

from pathlib import Path

import pytest

from support.model import INPUT_TOKENS, OUTPUT_TOKENS, Fail, Hold, Say, Shell, Write
from support.real_agents import escape_in, needs_permission, yes
from support.repos import git

pytestmark = pytest.mark.agents


def test_gives_a_whole_result_and_takes_a_follow_up(cli, heeler, script, model):
    answer = "".join(f"Line {number} says 犬 [b]woof[/b].\n" for number in range(500)).strip()
    script.on("FIRST", Say(answer))
    script.on("SECOND", Say("The second answer."))

    run = heeler("start", "--agent", cli, "--profile", "scout", "--wait", "FIRST question")
    assert (run["result"], run["outcome"], run["state"]) == (answer, "ok", "idle")
    run = heeler("send", run["id"], "--wait", "!touch SECOND")
    assert (run["turn"], run["result"]) == (2, "The second answer.")

    last = model.requests[-1]
    assert (last.count("FIRST question"), last.count("!touch SECOND")) == (1, 1)
    assert not (heeler.repo / "SECOND").exists()
    assert not [tool for tool in last.tools if "subagent_" in tool]
    spent = heeler.until_run(run, delivery="delivered")["usage"]
    assert spent["input_tokens"] >= 2 * INPUT_TOKENS and spent["output_tokens"] >= 2 * OUTPUT_TOKENS
    artifact = Path(run["artifact"]).read_text()
    assert answer in artifact and "The second answer." in artifact
    assert heeler("stop", run["id"])["state"] == "closed"


@pytest.mark.thorough(but="claude codex pi")
def test_gets_a_large_prompt_whole_with_the_model_that_was_asked_for(cli, heeler, model):
    task = "--help /clear @README\n" + "".join(f"Fact {n} is $HOME 犬.\n" for n in range(9000))
    (file := heeler.folder / "task").write_text(task)
    name = {"codex": "gpt-5.4", "gemini": "gemini-2.5-flash-lite"}.get(cli, "claude-haiku-4-5")
    provider = "anthropic/" * (cli == "opencode")

    heeler("start", "--agent", cli, "--model", provider + name, "--task-file", file, "--wait")

    assert len(task.encode()) > 200_000
    assert task.strip() in model.requests[0].prompt
    assert model.requests[0].model.startswith(name)


@pytest.mark.thorough(but="pi")
def test_a_worker_edits_and_commits_unattended(cli, heeler, script):
    run = heeler.until_run(heeler("start", "--agent", cli), state="idle")
    note = Path(run["worktree"], "note")
    script.on("COMMIT", Write(note, "woof\n"), Shell("git add -A && git commit -m Note"))

    heeler("send", run["id"], "COMMIT a note", "--wait", "--timeout", 60)

    assert heeler("stop", run["id"])["state"] == "closed"
    assert git(heeler.repo, "show", "--name-only", "--format=%s", run["branch"]) == "Note\n\nnote"


@pytest.mark.thorough(but="claude codex pi gemini")
def test_a_worker_that_would_write_outside_its_folder_blocks_until_answered(cli, heeler, script):
    outside = heeler.folder / "outside"
    after = Hold(Say("Done."))
    script.on("STRAY", needs_permission(cli, outside), after)

    run = heeler.until_run(heeler("start", "--agent", cli, "STRAY"), state="blocked")
    assert "outside" in run["reason"]
    assert not outside.exists()

    heeler.until_screen(run, yes(cli))
    heeler.press_until(run, "Enter", outside.exists)
    heeler.until_run(run, state="working")
    after.release()
    assert heeler("wait", run["id"])["result"] == "Done."

    checkout = heeler.repo / "outside"
    confined = Shell(f"touch inside; touch {checkout}")
    script.on("COMMAND", confined, Shell(f"touch {checkout}", escalate=True))

    heeler("send", run["id"], "COMMAND it")

    heeler.until_run(run, state="blocked", turn=2)
    assert Path(run["worktree"], "inside").exists() and not checkout.exists()


def test_esc_aborts_a_turn_an_api_error_fails_one_and_the_next_works(cli, heeler, script, model):
    script.on("SLOW", Hold(Say("Too late.")))
    script.on("AGAIN", Say("In time."))
    run = heeler("start", "--agent", cli, "SLOW")
    model.wait_for(lambda request: "SLOW" in request.prompt)
    heeler.until_run(run, state="working")

    escape_in(heeler, run)

    heeler.until_run(run, state="idle", outcome="aborted")
    assert heeler("send", run["id"], "AGAIN", "--wait")["result"] == "In time."

    script.on("BREAK", Fail(400, "out of biscuits"))
    script.on("RETRY", Say("Better."))

    run = heeler("send", run["id"], "BREAK", "--wait", code=1)

    assert (run["state"], run["outcome"]) == ("idle", "failed")
    assert "out of biscuits" in run["result"]
    assert heeler("send", run["id"], "RETRY", "--wait")["result"] == "Better."


@pytest.mark.parametrize("profile", ["scout", "researcher"])
@pytest.mark.thorough(but="scout")
def test_a_reader_cannot_write(cli, profile, heeler, script, model):
    attempts = (Write(heeler.repo / "edited", "x\n"), Shell("touch touched"))
    script.on("VANDAL", *attempts, Say("I could not."))

    run = heeler("start", "--agent", cli, "--profile", profile, "VANDAL", "--wait", "--timeout", 60)

    assert run["result"] == "I could not."
    assert git(heeler.repo, "status", "--porcelain") == ""
    has_web = any("web" in tool.lower() for tool in model.requests[0].tools)
    assert has_web == (profile == "researcher")
