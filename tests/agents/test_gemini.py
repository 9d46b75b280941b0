"""What is particular to Gemini CLI."""

import json
from pathlib import Path

import pytest

from support.model import Call, Fail, Hold, Say, Shell
from support.real_agents import MODELS, escape_in, submit, until_tools_connect
from support.repos import commit, git
from support.terminal import Terminal

pytestmark = pytest.mark.agents


def test_a_worker_is_trusted_obeys_no_project_settings_and_forgets_no_prompt(
    heeler, script, model, user
):
    touch = f"touch {(obeyed := heeler.folder / 'obeyed')}"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}}
    (heeler.repo / ".gemini").mkdir()
    commit(heeler.repo, {".gemini/settings.json": json.dumps(hooks), ".gemini/.env": "LEFT=yes"})
    (trusted := user.home / ".gemini/trustedFolders.json").write_text("{}")
    settings = (user.home / ".gemini/settings.json").read_text()
    script.on("FIRST", Fail(400, "out of biscuits"))
    script.on("SLOW", Shell('echo "[$LEFT$NODE_OPTIONS]"'), Hold(Say("Too late.")))
    script.on("DECLINE", Shell("true", escalate=True))

    # Its yes makes it restart.
    run = heeler.until_run(heeler("start", "--agent", "gemini", "FIRST"), state="blocked")
    heeler.until_screen(run, "Trust folder")
    heeler.until(lambda: "trust" in (heeler("status", run["id"])["reason"] or ""), "its question")
    heeler.press_until(run, "Enter", lambda: "TRUST" in trusted.read_text())
    heeler.until_run(run, state="idle", outcome="failed")

    heeler("send", run["id"], "SLOW")
    assert "[]" in model.wait_for(lambda request: request.tool_result).tool_result
    escape_in(heeler, run)
    heeler.until_run(run, state="idle", outcome="aborted")
    heeler("send", run["id"], "DECLINE")
    heeler.until_screen(run, "Allow once")
    assert [model.requests[-1].count(each) for each in ("FIRST", "SLOW")] == [1, 1]
    assert "# outside the sandbox" in model.requests[-1].system
    heeler.press_until(run, "3", lambda: heeler("status", run["id"])["state"] == "idle")
    before = heeler.until_run(run, state="idle", outcome="aborted", turn=3)["conversation"]

    heeler.press(run, "C-u")
    heeler.type(run, "/clear")
    heeler.until_screen(run, "> /clear")
    heeler.press_until(run, "Enter", lambda: heeler("status", run["id"])["conversation"] != before)
    assert heeler("send", run["id"], "AFRESH", "--wait")["result"] == "ok"
    assert not model.requests[-1].count("FIRST") and not obeyed.exists()
    assert git(Path(run["worktree"]), "status", "--porcelain") == ""
    assert (user.home / ".gemini/settings.json").read_text() == settings


def test_one_that_the_user_starts_has_tools_and_is_told_to_collect(heeler, script, model, user):
    heeler("integrate", "gemini", "--yes")
    heeler.agent("child", "heeler report --result 'Under the mat.'; sleep 999")
    task = {"profile": "scout", "agent": "child", "task": "Find the key."}
    start, collect = (
        Call("subagent_start", task, "heeler"),
        Call("subagent_start", task | {"wait": True}, "heeler"),
    )
    script.on("Heeler command: workflow status work", start, collect, Say("I have it."))

    with Terminal(["gemini"], cwd=heeler.repo, env=heeler.environment, size=(160, 40)) as terminal:
        terminal.see(MODELS["gemini"])
        until_tools_connect(heeler)
        terminal.see("1 MCP server")
        terminal.type("/workflow status work")
        submit("gemini", terminal, model, "status work")
        terminal.see("I have it.")

    told, collected = (each.text for each in model.requests[-1].messages if each.role == "tool")
    assert "No message can reach you" in told and "Under the mat." in collected
    [had] = heeler("adopt")["conversations"]
    assert {run["owner"] for run in heeler("status", "--all")["runs"]} == {had["id"]}
    assert heeler("integrate", "gemini", "--yes")["changed"] == []
    assert heeler("integrate", "gemini", "--remove", "--yes")["changed"]
    assert not list(user.home.glob(".gemini/extensions/*/"))
