"""A fork has each file, and its agent starts once, wherever the supervisor is killed."""

from pathlib import Path

import pytest

from support import conversations
from support.repos import git
from support.waiting import until


@pytest.mark.long
def test_a_crash_spoils_no_fork_and_adopts_nothing_twice(heeler):
    conversations.stand_in(heeler)
    conversations.claude(Path(heeler.environment["HOME"], ".claude"), "c1", heeler.repo, "Hello.")
    git(heeler.repo, "branch", "mine")
    work = "echo one > a; git add a; git commit -qm A; echo two >> a; echo three > b"
    original = heeler.until_run(heeler.shell(work, "--branch", "mine"), state="retained")
    heeler.kill_supervisor()
    (boundaries := heeler.folder / "boundaries").touch()
    only = r"forks\.fill|^(before|after) .*(launch\._make_workspace|runs\.begin)"
    boundaries.with_suffix(".only").write_text(only)
    heeler.environment["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))

    def once(name, *command):
        def started():
            runs = heeler("status", "--all", code=None).get("runs")
            found = [run for run in runs or () if run["name"] == name]
            if runs and not found:
                heeler(*command, "--name", name, code=None)
            return found

        return until(started, name, timeout=300)[0]

    log = heeler.folder / "log"
    fork = once("copy", "fork", original["id"], f"cat a b >> {log}")
    until(lambda: heeler("status", fork["id"], code=None).get("state") == "retained", "its end")
    adopted = once("chat", "adopt", "c1")
    del heeler.environment["PYTHONPATH"]
    heeler.until_screen(adopted, "given --resume c1")

    assert log.read_text().split() == ["one", "two", "three"]
    assert boundaries.read_text().count("git read-tree in") == 2
    assert heeler.error("adopt", "c1", code=3) and len(heeler("status")["runs"]) == 3
    both = (git(each["worktree"], "status", "--short") for each in (original, fork))
    assert {each.strip() for each in both} == {"M a\n?? b"}
