"""What must not land, and who must not land it."""

import pytest

from support.puppets import Puppet
from support.repos import commit_step, commits, files_on, git, hook
from support.tools import Tools


def gate(*needs):
    return {"name": "ok", "needs": list(needs), "gate": "human"}


def refusal(heeler, *more, plan="work"):
    return heeler.error("plan", "land", plan, *more, code=3)["code"]


@pytest.mark.parametrize("rejected", [False, True])
def test_an_unfinished_plan_lands_when_asked_but_not_what_waits_for_a_gate(heeler, rejected):
    steps = [commit_step("a"), gate("a"), commit_step("beside", "a"), commit_step("free")]
    heeler.run_plan(*steps, code=5)
    if rejected:
        heeler("reject", "work/ok", "--note", "No.")
    assert refusal(heeler) == "unfinished"
    landed = heeler("plan", "land", "work", "--partial")
    assert set(landed["left"]) == {"a", "ok", "beside"}
    assert "waits for a gate" in landed["warnings"][0]
    assert files_on(heeler.repo, "main") & {"a", "beside", "free"} == {"free"}


def test_the_operator_is_warned_of_a_gate_that_was_dropped(heeler):
    heeler.run_plan(commit_step("a"), gate("a"), code=5)
    heeler("step", "cancel", "work/ok")
    assert "not approved at work/ok" in heeler.cli("plan", "land", "work").stderr


def test_a_coordinator_lands_only_its_own_plan_and_never_round_a_gate(heeler, lead, tools):
    heeler.run_plan(commit_step("theirs"), name="other")
    assert tools.error("plan_land", plan="other")["code"] == "not_yours"
    tools("plan_create", name="work", steps=[commit_step("a"), gate("a")])
    heeler.wait_plan(code=5)
    assert tools.error("plan_land", partial=True)["code"] == "gate"
    detour = lead("start", "--agent", "shell", "--base", "heeler/work/a", "--wait", commits("b"))
    assert lead("land", detour["id"], "--into", "main", code=3)["error"]["code"] == "gate"
    assert "a" not in files_on(heeler.repo, "main")

    heeler("approve", "work/ok")
    assert tools("plan_check")["checkable"]
    assert tools("plan_land")["changed"]
    assert (heeler.repo / "a").exists()


def test_work_built_on_older_work_does_not_land(heeler):
    again = {"name": "a", "run": "echo x >> a && git add a && git commit -qm More"}
    heeler.run_plan(again, commit_step("b", "a"))
    heeler("step", "set", "work/a", "ready")
    heeler.wait_plan(code=None)
    assert refusal(heeler, "--partial") == "stale"


def test_a_plan_that_is_abandoned_during_its_landing_does_not_land(heeler):
    heeler.run_plan(commit_step("a"), {"name": "later", "text": "Some day."}, code=5)
    latch = heeler.latch("looking")
    git(heeler.repo, "config", "core.fsmonitor", hook(heeler.repo, "monitor", latch.script))
    with heeler.spawn("plan", "land", "work", "--partial") as landing:
        latch.reached()
        heeler("plan", "abandon", "work")
        latch.open()
        assert landing.wait() == 3
    assert refusal(heeler) == "abandoned"
    assert "a" not in files_on(heeler.repo, "main")


def test_a_sub_plan_lands_only_with_its_goal(heeler, puppets):
    heeler.start_plan({"name": "team", "goal": "Build it."})
    boss = Puppet.of(heeler, "work/team")
    with Tools(heeler, boss.run) as tools:
        tools("plan_create", steps=[commit_step("x")])
        heeler.wait_plan("team")
        assert tools.error("plan_land")["code"] == "sub_plan"
        assert tools.error("plan_land", plan="work")["code"] == "not_yours"
    boss.answer()
    boss.hear("The plan team is done.")
    boss.finish()
    heeler.wait_plan()
    heeler("plan", "land", "work", "--squash")
    assert "Heeler-Step: team/x" in git(heeler.repo, "log", "-1")
    assert "agrees" in heeler.cli("plan", "check", "work").stdout
