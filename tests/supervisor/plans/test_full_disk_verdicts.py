"""A full disk that gets in the way of judging a step is no failure of the step's."""

import errno
import os
import shutil

from support.heeler import by_name
from support.repos import commits
from support.waiting import until


def test_a_script_is_judged_once_there_is_room_and_does_not_run_again(heeler):
    full, met = heeler.folder / "full", heeler.folder / "met"
    git = heeler.folder / "failing" / "git"
    git.parent.mkdir()
    git.write_text(
        f'#!/bin/sh\ncase " $* " in *" status "*) if [ -e {full} ]; then touch {met}\n'
        f'echo "fatal: {os.strerror(errno.ENOSPC)}" >&2; exit 128; fi; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)
    heeler.environment["PATH"] = f"{git.parent}:{heeler.environment['PATH']}"
    heeler("plan", "run", heeler.plan_file({"name": "a", "run": f"{commits('a')}; touch {full}"}))
    until(lambda: "could not advance work/a" in heeler.home.log.read_text())
    assert met.exists() and by_name(heeler("plan", "status", "work"))["a"]["status"] == "working"

    full.unlink()

    assert heeler.wait_plan()["a"]["status"] == "done"
    assert len(heeler("status", "--all")["runs"]) == 1
