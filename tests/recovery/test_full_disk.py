"""On a full disk, stopping, reading and freeing space work, and nothing that was said is lost."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from heeler.recovery import reserve
from heeler.supervisor import startup
from heeler.supervisor.agents import hooks
from support import small_disk
from support.forks import Forks
from support.heeler import Heeler, alive
from support.puppets import Puppet, install
from support.repos import commit, commits, git, make_repo
from support.waiting import until


def a_result_that_comes_meanwhile_is_delivered_later(heeler, ballast):
    install(heeler)
    latch = heeler.latch("child")
    lead = Puppet.start(heeler, "--profile", "lead")
    child = lead("start", "--profile", "scout", "--agent", "shell", f"{latch.script}; echo late")
    latch.reached()

    ballast.fill(leaving=2**20)
    assert "low on space" in heeler("status")["warnings"][0]
    assert heeler.error("start", "--agent", "shell", "true", code=3)["code"] == "low_space"
    doctor = {check["name"]: check["ok"] for check in heeler("doctor", code=1)["checks"]}
    assert (doctor["disk"], doctor["database"]) == (False, True)
    heeler.start_plan({"name": "held", "run": commits("work")})
    waiting = heeler.until(lambda: heeler("step", "show", "work/held")["reason"])
    assert "low on space" in waiting
    assert not list(heeler.home.worktrees.glob("*"))

    ballast.fill()
    assert "space" in str(heeler.error("start", "--profile", "scout", "More.", code=1))
    latch.open()
    heeler.kill_supervisor()
    assert len(heeler("status", "--all")["runs"]) == 2

    ballast.remove()
    assert heeler.wait_plan()["held"]["status"] == "done"
    heeler.until_run(child, delivery="delivered")
    assert lead.results() == ["late"]
    assert heeler("status")["warnings"] == []
    assert heeler.residue() == {}


def a_hooks_event_waits_for_room_though_the_hook_is_given_up(heeler, ballast):
    run = heeler.until_run(heeler.shell("exec cat"), state="working")
    event = json.dumps({"do": "result", "conversation": "talk", "text": "Kept."}).encode()
    heeler.kill_supervisor()
    ballast.fill()

    options = {"stdin": subprocess.PIPE, "env": heeler.environment, "start_new_session": True}
    with subprocess.Popen(hooks.script("pi", run["id"]), **options) as hook:
        hook.stdin.write(event)
        hook.stdin.close()
        until(lambda: startup.is_held(heeler.home.spool), "a process that waits for room")
        os.killpg(hook.pid, signal.SIGKILL)
    ballast.remove()

    until(heeler.supervisor_listens, "the next supervisor")
    heeler.until_run(run, result="Kept.")


def the_end_of_tmux_is_noticed_though_the_agent_outlives_it(heeler, ballast):
    ready, hung_up = heeler.folder / "ready", heeler.folder / "hung-up"
    run = heeler.shell(f"trap 'touch {hung_up}' HUP; touch {ready}; while :; do sleep 0.1; done")
    until(ready.exists, "its trap")
    heeler.until_run(run, state="working")
    ballast.fill()

    heeler.kill_tmux()
    until(hung_up.exists, "the hang-up")
    ballast.remove()

    heeler.until_run(run, state="lost")
    assert not list(heeler.home.spool.glob(".*"))


def all_can_be_stopped_read_and_freed(heeler, ballast):
    def exhaust():
        ballast.fill()
        ballast.use_up_inodes()

    landed = heeler.shell(f"echo secret >.env; {commits('work')}", "--wait")
    git(heeler.repo, "merge", "-q", landed["branch"])
    heeler.start_plan({"name": "a", "run": "sleep 999"}, {"name": "b", "needs": "a", "run": "true"})
    heeler.until_step("work/a", phase="running")
    working = heeler.until_run("work/a", state="working")
    unread = heeler.until_run(heeler.shell("echo unread"), state="closed")
    latch = heeler.latch("filler")
    endless = f"while :; do cat /dev/zero >>{ballast.file} 2>&-; sleep 0.01; done"
    filler = heeler.shell(f"trap 'exit 0' TERM; echo filling; {latch.script}; {endless}")
    latch.reached()
    exhaust()
    latch.open()
    heeler.kill_supervisor()

    assert heeler("result", unread["id"])["result"] == "unread"
    assert heeler("step", "cancel", "work/b")["status"] == "dropped"
    assert heeler("stop", filler["id"])["outcome"] == "aborted"
    assert not alive(filler["pid"])
    assert "filling" in heeler("result", filler["id"])["result"]
    exhaust()
    supervisor = heeler("info")["supervisor_pid"]
    heeler("shutdown")
    until(lambda: not alive(supervisor), "the supervisor's end")
    assert not alive(working["pid"])

    # With no reserve left and no supervisor, the database cannot even be opened for writing.
    shutil.rmtree(reserve.folder(heeler.home))
    exhaust()
    assert "disk is full" in heeler("status")["warnings"][0]
    assert heeler("step", "show", "work/b")["status"] == "dropped"
    assert heeler("step", "show", "work/a")["status"] == "blocked"
    assert heeler.events("supervisor.shutdown")
    assert landed["branch"] in heeler("gc", "--branches", "--yes")["branches"]
    assert heeler("gc", "--all")["emptied"] == [landed["id"]]
    exhaust()
    assert landed["id"] in heeler("gc", "--older-than", "0s", "--yes")["runs"]
    assert not Path(landed["artifact"]).exists()

    ballast.remove()
    assert heeler.until_event("history.pruned")
    assert heeler.shell("echo again", "--wait")["result"] == "again"


def work_is_reported_read_and_landed(heeler, ballast):
    """The repository and the temporary folder are on that disk too."""
    disk, latch = heeler.folder / "disk", heeler.latch("report")
    heeler.repo = make_repo(disk / "shop")
    heeler.environment["TMPDIR"] = str(disk)
    commit(heeler.repo, {"large": "old"})
    done = heeler.shell("yes | head -c 500000 >large; git commit -qam Large", "--wait")
    report = f"{heeler.program} report --result said && echo reported"
    run = heeler.shell(f"echo new >unsaved; {latch.script}; {report}; exec cat")
    latch.reached()
    heeler.shell("echo other >unsaved; exec cat")
    heeler.until(lambda: heeler("status", run["id"])["clashes"])

    ballast.fill(leaving=2**20)
    Path(run["worktree"], "more").write_text("edited")
    heeler.until(lambda: not heeler("status", run["id"])["clashes"])
    assert not list(heeler.home.rehearsals.glob("*"))
    ballast.fill()
    assert "+new" in heeler("diff", run["id"])["diff"]
    latch.open()
    heeler.until_screen(run, "reported")
    ballast.fill()
    file = (heeler.repo / "large").stat()
    assert "too full" in heeler.error("land", done["id"], code=1)["message"]
    assert (heeler.repo / "large").stat().st_mtime_ns == file.st_mtime_ns

    ballast.remove()
    assert heeler("land", done["id"])["changed"]
    assert heeler("wait", run["id"])["result"] == "said"

    hog = heeler.shell(f"{commits('work')}; cat /dev/zero >hog; echo filled; exec cat")
    heeler.until_screen(hog, "filled")
    ballast.fill()
    assert run["id"] in [each["id"] for each in heeler("stop", "--all")["runs"]]
    ballast.fill()
    assert heeler("discard", hog["id"], "--yes")["files"] == ["hog"]
    assert heeler("gc", "--all")["emptied"] == [hog["id"]]
    assert shutil.disk_usage(disk).free > 2**20


STORIES = [
    a_result_that_comes_meanwhile_is_delivered_later,
    a_hooks_event_waits_for_room_though_the_hook_is_given_up,
    the_end_of_tmux_is_noticed_though_the_agent_outlives_it,
    all_can_be_stopped_read_and_freed,
    work_is_reported_read_and_landed,
]


@pytest.mark.parametrize("story", [story.__name__ for story in STORIES])
def test_on_a_small_disk(story, tmp_path):
    if not small_disk.can_mount():
        pytest.skip("needs a mount namespace, for a small disk")
    done = small_disk.run_module("recovery.test_full_disk", tmp_path.resolve(), story, megabytes=8)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    with Forks() as forks:
        driver = Heeler(Path(sys.argv[1]), home="disk/home", forks=forks)
        try:
            globals()[sys.argv[2]](driver, small_disk.Ballast(driver.folder / "disk"))
        finally:
            driver.close()
