"""An agent that is too new gets a note, and one that stays silent an alert with the cause."""

import asyncio
import os

import pytest

from heeler.supervisor.agents import programs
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


@pytest.mark.long
def test_silence_is_put_down_to_a_setting_a_version_or_what_is_usual(heeler):
    folder = heeler.folder / "fakes"
    install(folder, "claude", "2.1.358", "echo Shall we begin?")
    install(folder, "pi", "9.0.0")
    install(folder, "gemini", "0.72.0")
    heeler.environment["PATH"] = f"{folder}:{heeler.environment['PATH']}"
    (settings := heeler.repo / ".claude/settings.json").parent.mkdir()
    settings.write_text('{"disableAllHooks": true}')
    causes = {
        "claude": f"because disableAllHooks is set in {settings}",
        "pi": "9.0.0 is newer than",
        "gemini": "`tools.sandbox`",
    }

    runs = {heeler("start", "--agent", name, "--profile", "scout")["id"]: name for name in causes}

    for run, name in runs.items():
        heeler.until_run(run, state="blocked")
        [alert] = heeler.until(
            lambda run=run: [a for a in heeler("alerts")["alerts"] if run in a["next"]]
        )
        assert f"{name} has sent no signal" in alert["message"] and causes[name] in alert["message"]
    [note] = (check for check in heeler("doctor", code=None)["checks"] if check["name"] == "pi")
    assert note["ok"] and "upgrade Heeler" in note["next"]
