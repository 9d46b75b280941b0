"""A host that cannot be reached has not lost its work, unless the operator gives it up."""

import shutil
import time
from pathlib import Path

from support.heeler import alive, by_name, statuses
from support.hosts import Box, Guest, connect
from support.repos import commit, files_on, git
from support.waiting import until


def test_work_goes_on_and_ends_while_the_link_is_down(heeler, puppets):
    box = Box(heeler)
    script, check, began = heeler.latch("script"), heeler.latch("check"), heeler.folder / "began"
    heeler.start_plan(
        {"name": "agent", "prompt": "Work."},
        {"name": "script", "run": f"echo >> {began}; {script.script}"},
        {"name": "checked", "run": "true", "verify": f"echo >> {began}; {check.script}"},
        {"name": "dear", "prompt": "Spend.", "budget": {"tokens": 10}},
        {"name": "after", "needs": ["agent"], "run": "cat a"},
        host="box",
    )
    agent, dear = Guest.of(heeler, box, "work/agent"), Guest.of(heeler, box, "work/dear")
    script.reached()
    check.reached()

    box.cut()
    heeler.until(lambda: "silent since" in (heeler("step", "show", "work/agent")["reason"] or ""))
    assert "silent since" in heeler("status", agent.id)["reason"]
    assert heeler.shell("echo here", "--host", "any", "--wait")["host"] == "local"
    assert heeler.error("start", "--host", "box", "Work.", code=1)["code"] == "host_unreachable"
    heeler("message", "send", "work/agent", "Are you there?")
    until(lambda: agent("step", "show")["warnings"], "the host to miss its home")
    Path(agent.run["cwd"], "a").write_text("a")
    assert agent("step", "done", code=3)["error"]["code"] == "dirty_worktree"
    tip = commit(agent.run["cwd"], {})
    assert "is kept" in agent("step", "done", "--summary", "Made a.")["warnings"][0]
    dear("report", "--tokens", 11)
    box.heeler.until(lambda: box.heeler("status", dear.id)["ended"], "its budget to stop it")
    script.open()
    check.open()
    until(lambda: any(box.heeler.home.guests.rglob("check.json")), "the check's end")
    heeler.kill_supervisor()
    box.kill_supervisor()
    assert {*statuses(by_name(heeler("plan", "status", "work"))).values()} == {"working", "waiting"}

    box.heeler("info")
    box.mend()
    connect(heeler)
    agent.hear("Are you there?")
    agent.answer()
    steps = heeler.wait_plan(code=5)
    done = dict.fromkeys(["agent", "script", "after"], "done")
    assert statuses(steps) == done | {"checked": "verified", "dear": "blocked"}
    assert (steps["agent"]["commit"], steps["agent"]["handoff"]["summary"]) == (tip, "Made a.")
    assert steps["dear"]["over_budget"]
    assert began.read_text() == "\n\n"


