"""Anybody claims a `text` step, one at a time, and never on files that another step may touch."""

import json
import subprocess
from pathlib import Path

import pytest

from support.puppets import Puppet
from support.repos import commit, commits, files_on, git
from support.tools import Tools
from support.waiting import until

pytestmark = pytest.mark.usefixtures("puppets")


def text(name, *needs, **keys):
    return {"name": name, "needs": list(needs), "text": f"Do {name}.", **keys}


def ready(heeler, plan="work"):
    return [step["name"] for step in heeler("plan", "ready", plan)["steps"]]


def test_twenty_simultaneous_claims_have_one_winner(heeler):
    heeler.start_plan(text("a"))
    racers = [heeler.spawn("--json", "step", "claim", "work/a", "--as", f"n{n}") for n in range(20)]
    answers = [json.loads(racer.communicate()[0]) for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0] + [3] * 19
    [winner] = [answer["holder"] for answer in answers if "error" not in answer]
    assert {a["error"]["message"] for a in answers if "error" in a} == {
        f"`work/a` is held by {winner}."
    }


def test_an_overlapping_scope_refuses_a_claim_and_makes_the_gater_wait_in_any_plan(heeler):
    heeler.start_plan(
        text("a", touches="src/**/*.py"), text("b", touches="src/new/"), text("c", touches="docs")
    )
    heeler("step", "claim", "work/a", "--as", "ada")
    assert "ada" in heeler.error("step", "claim", "work/b", "--as", "bob", code=3)["message"]
    assert ready(heeler) == ["c"]
    steps = [
        {"name": "x", "run": commits("x"), "touches": "src/x.py"},
        {"name": "y", "run": "true"},
    ]
    heeler.start_plan(*steps, name="other")
    heeler.until_step("other/y", status="done")
    waiting = heeler("step", "show", "other/x")
    assert waiting["status"] == "ready" and "ada" in waiting["reason"]

    heeler("step", "done", "work/a")

    assert heeler.wait_plan("other")["x"]["outside"] == ["x"]


def test_a_claim_in_the_own_checkout_counts_commits_by_their_trailer(heeler):
    heeler.start_plan(text("a", touches="a"), {"name": "b", "needs": "a", "run": commits("b")})
    assert "Claim it first" in heeler.error("step", "done", "work/a", code=3)["next"]
    heeler("step", "claim", "work/a", "--as", "ada", "--text", "Add a.")
    mine = commit(heeler.repo, {"a": "x", "stray": "x"}, "Add a\n\nHeeler-Step: work/a")
    commit(heeler.repo, {"somebody-elses": "x"})

    done = heeler("step", "done", "work/a", "--summary", "Added.")

    assert (done["commits"], done["outside"], done["text"]) == ([mine], ["stray"], "Add a.")
    assert "stray" in done["warnings"][0]
    assert (done["log"][-1]["by"], done["log"][-1]["text"]) == ("ada", "done: Added.")
    heeler.wait_plan()
    assert "a" in files_on(heeler.repo, "heeler/work/b")


def test_a_claim_with_a_worktree_has_its_blockers_commits_and_is_checked_and_cleaned(heeler):
    heeler.run_plan({"name": "a", "run": commits("a")}, text("b", "a", verify="test -f b"), code=5)
    folder = Path(heeler("step", "claim", "work/b", "--as", "ada", "--worktree")["worktree"])
    assert (folder / "a").exists()
    (folder / "b").touch()
    assert heeler.error("step", "done", "work/b", code=3)["code"] == "dirty_worktree"
    tip = commit(folder, {})
    heeler("step", "done", "work/b")

    assert heeler.wait_plan()["b"]["commits"] == [tip]
    until(lambda: not folder.exists(), "the worktree to go")
    assert git(heeler.repo, "rev-parse", "heeler/work/b") == tip


def test_a_dead_holders_claim_is_released_with_a_log_line(heeler):
    heeler.start_plan(text("process"), text("agent"), text("person"))
    heeler("step", "claim", "work/person", "--as", "ada")
    with subprocess.Popen(["sleep", "999"]) as owner, Tools(heeler) as tools:
        heeler("step", "claim", "work/process", "--as", "job", "--owner-pid", owner.pid)
        tools("plan_claim", step="work/agent", **{"as": "bot"})
        heeler.kill_supervisor()
        assert ready(heeler) == []
        owner.kill()

    for name in ("process", "agent"):
        step = heeler.until_step(f"work/{name}", status="ready", holder=None)
        assert step["log"][-1]["text"] == "released: Its holder has gone."
    assert heeler("step", "show", "work/person")["holder"] == "ada"


def test_an_agent_works_a_step_through_its_tools_and_only_its_own(heeler, tools):
    heeler.start_plan(text("a"), text("b", "a"), text("theirs"))
    heeler("step", "claim", "work/theirs", "--as", "ada")
    assert [plan["name"] for plan in tools("plan_status")["plans"]] == ["work"]
    assert [step["name"] for step in tools("plan_ready")["steps"]] == ["a"]
    tools("plan_claim", step="work/a")
    assert tools("step_update", text="My reading.")["text"] == "My reading."
    for tool, arguments in [
        ("step_update", {"step": "work/a", "verify": ["true"]}),
        ("step_release", {"step": "work/theirs", "yes": True}),
        ("plan_close", {"step": "work/theirs"}),
    ]:
        assert tools.error(tool, **arguments)["code"] == "not_yours"
    tools("step_log", note="Half way.")
    assert tools("plan_close", summary="All there.")["status"] == "done"
    tools("plan_claim", step="work/b")
    assert tools("step_release", note="Too hard.")["log"][-1]["text"] == "released: Too hard."


@pytest.mark.parametrize(
    "command",
    [
        ["step", "set", "work/a", "blocked"],
        ["step", "release", "work/a"],
        ["plan", "remove", "work"],
    ],
    ids=["set", "release", "remove"],
)
def test_taking_a_step_away_warns_first_and_tells_its_holder(command, heeler, lead):
    heeler.start_plan(text("a"))
    lead("step", "claim", "work/a", "--as", "bot")
    asks = "release" not in command
    assert "bot" in heeler.cli(*command, code=3 if asks else 0).stderr
    if asks:
        assert heeler("step", "show", "work/a")["holder"] == "bot"
        heeler(*command, "--yes")

    lead.hear("no longer yours")
    assert lead("step", "done", "work/a", code=None)["error"]


def test_a_running_agent_is_told_when_its_step_is_set_by_hand_and_its_work_is_pinned(heeler):
    heeler.start_plan({"name": "a", "prompt": "Work."}, {"name": "b", "needs": "a", "run": "cat a"})
    agent = Puppet.of(heeler, "work/a")
    tip = commit(agent.run["worktree"], {"a": "x"})
    assert heeler("step", "set", "work/a", "closed", "--yes")["commit"] == tip
    agent.hear("no longer yours")
    agent.answer()
    agent.until(state="closed")
    heeler.wait_plan()
    assert heeler("step", "set", "work/a", "verified")["status"] == "verified"
    assert heeler("step", "show", "work/b")["stale"] == []
