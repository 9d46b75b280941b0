"""What is particular to Claude Code."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from heeler.recovery import contacts
from support.model import INPUT_TOKENS, Call, Hold, Say, Shell
from support.repos import git
from support.waiting import until

pytestmark = pytest.mark.agents

OWN_SERVER = """
from mcp.server import MCPServer
server = MCPServer("own")
server.tool(name="bark")(lambda: "woof from the user's server")
server.run()
"""


def start(heeler, *arguments, **options):
    return heeler("start", "--agent", "claude", *arguments, **options)


def add_settings(file, **settings):
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def test_the_users_own_settings_work_beside_heelers(heeler, user, script):
    objection = heeler.folder / "objection"
    objection.write_text("LINT first")
    once = f"test -e {objection} || exit 0; cat {objection} >&2; rm {objection}; exit 2"
    add_settings(
        settings := user.home / ".claude/settings.json",
        hooks={"Stop": [{"hooks": [{"type": "command", "command": c} for c in (once, "exit 1")]}]},
        statusLine={"type": "command", "command": "grep -q session_id && echo 'my own line'"},
    )
    server = {"command": sys.executable, "args": ["-c", OWN_SERVER], "alwaysLoad": True}
    add_settings(user.home / ".claude.json", mcpServers={"own": server})
    arguments = ["--settings", json.dumps({"permissions": {"allow": ["mcp__own"]}})]
    heeler.configure(f"[profiles.worker]\nargs = {json.dumps(arguments)}")
    before = settings.read_text()
    script.on("WORK", Say("Too early."))
    script.on("LINT", Call("bark", server="own"), lambda request: Say(request.tool_result[:27]))

    run = start(heeler, "WORK", "--wait", "--timeout", 60)

    assert (run["turn"], run["result"]) == (1, "woof from the user's server")
    assert run["usage"]["input_tokens"] == 3 * INPUT_TOKENS
    heeler.until_screen(run, "my own line")
    until(lambda: heeler("status", run["id"])["usage"]["cost"], "a cost")
    assert settings.read_text() == before


def test_a_turn_lasts_until_its_own_subagents_have_reported(heeler, script, model):
    errand = {"description": "Errand", "prompt": "ERRAND", "run_in_background": True}
    script.on("WORK", Call("Agent", errand), Say("I am waiting."))
    script.on("ERRAND", fetched := Hold(Say("Fetched.")))
    script.on("<task-notification>", Say("All done."))
    run = start(heeler, "WORK")
    heeler.until_screen(run, "I am waiting.")

    fetched.release()

    run = heeler("wait", run["id"])
    assert (run["turn"], run["result"]) == (1, "All done.")
    assert run["usage"]["input_tokens"] == 4 * INPUT_TOKENS


def test_a_prompt_typed_during_a_turn_is_a_turn_of_its_own(heeler, script, model):
    script.on("FIRST", first := Hold(Say("One.")))
    script.on("SECOND", second := Hold(Say("Two.")))
    run = start(heeler, "FIRST")
    model.wait_for(lambda request: "FIRST" in request.prompt)
    heeler.type(run, "SECOND thought")
    heeler.press(run, "Enter")
    heeler.until_saved(heeler("status", run["id"]), "SECOND thought")

    first.release()
    heeler.until_run(run, state="working", turn=2)
    second.release()

    artifact = Path(heeler("wait", run["id"])["artifact"]).read_text()
    assert artifact.index("One.") < artifact.index("SECOND thought") < artifact.index("Two.")


def test_a_message_that_is_queued_when_esc_comes_still_arrives_once(heeler, script, model):
    heeler.agent("child", "heeler report --result FOUND; sleep 999")
    task = {"profile": "scout", "agent": "child", "task": "Look."}
    script.on("DELEGATE", Call("subagent_start", task, server="heeler"), Hold(Say("Never.")))
    script.on("FOUND", Say("Thank you."))
    lead = start(heeler, "--profile", "lead", "DELEGATE")
    model.wait_for(lambda request: request.tool_result)
    heeler.until_saved(heeler("status", lead["id"]), "FOUND")

    heeler.press(lead, "Escape")

    heeler.until_run(lead, result="Thank you.")
    assert model.requests[-1].count("FOUND") == 1


def test_a_question_blocks_and_esc_on_it_aborts_the_turn(heeler, script):
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"question": "Which collar?", "header": "Collar", "options": options}
    script.on("ASK", Call("AskUserQuestion", {"questions": [question | {"multiSelect": False}]}))

    run = heeler.until_run(start(heeler, "ASK"), state="blocked", reason="Which collar?")

    heeler.press_until(run, "Escape", lambda: heeler("status", run["id"])["state"] != "blocked")
    heeler.until_run(run, state="idle", outcome="aborted", turn=1)


def test_a_workers_commands_are_confined_unless_its_profile_allows_them(heeler, user, script):
    (ignored := user.home / ".config/git/ignore").parent.mkdir(parents=True)
    ignored.write_text("*.private\n")
    heeler.configure('[profiles.worker]\nallow = ["git init"]')
    stray, allowed, asked = (heeler.folder / name for name in ("stray", "allowed", "asked"))
    script.on(
        "WORK",
        Shell(f"sh -c {shlex.quote(f'touch {stray} {heeler.repo}/stray')}"),
        Shell(f"sh -c {shlex.quote(f'echo > {heeler.repo}/.git/index')}"),
        Shell("mkdir inner && cd inner && touch kept my.private"),
        Shell("git add -A && git commit -m Inner"),
        Shell(f"git init {allowed}", escalate=True),
        Shell(f"touch {asked}", escalate=True),
    )

    run = heeler.until_run(start(heeler, "WORK"), state="blocked")

    assert run["reason"] == f"Allow Bash: touch {asked}?"
    assert (stray.exists(), allowed.exists(), asked.exists()) == (False, True, False)
    assert git(heeler.repo, "status", "--porcelain") == ""
    assert git(heeler.repo, "show", "--name-only", "--format=", run["branch"]) == "inner/kept"


def test_the_sandboxs_placeholders_are_not_taken_for_work(heeler, script):
    script.on("WORK", Shell("tail -f /dev/null"))
    run = start(heeler, "WORK")
    until(Path(run["worktree"], ".bashrc").exists, "a placeholder")
    conversation = contacts.path(heeler.home, run["conversation"])

    os.kill(contacts.read(conversation).pid, signal.SIGKILL)

    heeler.until_run(run, state="closed")
    assert not Path(run["worktree"]).exists()


def test_a_folder_that_is_not_trusted_blocks_and_keeps_the_task(heeler, user, script):
    add_settings(user.home / ".claude.json", projects={})
    script.on("WORK", Say("Trusted."))

    run = heeler.until_run(start(heeler, "WORK"), state="blocked")
    heeler.until_screen(run, "No, exit")
    heeler.press_until(run, "Down", lambda: "❯ Yes" in heeler("peek", run["id"])["screen"])
    heeler.press_until(run, "Enter", lambda: heeler("status", run["id"])["state"] != "blocked")

    assert heeler.until_run(run, state="idle")["result"] == "Trusted."


def test_a_lead_has_tools_at_once_and_artifacts_after_compaction(heeler, script, model):
    heeler("integrate", "claude", "--yes")
    script.on("LOOK", Say("Under the mat."))
    task = {"profile": "scout", "agent": "claude", "task": "LOOK"}
    script.on("DELEGATE", Call("subagent_start", task, server="heeler"))
    script.on("<subagent_result", Say("Thank you."))
    script.on("<summary>", Say("<summary>We talked.</summary>"))
    heeler.configure('[profiles.lead]\nargs = ["--permission-mode", "manual"]')
    lead = start(heeler, "--profile", "lead", "DELEGATE")
    lead = heeler.until_run(lead, result="Thank you.")
    [child] = [run for run in heeler("status", "--all")["runs"] if run["id"] != lead["id"]]
    script.on("RECALL", Call("Read", {"file_path": child["artifact"]}))

    heeler.type(lead, "/compact")
    heeler.press(lead, "Enter")
    heeler.until_screen(lead, "Compacted")
    heeler("send", lead["id"], "RECALL it", "--wait", "--timeout", 60)

    first = model.requests[0]
    assert first.count("heeler-subagents") and first.offered("subagent_start", "heeler")
    assert model.requests[-1].count("<subagent_catalog>") == 1
    assert "Under the mat." in model.requests[-1].tool_result
