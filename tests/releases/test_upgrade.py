"""Heeler is replaced on disk while it has work in hand."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from heeler.supervisor.version import VERSION
from support.heeler import alive, freeze, statuses
from support.hosts import Box
from support.puppets import Puppet
from support.repos import commits, files_on
from support.terminal import open_heeler
from support.tools import Tools
from support.waiting import until

ROOT = Path(__file__).parents[2]


RELEASES = {"0.1.0": "9c8c9eb"}
FOLDERS = ("tui", "supervisor", "recovery")


class Installation:
    """A copy of the source that the test's commands run from, and that can be replaced."""

    def __init__(self, heeler):
        self._package = heeler.folder / "packages" / "heeler"
        heeler.environment["PYTHONPATH"] = str(self._package.parent)

    def of_release(self, commit):
        git = ["git", "-C", ROOT]
        if subprocess.run([*git, "cat-file", "-e", commit], capture_output=True).returncode:
            pytest.skip(f"this checkout's history does not reach back to {commit}")
        source = subprocess.check_output([*git, "archive", commit, *FOLDERS])
        self._package.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", self._package], input=source, check=True)

    def of_this_checkout(self, version=VERSION):
        """As an installer does, it takes the earlier files away.

        They change all at once, or a cockpit or a bridge could start a supervisor on half a copy.
        """
        new, old = (self._package.with_name(name) for name in ("new", "old"))
        for name in FOLDERS:
            shutil.copytree(ROOT / name, new / name)
        file = new / "supervisor/version.py"
        file.write_text(file.read_text().replace(f'"{VERSION}"', f'"{version}"'))
        if self._package.exists():
            self._package.rename(old)
        new.rename(self._package)
        shutil.rmtree(old, ignore_errors=True)


@pytest.fixture
def installation(heeler):
    return Installation(heeler)


@pytest.fixture(params=RELEASES)
def release(request, installation):
    installation.of_release(RELEASES[request.param])
    return installation


@pytest.mark.parametrize("version", ["999.0.0", VERSION], ids=["newer", "same number"])
def test_the_supervisor_restarts_itself_and_the_work_goes_on(
    heeler, puppets, installation, version
):
    installation.of_this_checkout()
    latch = heeler.latch("step")
    lead = Puppet.start(heeler, "--profile", "lead")
    child = Puppet(heeler, lead("start", "--profile", "scout", "Look."))
    plan = heeler.plan_file(
        {"name": "a", "run": f"{latch.script}; {commits('a')}"},
        {"name": "b", "needs": ["a"], "run": commits("b")},
    )
    with open_heeler(heeler) as cockpit, heeler.spawn("plan", "run", plan, "--wait") as waiting:
        try:
            latch.reached()
            cockpit.see("0/2")
            before, panes = heeler("info"), [run["pid"] for run in heeler("status")["runs"]]
            installation.of_this_checkout(version)

            after = heeler("info")
            assert (after["version"], after["tmux_pid"]) == (version, before["tmux_pid"])
            until(lambda: not alive(before["supervisor_pid"]), "the old supervisor's end")
            assert [run["pid"] for run in heeler("status")["runs"]] == panes
        finally:
            latch.open()
        assert waiting.wait() == 0
        cockpit.see("2/2")

    child.answer("Seen.")
    child.until(delivery="delivered")
    assert lead.results() == ["Seen."]
    assert {"a", "b"} <= files_on(heeler.repo, "heeler/work/b")
    assert len(heeler("status", "--all")["runs"]) == 4
    started = [event["detail"]["version"] for event in heeler.events("supervisor.started")]
    assert started == [VERSION, version]


def test_a_relay_outlasts_an_upgrade_and_gets_the_new_tools(heeler, installation):
    installation.of_this_checkout()
    with Tools(heeler) as tools:
        assert "Novel" not in str(tools.offered())
        installation.of_this_checkout("999.0.0")
        declared = heeler.folder / "packages/heeler/supervisor/api/tools/subagents.py"
        declared.write_text(declared.read_text().replace('"""Start a', '"""Novel. Start a'))

        started = tools("subagent_start", profile="scout", agent="shell", task="echo 1", wait=True)
        assert (started["result"], len(heeler("status", "--all")["runs"])) == ("1", 1)
        assert "Novel" in str(tools.offered())
    assert "whole MCP SDK" not in heeler.home.log.read_text()


def test_a_plan_and_a_tool_server_of_a_release_finish_on_this_code(heeler, puppets, release):
    script, check = heeler.latch("script"), heeler.latch("check")
    lead = Puppet.start(heeler, "--profile", "lead")
    plan = heeler.plan_file(
        {"name": "a", "run": f"{script.script}; {commits('a')}; heeler step done --summary A"},
        {"name": "b", "run": commits("b"), "verify": ["true", check.script]},
        {"name": "c", "prompt": "Go."},
        {"name": "d", "needs": ["a", "b", "c"], "run": commits("d")},
    )
    with heeler.spawn("plan", "run", plan, "--wait") as waiting, Tools(heeler, lead.run) as leads:
        worker = Puppet.of(heeler, "work/c")
        child = Puppet(heeler, leads("subagent_start", profile="scout", task="Look."))
        with Tools(heeler, worker.run) as workers:
            script.reached()
            check.reached()
            offered, released = leads.offered(), heeler("info")["supervisor_pid"]

            release.of_this_checkout()

            # The release's own tool server is the first to find its supervisor outdated.
            assert workers("step_done", summary="C")["status"] == "done"
            until(lambda: not alive(released), "the released supervisor's end")
        worker.answer()
        script.open()
        check.open()
        child.answer("Seen.")
        child.until(delivery="delivered")
        assert leads("subagent_status", id=child.id)["outcome"] == "ok"
        assert offered.items() <= leads.offered().items()
        out, err = waiting.communicate()
        assert (waiting.returncode, "Unexpected" in out + err) == (0, False), out + err

    steps = heeler.wait_plan()
    assert statuses(steps) == {"a": "done", "b": "verified", "c": "done", "d": "done"}
    assert [steps[name]["handoff"]["summary"] for name in "ac"] == ["A", "C"]
    assert lead.results() == ["Seen."]
    heeler("plan", "land", "work")
    assert {"a", "b", "d"} <= files_on(heeler.repo, "HEAD")
    assert len(heeler("status", "--all")["runs"]) == 6


