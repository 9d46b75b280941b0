"""Heeler is replaced on disk while it has work in hand."""

import shutil
from pathlib import Path

import pytest

from heeler.supervisor.version import VERSION
from support.heeler import alive
from support.puppets import Puppet
from support.repos import commits, files_on
from support.terminal import open_heeler
from support.waiting import until

ROOT = Path(__file__).parents[2]


@pytest.fixture
def install(heeler):
    """Makes the test's commands run from a copy of the source, and replaces that copy."""
    packages = heeler.folder / "packages"
    heeler.environment["PYTHONPATH"] = str(packages)

    def install(version):
        for name in ("tui", "supervisor", "recovery"):
            shutil.copytree(
                ROOT / name,
                packages / "heeler" / name,
                ignore=shutil.ignore_patterns("__pycache__"),
                dirs_exist_ok=True,
            )
        file = packages / "heeler/supervisor/version.py"
        file.write_text(file.read_text().replace(f'"{VERSION}"', f'"{version}"'))

    install(VERSION)
    return install


@pytest.mark.parametrize("version", ["999.0.0", VERSION], ids=["newer", "same number"])
def test_the_supervisor_restarts_itself_and_the_work_goes_on(heeler, puppets, install, version):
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
            install(version)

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
