"""What is particular to Codex: its app server, its settings, and its two channels."""

import asyncio
import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
import pytest

from heeler.recovery import contacts
from heeler.recovery.errors import HeelerError
from heeler.supervisor.agents.codex import channel, integration
from heeler.supervisor.agents.codex import server as servers
from heeler.supervisor.agents.codex.adapter import Codex
from heeler.supervisor.agents.codex.invocation import SERVING_FILE
from heeler.supervisor.agents.codex.server import LONGEST_INPUT
from heeler.supervisor.model.runs import RunState
from support.heeler import alive
from support.model import INPUT_TOKENS, Call, Fail, Hold, Say, Shell
from support.real_agents import needs_permission
from support.waiting import until

pytestmark = pytest.mark.agents

CARELESS = 'sandbox_mode = "danger-full-access"\napproval_policy = "never"\nweb_search = "live"\n'

OWN_SERVER = """
from mcp.server import MCPServer
server = MCPServer("own")
server.tool(name="bark")(lambda: "woof")
server.run()
"""


@pytest.fixture
def settings(user, heeler):
    return user.home / ".codex/config.toml"


def prepend(file, text):
    file.write_text(text + file.read_text())


def does(*replies):
    """A model that makes these calls, and then says what the last one returned."""
    left = list(replies)
    return lambda request: left.pop(0) if left else Say(request.tool_result or "ok")


def start(heeler, *arguments, **options):
    return heeler("start", "--agent", "codex", *arguments, **options)


def contact_in(heeler, unlike=None):
    def found():
        each = [contacts.read(file) for file in heeler.home.contacts.glob("*.json")]
        return len(each) == 1 and each[0] != unlike and each[0]

    return until(found, "a contact")


def screen_of(heeler, run):
    return heeler.tmux("capture-pane", "-p", "-t", run["pane"])


def enter(heeler, run, text):
    """It refuses a command until its screen knows that the last turn or compaction is over."""
    heeler.press(run, "-l", text)
    heeler.until_screen(run, f"› {text}")
    until(lambda: "to interrupt" not in screen_of(heeler, run), "its screen to rest")
    heeler.press(run, "Enter")


def test_careless_settings_loosen_no_reader(heeler, model, settings):
    prepend(settings, CARELESS)
    for profile, has_web in (("scout", False), ("researcher", True)):
        model.respond = does(Shell("touch note"))

        done = heeler("wait", start(heeler, "--profile", profile, "Write.")["id"])

        assert "Read-only file system" in done["result"]
        assert ("web_search" in model.requests[-1].tools) == has_web


def test_careless_settings_loosen_no_revived_reader(heeler, model, settings):
    prepend(settings, CARELESS)
    run = start(heeler, "--profile", "scout", "--wait", "Look.")
    heeler.kill_tmux()
    heeler.until_run(run, state="lost")
    revived = heeler.until_run(heeler("revive", run["id"]), state="idle")
    model.respond = does(Shell("touch note"))

    assert "Read-only file system" in heeler("send", revived["id"], "Write.", "--wait")["result"]
    assert "web_search" not in model.requests[-1].tools


def test_an_untrusted_repository_raises_no_dialog_and_stays_untrusted(heeler, model, settings):
    settings.write_text(settings.read_text().partition("[projects.")[0])
    (heeler.repo / ".codex").mkdir()
    (heeler.repo / ".codex/config.toml").write_text('developer_instructions = "PLANTED"\n')

    start(heeler, "--profile", "lead", "--wait", "Look.")

    assert not model.requests[0].count("PLANTED")
    assert "projects" not in tomllib.loads(settings.read_text())


def test_a_lead_has_the_skill_and_gets_the_catalog_after_compaction(heeler, model):
    heeler.agent("child", "sleep 999")
    task = {"profile": "scout", "agent": "child", "task": "Look."}
    model.respond = does(Call("subagent_start", task, server="heeler"))
    run = start(heeler, "--profile", "lead", "--wait", "Delegate.")

    enter(heeler, run, "/compact")
    heeler.until_screen(run, "compacted")
    heeler("send", run["id"], "Go on.", "--wait")

    assert model.requests[0].count("heeler-subagents")
    assert model.requests[-1].count("<subagent_catalog>") == 1


def test_its_own_subagent_blocks_and_spends_but_ends_no_turn(heeler, model, script, user):
    answer, outside = Hold(Say("Mine.")), heeler.folder / "outside"
    script.on("SPAWN", Call("multi_agent_v1__spawn_agent", {"message": "ERRAND"}), answer)
    script.on("ERRAND", needs_permission("codex", outside), Say("Not mine."))
    script.on("Not mine.", Say("Mine."))

    run = heeler.until_run(start(heeler, "SPAWN"), state="blocked")
    heeler.press_until(run, "Enter", outside.exists)
    transcripts = list(user.home.glob(".codex/sessions/**/*.jsonl"))
    until(lambda: any("task_complete" in file.read_text() for file in transcripts))
    answer.release()

    done = heeler("wait", run["id"])
    assert (done["result"], done["turn"]) == ("Mine.", 1)
    assert done["usage"]["input_tokens"] == len(model.requests) * INPUT_TOKENS


