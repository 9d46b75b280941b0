"""An agent that is too new or has no login gets a note, and a silent one an alert that says why."""

import asyncio
import os
import shlex
from types import SimpleNamespace

import pytest

from heeler.supervisor.agents import hooks, logins, programs
from heeler.supervisor.agents.adapter import Agent
from heeler.supervisor.agents.catalog import CODING_AGENTS


def install(folder, name, version, then=""):
    folder.mkdir(exist_ok=True)
    script = f'#!/bin/sh\n[ "$1" = --version ] && exec echo {version}\n{then}\nexec sleep 999\n'
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)


@pytest.mark.parametrize("agent", CODING_AGENTS, ids=lambda agent: agent.name)
def test_only_a_version_beyond_the_tested_one_gets_a_note(agent, tmp_path):
    *first, last = agent.newest_tested
    for step, noted in ((0, False), (1, True)):
        install(tmp_path, agent.program, ".".join(map(str, (*first, last + step))))
        check = asyncio.run(programs.agent(agent, {"PATH": f"{tmp_path}:{os.defpath}"}))
        assert (check.ok, "is newer than" in check.detail, bool(check.next)) == (True, noted, noted)
    assert agent.silence


@pytest.mark.parametrize(
    ("agent", "variables", "file"),
    [
        ("gemini", {}, ".gemini/oauth_creds.json"),
        ("gemini", {}, ".gemini/gemini-credentials.json"),
        ("gemini", {"GEMINI_CLI_HOME": "~/moved"}, "moved/.gemini/.env"),
        ("opencode", {}, ".local/share/opencode/auth.json"),
        ("opencode", {"XDG_DATA_HOME": "~/moved"}, "moved/opencode/auth.json"),
        ("pi", {"PI_CODING_AGENT_DIR": "~/moved"}, "moved/auth.json"),
    ],
)
def test_a_login_is_found_where_its_agent_keeps_it(agent, variables, file, tmp_path):
    def missing():
        return asyncio.run(logins.missing(agent, {"HOME": str(tmp_path), **variables}, set()))

    assert missing()
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("made up")
    assert not missing()


def test_an_adapter_that_takes_no_event_from_a_sandbox_says_so():
    class Deaf(Agent):
        invocation = hear = None

    class Vetting(Deaf):
        from_sandbox = None

    def why(kind, sandbox):
        return kind().why_silent(SimpleNamespace(run=SimpleNamespace(sandbox=sandbox)))

    assert "`from_sandbox`" in why(Deaf, True)
    assert not why(Deaf, False) and not why(Vetting, True)


@pytest.mark.long
def test_silence_is_put_down_to_a_setting_a_version_or_what_is_usual(heeler):
    folder = heeler.folder / "fakes"
    install(folder, "claude", "2.1.358", "echo Shall we begin?")
    install(folder, "pi", "9.0.0", "echo '> Why does it fail?'")
    hook = shlex.join(hooks.script("opencode"))
    install(folder, "opencode", "1.19.5", f"echo {{}} | {hook} $HEELER_RUN; echo Shall we?")
    install(folder, "gemini", "0.72.0")
    heeler.environment["PATH"] = f"{folder}:{heeler.environment['PATH']}"
    (settings := heeler.repo / ".claude/settings.json").parent.mkdir()
    settings.write_text('{"disableAllHooks": true}')
    causes = {
        "claude": f"because disableAllHooks is set in {settings}",
        "pi": "9.0.0 is newer than",
        "gemini": "`tools.sandbox`",
        "opencode": "could not read its events",
    }

    start = ("start", "--profile", "scout", "Why does it fail?", "--agent")
    runs = {heeler(*start, name)["id"]: name for name in causes}

    for run, name in runs.items():
        heeler.until_run(run, state="blocked")
        [alert] = heeler.until(
            lambda run=run: [a for a in heeler("alerts")["alerts"] if run in a["next"]]
        )
        assert f"{name} has sent no signal" in alert["message"] and causes[name] in alert["message"]
    [note] = (check for check in heeler("doctor", code=None)["checks"] if check["name"] == "pi")
    assert note["ok"] and "upgrade Heeler" in note["next"]
