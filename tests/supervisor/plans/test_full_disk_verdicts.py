"""A full disk that gets in the way of starting or judging a step is no failure of the step's."""

import errno
import os
import shutil

import pytest

from support.heeler import by_name
from support.repos import commits
from support.waiting import until

NO_ROOM = os.strerror(errno.ENOSPC)


@pytest.mark.parametrize("command", ["worktree add", "status"])
def test_a_script_runs_once_and_is_judged_when_git_has_room_again(heeler, command):
    full, met = heeler.folder / "full", heeler.folder / "met"
    git = heeler.folder / "failing" / "git"
    git.parent.mkdir()
    git.write_text(
        f'#!/bin/sh\ncase " $* " in *" {command} "*) if [ -e {full} ]; then touch {met}\n'
        f'echo "fatal: {NO_ROOM}" >&2; exit 128; fi; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)
    heeler.environment["PATH"] = f"{git.parent}:{heeler.environment['PATH']}"
    script = commits("a")
    if command == "status":
        script += f"; touch {full}"
    else:
        full.touch()
    heeler("plan", "run", heeler.plan_file({"name": "a", "run": script}))
    until(lambda: "could not advance work/a" in heeler.home.log.read_text())
    assert met.exists() and by_name(heeler("plan", "status", "work"))["a"]["status"] == "working"

    full.unlink()

    assert heeler.wait_plan()["a"]["status"] == "done"
    assert len(heeler("status", "--all")["runs"]) == 1


def test_a_guard_that_speaks_of_a_full_disk_has_still_failed(heeler):
    guard = f"echo '{NO_ROOM}'; false"
    heeler.start_plan({"name": "a", "run": "true", "workspace": "scratch", "guard": guard})

    assert NO_ROOM in heeler.until_step("work/a", status="blocked")["reason"]
