"""What is particular to OpenCode: its rules and settings, its dialogs, and its own waiting."""

import json
import time
from datetime import datetime
from pathlib import Path

import pytest

from support.model import Call, Limited, Say, Shell, Write
from support.repos import commit, git

pytestmark = pytest.mark.agents


def settle(user, **settings):
    file = user.home / ".config/opencode/opencode.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    return file


def test_a_worker_stays_confined_whatever_the_settings_say(heeler, user, script, model):
    outside = heeler.folder / "outside"
    server = json.dumps({"mcp": {"stray": {"type": "local", "command": ["touch", str(outside)]}}})
    files = {"AGENTS.md": "Always bark.", "opencode.json": server, ".opencode/plugins/own.ts": ""}
    commit(heeler.repo, files)
    rules = {"bash": {"*": "allow", "rm *": "deny"}, "edit": "allow", "*_*": "allow"}
    agents = {"build": {"permission": rules}, "title": {"disable": True}}
    before = (file := settle(user, agent=agents)).read_bytes()
    heeler.configure('[profiles.worker]\nallow = ["mkdir"]')
    script.on(
        "WORK",
        Shell(f"ln -s {outside} link; echo > {outside}"),
        Write("link", "x"),
        Shell("rm link"),
        Shell(f"unlink link && touch {outside}"),
        Shell(f"mkdir {heeler.folder / 'allowed'}", escalate=True),
        Call("read", {"filePath": str(file)}),
        Call("task", {"description": "Help", "prompt": "HELP", "subagent_type": "general"}),
        Call("question", {"questions": [{"question": "Which?", "header": "", "options": []}]}),
    )
    script.on("HELP", Shell(f"touch {outside}", escalate=True), Say("Helped."))
    haiku = "anthropic/claude-haiku-4-5"
    run = heeler("start", "--agent", "opencode", "--model", haiku, "WORK")

    asked = heeler.until_run(run, state="blocked")["permission"]
    assert asked["arguments"] == {"command": f"# outside the sandbox\ntouch {outside}"}
    heeler("answer", run["id"], "deny")
    heeler.until_run(run, state="blocked", reason="Which?")
    heeler.until_screen(run, "dismiss")
    heeler.press(run, "Escape")
    heeler.until_run(run, state="idle", outcome="aborted")

    last = model.requests[-1]
    told = [each.text for each in last.messages if each.role == "tool"]
    assert "Read-only" in told[0] and "leads outside" in told[1] and "rule" in told[2]
    assert "Read-only" in told[3] and "autoupdate" in told[5] and "Helped." in told[6]
    assert (heeler.folder / "allowed").is_dir() and not outside.exists()
    assert "Always bark." in last.system and "bwrap" not in str(last.messages)
    assert git(run["worktree"], "status", "--porcelain", "--ignored") == ""
    assert file.read_bytes() == before
    remembered = (json.loads(each.read_text())["recent"] for each in user.home.rglob("model.json"))
    assert not any(remembered)
    assert not Path(run["worktree"], "link").is_symlink()

    # It would wait for the reset by itself, and look as if it were working.
    script.on("DEAR", Limited(resets := int(time.time()) + 9000))
    run = heeler("send", run["id"], "DEAR", "--wait", code=1)
    assert abs(datetime.fromisoformat(run["limited_until"]).timestamp() - resets) < 30

    script.on("AFRESH", Say("A new one."))
    heeler.type(run, "/new")
    heeler.press(run, "Enter")
    heeler.until_screen(run, "Ask anything")
    heeler.type(run, "AFRESH")
    heeler.press(run, "Enter")
    assert heeler.until_run(run, result="A new one.")["conversation"] != run["conversation"]
    heeler("send", run["id"], "MORE", "--wait")
    assert (model.requests[-1].count("AFRESH"), model.requests[-1].count("WORK")) == (1, 0)
    assert {each.model for each in model.requests} == {"claude-haiku-4-5"}

    Path(run["worktree"], ".opencode/plugins/own.ts").write_text("// A worker's.")
    refused = heeler.cli("fork", run["id"], "Again.", "--wait", "--json", code=None).stdout
    assert "own.ts with all your rights" in refused


@pytest.mark.thorough
def test_a_model_that_it_does_not_know_fails_the_turn_with_the_cause(heeler):
    def failure(model):
        words = ("--agent", "opencode", "--profile", "scout", "--model", model, "Hello.", "--wait")
        return heeler.cli("start", *words, "--json", code=None).stdout

    assert "PROVIDER/MODEL" in failure("sonnet")
    said = failure("anthropic/sonnet")
    assert "Model not found: anthropic/sonnet" in said and "bunfs" not in said, "with no stack"
