"""What differs on macOS, with each of its answers simulated."""

import fcntl
import os
import sys
import time
from pathlib import Path

import psutil
import pytest

from heeler.recovery import inventory
from heeler.recovery.database import Database
from heeler.recovery.files import write_whole
from heeler.recovery.home import Home
from heeler.supervisor.model.runs import Process
from heeler.supervisor.runs import launcher
from heeler.supervisor.system import processes
from support.heeler import Heeler, alive
from support.repos import commits, git

FORKED = 1_800_000_000.123456

NO_SUBREAPER_OR_ENVIRONMENTS = """
import psutil
from heeler.supervisor.runs import launcher_input

psutil.Process.environ = lambda self: {}
launcher_input.CAN_ADOPT_ORPHANS = False
"""


@pytest.fixture
def correct_clock(monkeypatch):
    """psutil's answers on macOS, and a function that corrects the clock by some seconds."""
    shifts = []

    def create_time(self, monotonic=False):
        return FORKED + (0 if monotonic else abs(sum(shifts)))

    monkeypatch.setattr(type(psutil.Process()._proc), "create_time", create_time)
    monkeypatch.setattr(psutil, "LINUX", False)
    monkeypatch.setattr(psutil, "OSX", True)
    return shifts.append


@pytest.mark.parametrize("seconds", [3, -3600])
def test_a_process_is_the_same_after_the_clock_is_corrected(correct_clock, seconds):
    before = processes.identify(os.getpid())
    correct_clock(seconds)
    assert processes.identify(os.getpid()) == before
    assert processes.alive(before)
    assert processes.began_before(os.getpid(), FORKED + 0.5)
    assert not processes.began_before(os.getpid(), FORKED - 5)


def test_what_the_first_release_stored_is_recognised_and_a_stranger_is_not(correct_clock):
    for seconds in (0, 7):
        correct_clock(seconds)
        assert processes.alive(Process(os.getpid(), psutil.Process().create_time()))
    for started in (FORKED - 7, FORKED + 7.000001, FORKED + 0.000001, -1):
        assert not processes.alive(Process(os.getpid(), started))


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's start times")
def test_on_linux_too_identities_and_contacts_outlast_a_correction(monkeypatch):
    stored = Process(os.getpid(), round(psutil.Process().create_time() - psutil.boot_time(), 2))
    written, boot = time.time(), psutil.boot_time()
    assert processes.began_before(os.getpid(), written)
    for module in (psutil, psutil._psplatform):
        monkeypatch.setattr(module, "boot_time", lambda: boot + 86400)
    assert processes.identify(os.getpid()) == stored
    assert processes.began_before(os.getpid(), written)


@pytest.mark.real_processes
def test_detached_processes_end_though_they_are_orphans_with_no_environment(heeler):
    (heeler.folder / "sitecustomize.py").write_text(NO_SUBREAPER_OR_ENVIRONMENTS)
    heeler.environment["PYTHONPATH"] = str(heeler.folder)
    pids, python = heeler.folder / "pids", f"{sys.executable} -IS -c"
    leaves_the_session = f"""{python} 'if 1:
        import os
        if pid := os.fork():
            print(pid)
        else:
            os.setsid()
            os.execvp("sleep", ["sleep", "600"])' >>{pids} 2>&1"""
    closes_its_files = f"""{python} 'if 1:
        import subprocess
        print(subprocess.Popen(["nohup", "sleep", "600"]).pid)' >>{pids} 2>/dev/null"""
    script = f"{leaves_the_session}\n{closes_its_files}\necho Ready; exec cat"
    heeler.start_plan({"name": "a", "run": script, "guard": leaves_the_session})
    heeler.until_screen("work/a", "Ready")
    guards, *runs = map(int, pids.read_text().split())
    assert (alive(guards), *map(alive, runs)) == (False, True, True)

    heeler("stop", "work/a")
    assert not any(map(alive, runs))
    assert len(list(heeler.home.marks.iterdir())) == 1  # The supervisor's own.


@pytest.fixture
def spaced(tmp_path, forks):
    (tmp_path / "Library").mkdir()
    driver = Heeler(tmp_path.resolve(), "Library/Application Support/heeler", forks)
    yield driver
    driver.close()


def test_new_workspaces_have_no_space_in_their_path_and_old_ones_are_still_seen(spaced):
    heeler, library = spaced, spaced.folder / "Library"
    old = heeler.home.state / "worktrees/shop/runs/old"
    git(heeler.repo, "worktree", "add", old)
    steps = heeler.run_plan(
        {"name": "a", "run": f"{commits('a')} && pwd"},
        {"name": "b", "run": "pwd", "workspace": "scratch"},
    )
    for step in steps.values():
        path = step["handoff"]["summary"]
        assert " " not in path and Path(path).is_relative_to(library)
    assert str(old) in heeler.cli("recover").stdout
    assert str(heeler.home.workspaces) in heeler.cli("doctor").stdout

    (stray := heeler.home.worktrees / "shop/runs/new").mkdir(parents=True)
    assert {old, stray} <= {found.path for found in inventory.worktrees(heeler.home)}


def test_workspaces_never_move_to_a_folder_that_others_can_write_in(tmp_path):
    (shared := tmp_path / "shared").mkdir()
    shared.chmod(0o1777)
    home = Home.at(shared / "my state")
    assert home.worktree_folders == [home.state / "worktrees"]


@pytest.mark.parametrize(
    ("entries", "wanted"),
    [
        (["73/screen-256color"], "screen-256color"),
        (["73/screen-256color", "74/tmux-256color"], "tmux-256color"),
        ([], "tmux-256color"),
    ],
)
def test_a_pane_gets_a_terminal_type_that_the_system_knows(tmp_path, monkeypatch, entries, wanted):
    for entry in entries:
        write_whole(tmp_path / entry, b"")
    monkeypatch.setenv("TERM", "tmux-256color")
    assert launcher.terminal_type([str(tmp_path)]) == wanted


def test_the_database_and_files_are_flushed_beyond_the_drives_cache(tmp_path, monkeypatch):
    database = Database(tmp_path / "heeler.db")
    assert database.connection.execute("PRAGMA fullfsync").fetchone() == (1,)
    database.close()

    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    write_whole(tmp_path / "result", b"Done.")
    assert asked == [51]
