"""A working step can be stopped in every phase, and goes on from there when it is retried."""

from pathlib import Path

import pytest

from support.heeler import alive, by_name, statuses
from support.puppets import Puppet
from support.repos import commit, commit_step, files_on
from support.waiting import until

pytestmark = pytest.mark.usefixtures("puppets")


def test_a_coordinator_stops_its_agent_and_the_retry_finds_the_work(heeler, lead, tools):
    tools("plan_create", name="work", steps=[{"name": "a", "prompt": "Go."}, commit_step("b", "a")])
    agent = Puppet.of(heeler, "work/a")
    commit(agent.run["worktree"], {"saved": "1"})
    (draft := Path(agent.run["worktree"], "draft")).write_text("2")
    stranger = Puppet.start(heeler, "--profile", "lead")
    assert stranger("step", "stop", "work/a", code=3)["error"]["code"] == "not_yours"
    assert "step stop work/a" in tools.error("step_cancel", step="a")["next"]
    assert tools.error("step_stop", step="b")["code"] == "wrong_status"

    stopped = tools("step_stop", step="a", note="Wrong table.")

    assert (stopped["status"], agent.status()["state"]) == ("failed", "retained")
    heeler.kill_supervisor()
    assert tools("step_stop", step="a")["reason"] == f"Stopped by {lead.id}: Wrong table."
    assert statuses(heeler.wait_plan(code=1)) == {"a": "failed", "b": "held"}
    tools("step_retry", step="a")
    (again := Puppet.of(heeler, "work/a", after=agent)).hear("Wrong table.")
    again.finish(draft=draft.read_text())
    heeler.wait_plan()
    assert files_on(heeler.repo, "heeler/work/b") >= {"saved", "draft"}


def test_a_guard_a_check_a_review_and_a_claim_are_each_broken_off(heeler, lead):
    latch, marks = heeler.latch("checks"), heeler.folder

    def hangs(name):
        return (
            f"echo $$ >{marks}/{name}.new && mv {marks}/{name}.new {marks}/{name}; {latch.script}"
        )

    heeler.start_plan(
        commit_step("guarded", guard=hangs("guarded")),
        commit_step("checked", verify=hangs("checked")),
        commit_step("reviewed", review="scout"),
        {"name": "claimed", "text": "Do it."},
    )
    lead("step", "claim", "work/claimed")
    heeler.until_step("work/reviewed", in_review=True)
    reviewer = heeler.until(lambda: heeler("step", "show", "work/reviewed")["reviewer"])
    until(lambda: (marks / "guarded").exists() and (marks / "checked").exists())

    for name in ("guarded", "checked", "reviewed", "claimed"):
        assert heeler("step", "stop", f"work/{name}")["status"] == "failed"

    until(lambda: not any(alive(int((marks / n).read_text())) for n in ("guarded", "checked")))
    lead.hear("work/claimed was stopped.")
    assert heeler("status", reviewer)["pid"] is None
    assert heeler.error("step", "verdict", "accept", "work/reviewed", code=3)
    assert "checked" in files_on(heeler.repo, "heeler/work/checked")
    latch.open()
    assert heeler("step", "retry", "work/guarded")
    heeler.until_step("work/guarded", status="done")


def test_a_goal_stops_with_its_sub_plan_and_that_opens_no_gate(heeler, tools):
    tools(
        "plan_create",
        name="work",
        steps=[{"name": "team", "goal": "Go."}, commit_step("z", "team")],
    )
    boss = Puppet.of(heeler, "work/team")
    steps = {"name": "a", "prompt": "Go."}, commit_step("b"), {"name": "ok", "gate": "human"}
    boss("plan", "run", heeler.plan_file(*steps, name="below", parallel=1))
    worker = Puppet.of(heeler, "below/a")

    tools("step_stop", step="work/team")

    assert boss.status()["pid"] is worker.status()["pid"] is None
    heeler.kill_supervisor()
    assert tools.error("step_stop", step="below/ok")["code"] == "wrong_status"
    assert tools.error("step_cancel", step="work/team")["code"] == "gate"
    below = heeler("plan", "resume", "below")
    assert "work/team` was stopped" in below["warnings"][0]
    assert statuses(by_name(below)) == {"a": "failed", "b": "ready", "ok": "ready"}
    tools("step_retry", step="work/team")
    Puppet.of(heeler, "work/team", after=boss).hear("below/a is failed.")
    heeler.until_step("below/b", status="done")


def test_cancelling_a_held_step_keeps_the_order_and_says_how_to_free_the_rest(heeler):
    steps = {"name": "a", "run": "false"}, commit_step("b", "a"), commit_step("c", "b")
    heeler.run_plan(*steps, code=1)

    [advice] = heeler("step", "cancel", "work/b")["warnings"]

    assert heeler("step", "show", "work/c")["status"] == "held"
    assert "heeler step retry work/a" in advice
    heeler(*advice.rpartition(": heeler ")[2].split())
    assert statuses(heeler.wait_plan(code=1)) == {"a": "failed", "b": "dropped", "c": "done"}