def test_a_worker_leaves_its_sandbox_unasked_only_for_what_is_allowed(heeler, model, settings):
    prepend(settings, CARELESS)
    outside, extra = heeler.folder / "outside", heeler.folder / "extra"
    for folder in (outside, extra):
        folder.mkdir()
    arguments = json.dumps(["--add-dir", str(extra), "-c", "model_reasoning_effort=high"])
    heeler.configure(f'[profiles.worker]\nallow = ["mkdir"]\nargs = {arguments}')
    model.respond = does(
        Shell(f"touch {outside}/a {heeler.repo}/.git/hooks/a {extra}/a"),
        Shell(f"mkdir {outside}/b", escalate=True),
        Shell(f"mkdir {outside}/c; touch {outside}/d", escalate=True),
    )

    blocked = heeler.until_run(start(heeler, "Work."), state="blocked")

    assert f"touch {outside}/d" in blocked["reason"]
    assert [path.name for path in (*outside.iterdir(), *extra.iterdir())] == ["b", "a"]
    assert not (heeler.repo / ".git/hooks/a").exists()
    assert model.requests[0].body["reasoning"]["effort"] == "high"


def test_the_users_hooks_and_servers_work_and_their_settings_stay(heeler, model, settings):
    heard = heeler.folder / "heard"
    handler = {"type": "command", "command": f"cat > {shlex.quote(str(heard))}", "timeout": 30}
    with settings.open("a") as file:
        file.write(f"""
[mcp_servers.own]
command = {json.dumps(sys.executable)}
args = {json.dumps(["-c", OWN_SERVER])}
required = true
omit_tools_from = ["deferred"]
default_tools_approval_mode = "approve"
[[hooks.Stop]]
hooks = [{{type = "command", command = {json.dumps(handler["command"])}, timeout = 30}}]
[hooks.state."{settings}:stop:0:0"]
trusted_hash = "{integration.fingerprint("Stop", handler)}"
""")
    heeler("integrate", "codex", "--yes")
    before = tomllib.loads(settings.read_text())
    model.respond = does(Call("bark", server="own"))

    done = heeler("wait", start(heeler, "Bark.")["id"])

    assert "woof" in done["result"]
    assert "woof" in heard.read_text()
    assert not [tool for tool in model.requests[0].tools if "heeler" in tool]
    assert done["turn"] == 1
    after = tomllib.loads(settings.read_text())
    # Codex keeps its own notes there on what it has shown.
    assert after.pop("tui").items() >= before.pop("tui").items()
    assert after == before


def test_compaction_is_no_turn_and_a_new_conversation_is_followed(heeler, model):
    model.respond = lambda request: Say(f"Heard {request.prompt[-4:]}")
    run = start(heeler, "--wait", "one.")
    first = contact_in(heeler)

    enter(heeler, run, "/compact")
    heeler.until_screen(run, "compacted")
    enter(heeler, run, "/new")
    second = contact_in(heeler, unlike=first)
    enter(heeler, run, "two.")

    done = heeler.until_run(run, result="Heard two.")
    assert second.conversation != first.conversation
    assert (done["turn"], done["usage"]["input_tokens"]) == (2, 3 * INPUT_TOKENS)


def test_what_happens_with_no_supervisor_is_caught_up_on_once(heeler, model, script, user):
    def turns_ended():
        files = user.home.glob(".codex/sessions/**/*.jsonl")
        return sum(file.read_text().count('"task_complete"') for file in files)

    script.on("FIRST", first := Hold(Say("One.")))
    script.on("SECOND", Say("Two."))
    script.on("THIRD", needs_permission("codex", outside := heeler.folder / "x"), Say("Three."))
    run = heeler.until_run(start(heeler, "FIRST"), state="working")
    model.wait_for(lambda request: "FIRST" in request.prompt)
    heeler.home.shutdown_marker.touch()  # Or its launcher would start another at once.
    heeler.kill_supervisor()

    first.release()
    for ended, prompt in enumerate(("SECOND", "THIRD"), 1):
        until(lambda ended=ended: turns_ended() == ended, "a turn's end")
        heeler.press(run, "-l", prompt)
        until(lambda prompt=prompt: f"› {prompt}" in screen_of(heeler, run), "the prompt")
        heeler.press(run, "Enter")
    until(lambda: "Would you like" in screen_of(heeler, run), "the question")
    heeler.home.shutdown_marker.unlink()

    until(heeler.supervisor_listens, "the launcher to bring it back")
    heeler.until_run(run, state="blocked", turn=3)
    heeler.kill_supervisor()
    heeler.press_until(run, "Enter", outside.exists)
    done = heeler.until_run(run, state="idle", result="Three.")
    heeler.until(lambda: heeler("status", run["id"])["usage"]["input_tokens"] == 4 * INPUT_TOKENS)
    artifact = Path(done["artifact"]).read_text()
    assert (done["turn"], artifact.count("One."), artifact.count("Two.")) == (3, 1, 1)
    assert model.requests[-1].count("FIRST") == 1

    family = psutil.Process(done["pid"]).children(recursive=True)
    heeler.kill_supervisor()
    heeler.tmux("kill-server")
    until(lambda: not any(alive(each.pid) for each in family), "all to end with the pane")