def test_a_releases_launcher_brings_back_a_supervisor_of_this_code(heeler, release):
    latch = heeler.latch("script")
    run = heeler.shell(f"{latch.script}; echo Finished.")
    latch.reached()
    heeler.kill_supervisor()
    release.of_this_checkout()
    latch.open()

    until(heeler.supervisor_listens, "the next supervisor")
    assert heeler("wait", run["id"])["result"] == "Finished."


def test_a_releases_supervisor_that_has_lost_its_lock_is_never_joined_by_another(heeler, release):
    run = heeler.shell("exec cat")
    released = heeler("info")["supervisor_pid"]
    freeze(released)
    heeler.home.lock.unlink()
    heeler.home.socket.unlink()
    release.of_this_checkout()

    assert f"kill -CONT {released}" in heeler.error("status", code=1)["next"]
    os.kill(released, signal.SIGCONT)

    assert heeler("status", run["id"])["state"] == "working"
    assert not alive(released)
    assert len(heeler.events("supervisor.started")) == 2


# Codex's host lives as long as its run, and loads the client only once it has a subagent.
HOST = """
import sys
from heeler.supervisor.agents.codex import host
from heeler.supervisor.agents.hooks import Hook

print("loaded", flush=True)
sys.stdin.read()
print(Hook(*sys.argv[1:]).catalog()[0])
"""


def test_a_releases_codex_host_loads_the_rest_from_this_code(heeler, puppets, release):
    lead = Puppet.start(heeler, "--profile", "lead")
    child = Puppet(heeler, lead("start", "--profile", "scout", "Look."))
    command = [sys.executable, "-P", "-c", HOST, lead.id, lead.run["conversation"]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=heeler.environment, **pipes) as host:
        assert host.stdout.readline() == "loaded\n"
        release.of_this_checkout()
        heeler("info")
        assert child.id in host.communicate(timeout=120)[0]


@pytest.mark.parametrize("agent", ["claude", "codex", "pi"])
def test_what_a_release_wrote_into_an_agents_settings_is_still_right(heeler, release, agent):
    written = heeler("integrate", agent, "--yes")["changed"]
    settings = "".join(Path(file).read_text() for file in written if not file.endswith(".md"))
    release.of_this_checkout()

    modules = set(re.findall(r"heeler\.(?:tui|supervisor)[\w.]*", settings))
    assert modules == {"heeler.tui", f"heeler.supervisor.agents.{agent}.hook"}
    for module in modules:
        file = ROOT.joinpath(*module.split(".")[1:])
        assert file.with_suffix(".py").is_file() or (file / "__main__.py").is_file()
    packages = re.escape(heeler.environment["PYTHONPATH"])
    assert all(Path(path).exists() for path in re.findall(rf'{packages}[^"]+', settings))


def test_a_command_of_a_release_that_is_waiting_prints_its_answer_with_this_code(heeler, release):
    latch = heeler.latch("script")
    script = f"{latch.script}; echo $((6 * 7))"
    with heeler.spawn("start", "--agent", "shell", "--wait", script) as waiting:
        try:
            latch.reached()
            release.of_this_checkout()
        finally:
            latch.open()
        printed, complaints = waiting.communicate()
    assert (waiting.returncode, complaints) == (0, "")
    assert printed.endswith("\n\n42\n")


def test_a_step_on_a_host_outlasts_an_upgrade_of_either_end(heeler, installation):
    there = SimpleNamespace(folder=heeler.folder / "there", environment={})
    for each in (installation, remote := Installation(there)):
        each.of_this_checkout()
    box, latch = Box(heeler, variables=there.environment), heeler.latch("step")
    began = heeler.folder / "began"
    heeler.start_plan(
        {"name": "a", "run": f"echo >> {began}; {latch.script}; {commits('a')}"},
        {"name": "b", "needs": ["a"], "run": commits("b")},
        host="box",
    )
    latch.reached()

    remote.of_this_checkout("998.0.0")
    until(lambda: heeler("hosts")["hosts"][0]["version"] == "998.0.0", "the host's upgrade")
    installation.of_this_checkout("999.0.0")
    assert heeler("info")["version"] == "999.0.0"
    latch.open()

    assert statuses(heeler.wait_plan()) == {"a": "done", "b": "done"}
    assert {"a", "b"} <= files_on(heeler.repo, "heeler/work/b")
    assert began.read_text() == "\n"
    started = [event["detail"]["version"] for event in box.heeler.events("supervisor.started")]
    assert started == [VERSION, "998.0.0"]
