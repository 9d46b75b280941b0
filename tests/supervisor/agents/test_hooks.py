"""The hook's own command, run by a shell as an agent runs it."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from heeler.recovery import contacts, spool
from heeler.recovery.home import Home
from heeler.supervisor.agents import events, hooks
from support.waiting import until


def fire(heeler, command, name, variables=None, **fields):
    transcript = str(heeler.folder / "transcript")
    event = {"session_id": "talk", "transcript_path": transcript, "hook_event_name": name, **fields}
    environment = heeler.environment | {"CLAUDE_PID": str(os.getpid())} | (variables or {})
    options = {"env": environment, "capture_output": True, "text": True, "check": True}
    done = subprocess.run(command, shell=True, input=json.dumps(event), umask=0o022, **options)
    assert not done.stderr
    return done.stdout


def summarise_stop(heeler, **fields):
    line = {"type": "system", "subtype": "stop_hook_summary", **fields}
    with (heeler.folder / "transcript").open("a") as file:
        print(json.dumps(line | {"timestamp": datetime.now(UTC).isoformat()}), file=file)


def test_events_read_late_give_the_same_turns_and_bring_the_supervisor_back(heeler, monkeypatch):
    run = heeler.until_run(heeler.shell("exec cat"), state="working")
    hook = hooks.command("claude", run["id"])
    heeler.home.shutdown_marker.touch()
    heeler.kill_supervisor()

    fire(heeler, hook, "SessionStart", source="startup")
    fire(heeler, hook, "Stop", last_assistant_message="Too early.")
    summarise_stop(heeler, hookErrors=["Lint first."])
    fire(heeler, hook, "PermissionRequest", tool_name="Bash", tool_input={})
    fire(heeler, hook, "Stop", last_assistant_message=["Not text."], session_id=5)
    fire(heeler, hook, "Stop", last_assistant_message="One \ud83d.")
    summarise_stop(heeler)
    older = f"{sys.executable} -P -m heeler.supervisor.agents.claude.hook {run['id']}"
    fire(heeler, older, "UserPromptSubmit", prompt="And again.")
    line = hooks.command("claude", run["id"], "grep -c session_id")
    assert fire(heeler, line, "Status", cost={"total_cost_usd": 2}) == "1\n"
    assert not heeler.supervisor_listens()

    heeler.home.shutdown_marker.unlink()
    # On macOS, that is what /bin/sh is.
    fire(heeler, hook.replace("/bin/sh", "bash --posix"), "StopFailure", error="Two.")

    until(lambda: not spool.pending(heeler.home), "a supervisor that reads them")
    made = heeler.shell("ls -l README.md", "--wait")["result"]
    assert made.startswith("-rw-r--r--"), "that supervisor has the user's mask, not the hook's"
    run = heeler("status", run["id"])
    assert (run["turn"], run["result"], run["outcome"]) == (2, "Two.", "failed")
    assert (run["conversation"], run["usage"]["cost"]) == ("talk", 2)
    artifact = until(lambda: "Two." in (text := Path(run["artifact"]).read_text()) and text)
    assert "One ?." in artifact and "And again." in artifact and "Too early." not in artifact

    (own := heeler.home.spool / run["id"]).mkdir()
    variables = {"HEELER_SPOOL": str(own)}
    fire(heeler, hooks.command("claude", "another"), "UserPromptSubmit", variables, prompt="Go.")
    heeler.until_run(run, state="working", turn=3)

    monkeypatch.setenv("HEELER_HOME", str(heeler.home.state))
    (in_python := hooks.Hook(run["id"], "other")).arrive("pi", os.getpid(), None, {})
    in_python.signal("result", text="Three.")
    heeler.until_run(run, conversation="other", result="Three.")


def test_nothing_that_the_user_and_their_own_agent_say_is_written(heeler):
    hook, said = hooks.command("claude"), 'My secret, and "source": "secret".'

    fire(heeler, hook, "SessionStart", source="startup")
    fire(heeler, hook, "UserPromptSubmit", prompt=said)
    fire(heeler, hook, "Stop", last_assistant_message=said)
    fire(heeler, hook, "SessionEnd", {"HEELER_RUN": "r1"})

    written = [file.read_bytes() for file in heeler.home.state.rglob("*") if file.is_file()]
    assert len(written) == 3 and b"secret" not in b"".join(written)
    assert not heeler.supervisor_listens()
    heeler("info")
    assert contacts.read(contacts.path(heeler.home, "talk")).pid == os.getpid()
    fire(heeler, hook, "SessionEnd")
    until(lambda: not contacts.path(heeler.home, "talk").exists(), "its contact to go")


def test_large_events_at_once_in_an_odd_place_with_no_path(heeler):
    home = Home.at(heeler.folder / """it's "my" $home *""")
    home.spool.mkdir(parents=True)
    home.shutdown_marker.touch()
    (heeler.repo / "cat").write_text("#!/bin/sh\necho The repository must not supply this.")
    (heeler.repo / "cat").chmod(0o755)
    hook = f"cd {heeler.repo}; {hooks.command('claude', 'r1')}"
    variables = {"HEELER_HOME": str(home.state), "PATH": ""}
    prompts = [f"{number} %s \\n $(漢) " * 50_000 for number in range(6)]

    with ThreadPoolExecutor(6) as threads:
        [*threads.map(lambda said: fire(heeler, hook, "Any", variables, prompt=said), prompts)]

    files = spool.pending(home)
    read = [events.read(home, file, run=True).data["prompt"] for file in files]
    assert sorted(read) == prompts
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    for pid in (999, 1000):
        (file := home.spool / f"r2.{pid}.hook").touch()
        os.utime(file, (1, 1))
    assert [file.name for file in spool.pending(home, "r2")] == ["r2.999.hook", "r2.1000.hook"]


def test_a_hook_in_python_dates_its_signal_and_keeps_no_words_of_a_users_own(tmp_path, monkeypatch):
    home = Home.at(tmp_path)
    home.shutdown_marker.touch()
    monkeypatch.setenv("HEELER_HOME", str(tmp_path))
    monkeypatch.delenv("HEELER_RUN", raising=False)

    hooks.Hook("r1", "its").signal("working", at=1e9)
    (own := hooks.Hook(None, "talk")).arrive("mine", os.getpid(), None, {})
    (home.artifacts / "talk").mkdir(parents=True)  # It has delegated.
    own.signal("result", text="Private.", outcome="failed")
    monkeypatch.setenv("HEELER_RUN", "r1")
    hooks.Hook(None, "talk").signal("working")

    dated, told = spool.pending(home)
    assert spool.time_of(dated) == 1e9 and spool.run_of(told) == "talk"
    assert contacts.read(contacts.path(home, "talk")).agent == "mine"
    said = {"signal": "result", "conversation": "talk", "outcome": "failed"}
    assert json.loads(told.read_text()) == said