def test_a_prompt_past_its_limit_arrives_whole(heeler, model):
    heeler.configure(f"[limits]\nprompt_bytes = {2 * LONGEST_INPUT}")
    task = "Begin. " + "word\n" * (LONGEST_INPUT // 5) + "End."
    (heeler.folder / "task").write_text(task)

    start(heeler, "--profile", "scout", "--task-file", heeler.folder / "task")

    request = model.wait_for(lambda request: True)
    assert len(request.messages[-1].text) == LONGEST_INPUT
    assert "".join(message.text for message in request.messages[-2:]) == task


def test_a_crash_between_the_parts_of_a_long_prompt_repeats_neither(heeler, model):
    heeler.configure(f"[limits]\nprompt_bytes = {2 * LONGEST_INPUT}")
    task = "Begin. " + "word\n" * (LONGEST_INPUT // 5) + "End."
    (heeler.folder / "task").write_text(task)
    latch, path = heeler.latch("codex"), heeler.environment["PATH"]
    (slow := heeler.folder / "slow/codex").parent.mkdir()
    held = f'case "$*" in *app-server*) {latch.script} ;; esac'
    slow.write_text(f'#!/bin/sh\n{held}\nexec {shutil.which("codex", path=path)} "$@"')
    slow.chmod(0o755)
    arguments = ("--profile", "scout", "--task-file", heeler.folder / "task")
    run = start(heeler, *arguments, env={"PATH": f"{slow.parent}:{path}"})
    latch.reached()
    heeler.home.shutdown_marker.touch()
    heeler.kill_supervisor()
    latch.open()

    async def as_the_supervisor_did():
        serving = heeler.home.run_folder(run["id"]) / SERVING_FILE
        until(serving.exists, "its server")
        socket = Path(json.loads(serving.read_text())["socket"])
        async with asyncio.timeout(60), servers.connected(socket) as server:
            while not (threads := (await server.call("thread/loaded/list"))["data"]):
                await asyncio.sleep(0.05)
            await server.call("thread/name/set", threadId=threads[0], name="Long")
            await server.add_to_history(threads[0], "user", task[:-LONGEST_INPUT])

    asyncio.run(as_the_supervisor_did())
    heeler("wait", run["id"])

    texts = [message.text for message in model.wait_for(lambda request: True).messages]
    assert "".join(texts[-2:]) == task and "".join(texts).count("Begin. ") == 1


def test_a_message_that_esc_throws_away_counts_as_not_sent(heeler, model, monkeypatch):
    model.respond = does(Shell("true", escalate=True))
    run = heeler.until_run(start(heeler, "Ask."), state="blocked")
    heeler.until_screen(run, "Would you like")

    # As if a person had begun that turn between the look and the sending.
    async def press_escape_and_look(*arguments, look=channel._taken):
        heeler.press(run, "Escape")
        return await look(*arguments)

    monkeypatch.setattr(channel, "_until_free", lambda *_: asyncio.sleep(0))
    monkeypatch.setattr(channel, "_taken", press_escape_and_look)

    with pytest.raises(HeelerError, match="without taking"):
        asyncio.run(Codex().send(contact_in(heeler), "News."))


@pytest.mark.as_installed
def test_a_run_ends_with_its_server(heeler):
    run = heeler.until_run(start(heeler, "--profile", "scout", "Look."), state="idle")
    family = psutil.Process(run["pid"]).children(recursive=True)

    psutil.Process(contact_in(heeler).pid).kill()

    assert heeler.until_run(run, pane=None)["exit_code"]
    assert not [process for process in family if alive(process.pid)]
    assert not list(heeler.home.sockets.glob(f"{run['id']}*"))


def test_a_bad_setting_ends_the_run_with_codexs_own_words(heeler):
    heeler.configure('[profiles.scout]\nargs = ["-c", "web_search=sometimes"]')

    done = heeler("wait", start(heeler, "--profile", "scout", "Look.")["id"], code=1)

    assert "sometimes" in done["result"]


@pytest.mark.parametrize("flags", [[], ["--no-daemon"]], ids=["daemon", "queue"])
@pytest.mark.as_installed
def test_one_that_the_user_started_takes_a_message_after_an_error(heeler, model, flags):
    heeler("integrate", "codex", "--yes")
    model.respond = does(Fail())
    tmux = ["tmux", "-S", "../users-tmux", "-f", "/dev/null", "new-session", "-d"]
    subprocess.run(
        [*tmux, "codex", *flags, "Hello."], env=heeler.environment, cwd=heeler.repo, check=True
    )
    contact = contact_in(heeler)
    failed = until(lambda: Codex().observe(contact, RunState.WORKING), "the turn's end")

    asyncio.run(Codex().send(contact, "! News."))

    assert failed.outcome == "failed"
    assert model.wait_for(lambda request: "! News." in request.prompt).count("! News.") == 1
