"""Each real CLI's own conversation is forked while it is open, and adopted once it is closed."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.model import Say, Shell
from support.real_agents import prompted
from support.repos import git
from support.terminal import Terminal
from support.waiting import until

pytestmark = pytest.mark.agents


def test_a_conversation_is_forked_while_open_and_then_adopted(cli, heeler, script, model, user):
    script.on("REMEMBER", Say("The word is biscuit."))
    script.on("BRANCH", Shell("git add draft && git commit -m Draft"), Say("Committed."))
    script.on("RECALL", Say("Still biscuit."))
    (heeler.repo / "draft").write_text("unsaved\n")
    command = [cli, *["--no-daemon"] * (cli == "codex"), *prompted(cli, "REMEMBER a word")]

    def listed():
        return heeler("adopt")["conversations"]

    def remembered():
        said = [each.text for each in model.requests[-1].messages if each.role == "assistant"]
        return "The word is biscuit." in said

    def transcript():
        if cli == "opencode":
            with closing(sqlite3.connect(next(user.home.rglob("opencode.db")))) as stored:
                parts = stored.execute("SELECT data FROM part WHERE session_id = ?", [had["id"]])
                return str(parts.fetchall()).encode()
        files = (
            each
            for each in user.home.rglob(f"*{had['id'][:8] if cli == 'gemini' else had['id']}.jsonl")
        )
        return b"".join(each.read_bytes() for each in files)

    with Terminal(command, cwd=heeler.repo, env=user.env) as own:
        own.see("The word is biscuit.")
        [had] = until(listed, "its conversation")
        until(lambda: b"The word is biscuit." in transcript(), "its answer to be saved")
        assert (had["agent"], had["cwd"], had["open"]) == (cli, str(heeler.repo), True)
        assert f"heeler fork {had['id']}" in heeler.error("adopt", had["id"], code=3)["next"]

        fork = heeler("fork", had["id"], "BRANCH off", "--wait")

        assert fork["result"] == "Committed." and remembered()
        assert git(fork["worktree"], "show", "HEAD:draft") == "unsaved"
        assert git(heeler.repo, "status", "--short") == "?? draft" and b"BRANCH" not in transcript()
        assert fork["conversation"] != had["id"] and fork["usage"]["output_tokens"] == 40
    until(lambda: not listed()[0]["open"], "it to be closed")

    run = heeler("adopt", had["id"][:13], "RECALL it", "--wait")

    assert run["result"] == "Still biscuit." and remembered()
    assert not model.requests[-1].count("BRANCH") and Path(run["cwd"]) == heeler.repo
    assert heeler("stop", run["id"])["state"] == "closed" and b"RECALL" in transcript()
    assert [each["id"] for each in listed()] == [had["id"]]