def test_a_host_that_is_given_up_brings_back_only_residue(heeler, puppets):
    box, spare = Box(heeler), Box(heeler, "spare")
    heeler.start_plan(
        {"name": "a", "prompt": "Work."},
        {"name": "b", "needs": ["a"], "run": "cat a"},
        host="box",
    )
    first = Guest.of(heeler, box, "work/a")
    box.cut()
    heeler.until(lambda: "silent since" in (heeler("step", "show", "work/a")["reason"] or ""))
    until(lambda: first("step", "show")["warnings"], "the host to miss its home")
    commit(first.run["cwd"], {"a": "late", "late": ""})
    first("step", "done")
    first("report", "--tokens", 7)
    Path(first.run["cwd"], "draft").touch()

    given_up = heeler("hosts", "give-up", "box")
    assert (given_up["runs"], given_up["retried"]) == ([first.id], ["work/a"])
    second = Guest.of(heeler, spare, "work/a", after=first)
    second.hear("was given up")
    box.mend()
    connect(heeler)
    heeler.until_event("run.salvaged")
    assert heeler("step", "show", "work/a")["status"] == "working"
    assert box.heeler("status", first.id)["ended"]
    assert heeler("step", "show", "work/a")["usage"]["tokens"] == 7
    second.finish(a="in time")
    assert {step["host"] for step in heeler.wait_plan().values()} == {"spare"}
    heeler("plan", "land", "work")

    assert git(heeler.repo, "show", "main:a") == "in time"
    assert "late" not in files_on(heeler.repo, "main")
    assert {"late", "draft"} <= {*files_on(heeler.repo, f"heeler/given-up-{first.id}")}
    assert [*heeler.residue()] == [first.id]
    assert [each["path"] for each in heeler("diff", first.id)["files"]] == ["a", "draft", "late"]
    assert heeler("stop", first.id, code=None)["next"] == f"heeler discard {first.id}"
    assert heeler("discard", first.id, "--yes")["run"]["state"] == "closed"
    assert not Path(first.run["cwd"]).exists()
    assert not git(heeler.repo, "branch", "--list", "heeler/given-up-*")
    assert heeler.residue() == {}
    assert heeler("step", "show", "work/a")["status"] == "done"
    assert heeler("trash", "restore", first.id)["branch"] == f"heeler/given-up-{first.id}"


def test_a_usage_limit_holds_only_its_own_host_and_a_stop_waits_for_a_silent_one(heeler, puppets):
    box = Box(heeler)
    heeler.start_plan({"name": "a", "prompt": "Work.", "host": "box"})
    agent = Guest.of(heeler, box, "work/a")
    agent.signal(
        "result", text="Used up.", outcome="failed", limited=True, resets=time.time() + 900
    )
    heeler.until_run(agent.id, waits_for_reset=True)
    heeler(
        "plan", "add", "work", heeler.plan_file({"name": "b", "prompt": "Work.", "host": "local"})
    )
    heeler.until_step("work/b", phase="running")

    box.cut()
    assert "hosts give-up box" in heeler.error("stop", agent.id, code=1)["next"]
    box.mend()
    connect(heeler)
    heeler.until_run(agent.id, state="closed")
    assert box.heeler("status", agent.id)["ended"]


def test_each_machine_has_its_own_alert_for_a_back_off(heeler):
    def limits():
        found = (each for each in heeler("alerts")["alerts"] if each["kind"] == "limit")
        return {each["title"]: "on box" in each["message"] for each in found}

    Box(heeler)
    heeler.agent("brief", 'grep -q Again "$1" || heeler report --state limited')
    steps = ({"name": host, "host": host, "prompt": "Work."} for host in ("box", "local"))
    heeler.start_plan(*steps, agent="brief")
    until(lambda: limits() == {"work/box": True, "work/local": False}, limits)
    for step in ("work/box", "work/local"):
        heeler("step", "stop", step)  # Or its next try would raise the alert again.

    heeler("start", "--agent", "brief", "--host", "box", "--wait", "Again.")
    assert limits() == {"work/local": False}


def test_a_check_is_broken_off_there_and_a_host_that_lost_its_state_is_used_again(heeler, puppets):
    box, check, pid = Box(heeler), heeler.latch("check"), heeler.folder / "pid"
    heeler.start_plan(
        {"name": "checked", "run": "true", "verify": f"echo $$ > {pid}; {check.script}"},
        {"name": "a", "prompt": "Work."},
        host="box",
    )
    first = Guest.of(heeler, box, "work/a")
    check.reached()
    heeler("step", "stop", "work/checked")
    until(lambda: not alive(int(pid.read_text())), "the check's end")

    box.cut()
    box.heeler.kill_everything()
    shutil.rmtree(box.heeler.home.state)
    box.heeler("info")
    box.mend()
    connect(heeler)
    assert "no longer knows of it" in heeler.until_step("work/a", status="blocked")["reason"]
    heeler("step", "retry", "work/a")
    Guest.of(heeler, box, "work/a", after=first).finish(a="a")
    assert heeler.until_step("work/a", status="done")["commits"]
