"""A plan outlives its supervisor, its tmux server and a shutdown."""

import json
import os
import random
import signal
from collections import Counter
from itertools import chain

from support.heeler import alive, by_name, statuses
from support.repos import commits, files_on, hook
from support.waiting import until


def counted(heeler, name, script):
    """A step that notes each time that it is run, outside the repository."""
    return f"echo {name} >>{heeler.folder}/ran; {script}; {commits(name)}"


def times_run(heeler):
    return Counter((heeler.folder / "ran").read_text().split())


def test_a_killed_supervisor_is_replaced_and_no_step_runs_twice(heeler):
    working, verifying, checkout = map(heeler.latch, ["working", "verifying", "checkout"])
    hook(heeler.repo, "post-checkout", f"case $PWD in */c) {checkout.script};; esac")
    heeler.start_plan(
        {"name": "a", "run": counted(heeler, "a", working.script)},
        {"name": "b", "run": counted(heeler, "b", "true"), "verify": verifying.script},
        {"name": "c", "run": counted(heeler, "c", "true")},
        {"name": "d", "needs": ["a", "b", "c"], "run": counted(heeler, "d", "true")},
    )
    for latch in (working, verifying, checkout):
        latch.reached()
    pid = heeler("status", "work/a")["pid"]
    heeler.kill_supervisor()
    assert heeler("status", "work/a")["pid"] == pid

    # No command follows this kill: the step's own end brings a supervisor back.
    heeler.kill_supervisor()
    for latch in (working, verifying, checkout):
        latch.open()
    until(lambda: "d" in times_run(heeler), "the plan to go on by itself")
    assert statuses(heeler.wait_plan()) == {"a": "done", "b": "verified", "c": "done", "d": "done"}
    assert times_run(heeler) == dict.fromkeys("abcd", 1)
    assert files_on(heeler.repo, "heeler/work/d") >= set("abcd")


def test_kills_after_any_event_run_no_step_twice(heeler):
    rng = random.Random(1)
    needs = {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"], "e": ["d"]}
    steps = [
        {"name": name, "needs": blockers, "run": counted(heeler, name, "true"), "verify": "ls"}
        for name, blockers in needs.items()
    ]
    heeler("info")
    with heeler.spawn("events", "--follow") as follower:
        try:
            # A follower that began after the plan could find too little of it left to kill.
            first, countdown = follower.stdout.readline(), None
            heeler.start_plan(*steps)
            for event in map(json.loads, chain([first], follower.stdout)):
                if (event["kind"], event["step"]) == ("step.verified", "e"):
                    break
                assert event["kind"] not in ("step.failed", "step.blocked"), event
                if event["kind"] == "supervisor.started":
                    pid, countdown = event["detail"]["pid"], rng.randint(4, 14)
                elif (countdown := countdown - 1) == 0:
                    os.kill(pid, signal.SIGKILL)
        finally:
            follower.kill()
    assert set(statuses(heeler.wait_plan()).values()) == {"verified"}
    assert times_run(heeler) == dict.fromkeys(needs, 1)
    assert files_on(heeler.repo, "heeler/work/e") >= set(needs)
    assert len(heeler.events("supervisor.started")) > 3


def test_a_lost_pane_or_a_shutdown_blocks_a_step_and_keeps_its_work(heeler):
    latch = heeler.latch("work")
    script = f'echo try >>tries; echo "try $(grep -c . tries)"; {latch.script}'
    script += "; git add tries; git commit -qm Tries"
    heeler.start_plan({"name": "a", "run": script}, {"name": "b", "needs": "a", "run": "cat tries"})
    heeler.until_screen("work/a", "try 1")
    pid = heeler("status", "work/a")["pid"]
    heeler.tmux("kill-server")
    steps = heeler.wait_plan(code=5)
    assert (steps["a"]["block_kind"], steps["b"]["status"]) == ("transient", "waiting")

    heeler("step", "retry", "work/a")
    heeler.until_screen("work/a", "try 2")
    assert not alive(pid)
    heeler("shutdown")
    steps = by_name(heeler("plan", "status", "work"))
    assert (steps["a"]["block_kind"], steps["b"]["status"]) == ("transient", "waiting")

    latch.open()
    heeler("step", "retry", "work/a")
    assert heeler.wait_plan()["b"]["handoff"]["summary"].split() == ["try"] * 3


def test_an_unexpected_fault_blocks_its_step_instead_of_leaving_it_working(heeler):
    heeler.expects_faults = True
    record = '"$(git rev-parse --git-dir)/heeler-set-up"'
    hook(heeler.repo, "post-checkout", f"echo damaged >{record}")
    step = heeler.run_plan({"name": "a", "run": "true"}, code=5)["a"]
    assert (step["status"], step["block_kind"]) == ("blocked", "transient")
    assert "Unexpected DecodeError" in step["reason"]

    (heeler.repo / ".git/worktrees/a/heeler-set-up").unlink()
    heeler("step", "retry", "work/a")
    assert heeler.wait_plan()["a"]["status"] == "done"
