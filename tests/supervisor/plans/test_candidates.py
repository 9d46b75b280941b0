"""Several candidates do one step side by side, and only one's work flows on."""

import pytest
import yaml

from heeler.recovery.errors import BadInput
from heeler.supervisor import config
from heeler.supervisor.plans import planfile
from support.heeler import by_name, statuses
from support.puppets import Puppet
from support.repos import commit, commit_step, commits, files_on, git, worktrees

OWN_FILE = f"{commits('same', '$HEELER_STEP')} && {commits('$HEELER_STEP')}"


def test_the_operator_picks_one_and_only_its_work_lands(heeler, puppets):
    latch, lead = heeler.latch("second"), Puppet.start(heeler, "--profile", "lead")
    script = f"{OWN_FILE}; test $HEELER_STEP != try-2 || {{ {latch.script}; }}"
    step = {"name": "try", "needs": ["before"], "run": script, "candidates": 3, "touches": "*"}
    step["verify"] = "test $HEELER_STEP != try-3"
    steps = [commit_step("before"), step, {"name": "after", "needs": ["try"], "run": "cat same"}]
    lead("plan", "run", heeler.plan_file(*steps))
    # None has had to wait for the second, though their scopes overlap.
    latch.reached()
    heeler.until_step("work/try-3", status="failed")
    heeler.until_step("work/try-1", status="verified")
    assert heeler("step", "show", "work/try")["status"] == "waiting"
    latch.open()

    assert heeler.wait_plan(code=5)["try"]["status"] == "ready"
    commit(heeler.repo, {"try-1": "mine"})
    clashes = heeler.until(lambda: heeler("step", "show", "work/try-1")["clashes"], "a clash")
    assert [each["with"] for each in clashes] == ["base"]
    assert heeler.error("approve", "work/try", code=3)["code"] == "pick"
    assert heeler.error("pick", "work/try-3", code=3)["code"] == "wrong_status"
    assert lead("pick", "work/try-1", code=3)["error"]["code"] == "operator_only"
    assert lead("step", "cancel", "work/try", code=3)["error"]["code"] == "gate"
    assert lead("plan", "land", "work", "--partial", code=3)["error"]["code"] == "gate"

    assert heeler("pick", "work/try-2")["picked"] == "try-2"
    done = heeler.wait_plan()
    assert done["after"]["handoff"]["summary"] == "try-2"
    assert [done[f"try-{n}"]["status"] for n in "123"] == ["dropped", "verified", "dropped"]
    heeler("plan", "land", "work")
    assert files_on(heeler.repo, "main") & {"before", "try-2", "try-3"} == {"before", "try-2"}
    assert git(heeler.repo, "show", "heeler/work/try-1:same") == "try-1"
    assert heeler("plan", "check", "work", code=1)["uncounted"] == []
    heeler.until(lambda: not worktrees(heeler.repo), "the worktrees to go")
    exported = yaml.safe_load(heeler.cli("plan", "export", "work").stdout)["steps"]
    assert [(each["name"], each.get("candidates")) for each in exported][1] == ("try", 3)
    heeler.until(lambda: [r["id"] for r in heeler("status")["runs"]] == [lead.id], "the clean-up")
    heeler("stop", lead.id, "--discard-incomplete")
    heeler("gc", "--older-than", "0s", "--yes")
    assert heeler("plan", "list")["plans"] == []
    assert git(heeler.repo, "show", "heeler/work/try-1:same") == "try-1"


def test_the_first_to_pass_is_kept_and_the_rest_are_stopped(heeler, puppets):
    plan = heeler("start", "Fix it.", "--candidates", "worker,lead", "--pick", "first")
    slow, quick = (Puppet.of(heeler, f"{plan['name']}/try-{n}") for n in "12")
    assert (slow.run["profile"], quick.run["profile"]) == ("worker", "lead")
    quick.finish(fix="x")
    done = heeler.wait_plan(plan["name"])
    assert statuses(done) == {"try-1": "dropped", "try-2": "done", "try": "done"}
    assert done["try"]["commit"] == done["try-2"]["commit"]
    assert slow.status()["state"] == "closed"


def test_a_judge_sees_every_diff_and_picks_across_a_crash(heeler):
    latch, seen = heeler.latch("judge"), heeler.folder / "seen"
    heeler.agent("judge", f'cp "$1" {seen}; {latch.script}; heeler pick try-2 --note Shorter.')
    heeler.configure("[profiles.judge]\nagent = 'judge'\naccess = 'read'")
    heeler.start_plan({"name": "try", "run": OWN_FILE, "candidates": 2, "pick": "judge"})
    latch.reached()
    assert "+try-1" in seen.read_text()
    assert "+try-2" in seen.read_text()
    heeler.kill_supervisor()
    latch.open()
    join = heeler.wait_plan()["try"]
    assert (join["picked"], join["log"][-1]["text"]) == ("try-2", "picked try-2: Shorter.")


