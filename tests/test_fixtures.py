"""The fixture's short cuts are really taken, and a test cannot tell them from the real thing."""

import os
from pathlib import Path

import psutil
import pytest

from support.heeler import Heeler, alive


def test_a_command_leaves_this_process_as_it_was(heeler):
    before = dict(os.environ), Path.cwd()
    heeler("status", env={"COLOUR": "red"})
    assert (dict(os.environ), Path.cwd()) == before


def test_a_supervisor_is_a_fork_that_ends_with_its_own_home_alone(heeler, forks):
    other = Heeler(heeler.folder / "other", forks=forks)
    try:
        ours, theirs = (driver("info")["supervisor_pid"] for driver in (heeler, other))
    finally:
        other.close()
    assert forks.is_supervisor(ours, psutil.Process(ours).environ())
    assert (alive(ours), alive(theirs)) == (True, False)


@pytest.mark.real_processes
def test_the_mark_gives_a_supervisor_that_was_started_afresh(heeler):
    assert "heeler.supervisor.daemon" in psutil.Process(heeler("info")["supervisor_pid"]).cmdline()


def test_a_wait_sleeps_while_nothing_changes_and_says_what_it_gave_up_on(heeler):
    heeler.start_plan({"name": "ok", "gate": "human"})
    heeler.until_step("work/ok", status="ready")
    looks = []
    with pytest.raises(AssertionError, match="gave up waiting for a change"):
        heeler.until(lambda: looks.append(None), "a change", timeout=0.3)
    # It looks before it subscribes, at the first answer, and when the time is up.
    assert len(looks) <= 3
