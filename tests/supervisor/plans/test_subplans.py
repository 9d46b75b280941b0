"""A goal step is a worker in one plan and the coordinator of another."""

import pytest

from support.heeler import statuses
from support.puppets import Puppet
from support.repos import commit, commits, files_on
from support.tools import Tools

pytestmark = pytest.mark.usefixtures("puppets")


def test_a_goal_is_done_only_with_its_sub_plan_and_then_holds_its_work(heeler):
    heeler.start_plan(
        {"name": "a", "run": commits("a")},
        {"name": "team", "needs": "a", "goal": "Build it.", "touches": "*"},
        {"name": "z", "needs": "team", "run": commits("z")},
    )
    boss = Puppet.of(heeler, "work/team")
    commit(boss.run["worktree"], {"design": "x"})
    steps = [{"name": n, "run": f"test -f design && {commits(n)}", "touches": n} for n in "xy"]
    with Tools(heeler, boss.run) as tools:
        assert {"step_done", "plan_create", "subagent_start"} <= tools.offered().keys()
        below = tools(
            "plan_create", steps=[*steps, {"name": "ok", "needs": ["x", "y"], "gate": "human"}]
        )
        assert tools.error("step_done")["code"] == "sub_plan_unfinished"
        assert tools.error("step_cancel", step="work/z")["code"] == "not_yours"
    assert (below["name"], below["goal"], below["coordinator"]) == ("team", "work/team", boss.id)
    assert boss("plan", "abandon", "team", code=3)["error"]["code"] == "gate"
    boss.answer()

    assert heeler.wait_plan(code=5)["team"]["alert"] is None
    heeler("approve", "team/ok")
    boss.hear("The plan team is done.")
    boss.finish()

    assert statuses(heeler.wait_plan())["z"] == "done"
    assert files_on(heeler.repo, "heeler/work/team") >= {"a", "design", "x", "y"}
    assert files_on(heeler.repo, "heeler/work/z") >= {"x", "y"}
    assert boss.messages() == ["The plan team is done."]
    assert heeler.error("step", "set", "team/x", "ready", code=3)["code"] == "goal_ended"
    heeler("plan", "land", "work", "--squash")
    authors = [heeler("blame", f"{name}:1")["step"] for name in ("a", "design", "x")]
    assert authors == ["work/a", "work/team", "team/x"]


def test_plans_nest_only_so_deep(heeler):
    heeler.configure("[limits]\ndepth = 2")
    heeler.start_plan({"name": "team", "goal": "Build it."})
    file = heeler.plan_file({"name": "deeper", "goal": "Again."}, name="below")
    refusal = Puppet.of(heeler, "work/team")("plan", "run", file, code=3)["error"]
    assert "limits.depth" in refusal["next"]
    assert (
        len(heeler("plan", "list")["plans"]),
        heeler("step", "show", "work/team")["sub_plan"],
    ) == (1, None)


def test_pausing_and_abandoning_reach_sub_plans(heeler):
    heeler.start_plan({"name": "team", "goal": "Build it."})
    boss = Puppet.of(heeler, "work/team")
    heeler("plan", "pause", "work")
    boss("plan", "run", heeler.plan_file({"name": "a", "prompt": "Work."}, name="below"))
    assert heeler.wait_plan("below", code=5)["a"]["status"] == "ready"
    heeler("plan", "resume", "work")
    worker = Puppet.of(heeler, "below/a")

    heeler("plan", "abandon", "work")

    assert heeler("plan", "status", "below")["state"] == "abandoned"
    assert worker.status()["pid"] is boss.status()["pid"] is None