def test_with_no_candidate_left_nothing_flows_on(heeler):
    plan = heeler("start", "false", "--agent", "shell", "--candidates", 2, "--wait", code=1)
    assert statuses(by_name(plan)) == {"try-1": "failed", "try-2": "failed", "try": "held"}
    heeler("step", "cancel", "false/try")
    assert set(statuses(heeler.wait_plan("false")).values()) == {"dropped"}


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ("{name: a, run: x, candidates: 2}, {name: a-2, run: x}", "need the name `a-2`"),
        ("{name: a, run: x, candidates: 2}, {name: b, run: x, needs: a-1}", "Wait for `a`"),
        ("{name: a, run: x, candidates: [worker, nobody]}", "Unknown profile `nobody`"),
        ("{name: a, run: x, candidates: []}", "a number, or a list"),
        ("{name: a, run: x, candidates: 'worker, lead'}", "a number, or a list"),
        ("{name: a, run: x, candidates: 0}", "from 1 up"),
        ("{name: a, run: x, candidates: 99}", "at most 32"),
        ("{name: a, run: x, candidates: 2, pick: best}", "Unknown pick `best`"),
        ("{name: a, run: x, candidates: 2, workspace: 'dir:.'}", "a workspace each"),
        ("{name: a, run: x, candidates: 2, needs: a}", "A cycle"),
        ("{name: a, run: x, pick: first}", "without `candidates`"),
        ("{name: a, run: x, rounds: 2}", "without `review`"),
        ("{name: a, run: x, review: nobody}", "Unknown review `nobody`"),
        ("{name: a, gate: human, candidates: 2}", "means nothing"),
    ],
)
def test_what_cannot_work_is_refused(steps, problem):
    with pytest.raises(BadInput) as refusal:
        planfile.read("plan.yaml", f"steps: [{steps}]".encode(), config.Config())
    assert problem in refusal.value.message


def test_the_first_is_kept_without_waiting_for_room_or_for_the_rest(heeler):
    step = {"name": "try", "run": OWN_FILE, "candidates": 3, "pick": "first"}
    done = heeler.run_plan(step, parallel=1)
    assert [(done[f"try-{n}"]["status"], done[f"try-{n}"]["run"]) for n in "23"] == [
        ("dropped", None)
    ] * 2


def test_no_edge_leads_round_the_pick(heeler):
    heeler.run_plan(
        {"name": "try", "run": "true", "candidates": 2}, {"name": "later", "text": "x"}, code=5
    )
    more = heeler.plan_file({"name": "b", "needs": "try-1", "run": "true"}, name="more")
    assert "Wait for `try`" in heeler.error("plan", "add", "work", more, code=2)["message"]
    for command in (("link", "work/later"), ("unlink", "work/try")):
        assert heeler.error("step", *command, "try-1", code=3)["code"] == "candidate"


def test_an_interruption_decides_nothing_and_nor_does_stopping_everything(heeler, puppets):
    heeler.start_plan({"name": "try", "prompt": "Fix it.", "candidates": 2, "pick": "scout"})
    quick, slow = (Puppet.of(heeler, f"work/try-{n}") for n in "12")
    quick.finish(fix="x")
    heeler.kill_tmux()
    assert heeler.wait_plan(code=5)["try"]["status"] == "waiting"
    heeler("step", "retry", "work/try-2")
    Puppet.of(heeler, "work/try-2", after=slow)
    heeler("stop", "--all")
    heeler.until_step("work/try", status="ready")
    assert heeler("plan", "status", "work")["state"] == "paused"


def test_a_goal_takes_no_unpicked_work_and_its_reviewer_and_gate_see_its_sub_plans(heeler, puppets):
    seen = heeler.folder / "seen"
    heeler.agent("critic", f'cp "$1" {seen}; heeler step verdict accept')
    heeler.configure("[profiles.critic]\nagent = 'critic'\naccess = 'read'")
    heeler.start_plan(
        {"name": "team", "goal": "Build it.", "review": "critic"},
        {"name": "ok", "needs": "team", "gate": "human"},
    )
    boss = Puppet.of(heeler, "work/team")
    rivals = {"name": "try", "needs": "kept", "run": OWN_FILE, "candidates": 2}
    boss("plan", "run", heeler.plan_file(commit_step("kept"), rivals, name="team"))
    heeler.until_step("team/try", status="ready")
    heeler("plan", "abandon", "team")
    boss.finish()

    commit = heeler.wait_plan(code=5)["team"]["commit"]
    assert files_on(heeler.repo, commit) & {"kept", "try-1", "try-2"} == {"kept"}
    assert "b/kept" in seen.read_text()
    assert heeler("plan", "land", "work", "--partial")["left"] == ["team", "ok"]
    assert "kept" not in files_on(heeler.repo, "main")
