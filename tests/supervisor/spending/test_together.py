"""Budgets and usage limits hold in every kind of work, and where they meet each other."""

import time
from pathlib import Path

import pytest

from support import workflows
from support.puppets import Puppet
from support.repos import commits
from support.stages import Job, Worker

pytestmark = pytest.mark.usefixtures("puppets")

GO_ON = "The usage limit has reset."
CLOCK = """
import datetime, pathlib
from heeler.recovery import journal

later = pathlib.Path(__file__).with_name("two-hours-later")
journal.now = lambda now=journal.now: now() + datetime.timedelta(hours=2 * later.exists())
"""


def meet_limit(puppet, seconds, *more):
    puppet("report", "--state", "limited", "--until", time.time() + seconds, *more)


def alerts(heeler):
    return sorted((each["kind"], each["title"]) for each in heeler("alerts")["alerts"])


def test_a_step_at_both_a_limit_and_its_budget_is_handed_over_only_once_that_is_raised(heeler):
    heeler.agent("spare", "test -e draft && rm draft && heeler step done")
    heeler.configure('[profiles.worker]\nfallback = ["spare"]\n[profiles.spare]\nagent = "spare"')
    step = {"name": "a", "prompt": "Do a.", "budget": {"tokens": 100}}
    heeler.start_plan(step, budget={"tokens": 150})
    first = Puppet.of(heeler, "work/a")
    Path(first.run["worktree"], "draft").touch()
    meet_limit(first, 4000, "--tokens", 150)
    assert "of the step" in heeler.wait_plan(code=5)["a"]["reason"]
    assert alerts(heeler) == [("budget", "work/a"), ("limit", "work/a")]

    heeler("budget", "work/a", "--tokens", 500)
    assert "of the plan" in heeler("step", "show", "work/a")["reason"]
    heeler("budget", "work", "--tokens", 500)
    assert heeler.wait_plan()["a"]["status"] == "done"


def test_all_that_a_goal_adds_or_starts_counts_against_its_steps_budget(heeler):
    heeler.start_plan({"name": "goal", "goal": "Do it all.", "budget": {"tokens": 100}})
    lead = Puppet.of(heeler, "work/goal")

    def file(step, name):
        return heeler.plan_file({"name": step, "run": "heeler report --tokens 25"}, name=name)

    below = lead("plan", "run", file("a", "parts"), "--wait")["name"]
    assert lead("plan", "run", file("b", "others"), "--wait")["name"] == below
    assert lead("plan", "add", "work", file("c", "work"), code=3)["error"]["code"] == "not_yours"
    lead("step", "spawn", "--agent", "shell", "heeler report --tokens 25")
    helper = Puppet(heeler, lead("start", "Help."))
    meet_limit(helper, 3000)
    assert helper.until(outcome="failed", waits_for_reset=False)["limited_until"]
    assert "Try again after" in heeler("alerts")["alerts"][0]["message"]
    helper("report", "--tokens", 25)

    assert heeler.until_step("work/goal", status="blocked")["usage"]["tokens"] == 100


def test_a_judge_sleeps_past_its_reset_goes_on_once_and_then_meets_the_budget(heeler):
    rivals = {"name": "try", "run": commits("$HEELER_STEP"), "candidates": 2, "pick": "scout"}
    heeler.start_plan(rivals | {"budget": {"tokens": 100}})

    def judge(after=None):
        def found():
            return (run := heeler("step", "show", "work/try")["reviewer"]) != after and run

        return heeler.until_run(heeler.until(found), state="working")

    first = Puppet(heeler, judge())
    meet_limit(first, 0.2)
    with heeler.supervisor_frozen():
        time.sleep(2.5)  # The reset, and the grace after it.
    first.hear(GO_ON)
    first("report", "--tokens", 100)
    assert heeler.wait_plan(code=5)["try"]["status"] == "blocked"
    assert first.messages() == [GO_ON]

    heeler("budget", "work/try", "--tokens", 1000)
    heeler("pick", "try-2", env={"HEELER_RUN": judge(first.id)["id"]})
    heeler.until_step("work/try", picked="try-2")


def test_a_candidate_that_a_budget_has_stopped_has_not_lost(heeler):
    rivals = {"name": "try", "prompt": "Try.", "candidates": 2, "pick": "scout"}
    heeler.start_plan(rivals, budget={"tokens": 100})
    quick, slow = (Puppet.of(heeler, f"work/try-{number}") for number in "12")
    quick.finish(f="1")
    slow("report", "--tokens", 100)
    heeler.until_step("work/try-2", status="blocked")
    assert heeler("step", "show", "work/try")["status"] == "waiting"

    heeler("budget", "work", "--tokens", 1000)
    Puppet.of(heeler, "work/try-2", after=slow)


def test_a_workflow_is_under_its_own_budget_and_that_of_the_lead_that_started_it(heeler):
    lead = Puppet.start(heeler, "--profile", "lead", "--budget-tokens", 1000)
    source = workflows.template({"id": "a", "body": "Do a."})
    workflows.start(heeler, source, profile="worker", env={"HEELER_RUN": lead.id})
    heeler("budget", "work", "--tokens", 100)
    (first := Puppet.of(heeler, "work/a"))("report", "--tokens", 100)
    assert heeler.wait_plan(code=5)["a"]["over_budget"]["of"] == "work"

    heeler("budget", "work", "--tokens", 5000)
    Puppet.of(heeler, "work/a", after=first)("report", "--tokens", 900)
    assert heeler.until_step("work/a", status="blocked")["over_budget"]["of"] == lead.id


def test_a_lifecycles_stage_says_how_to_go_on_and_is_then_finished(heeler):
    (job := Job(heeler)).start()
    heeler("budget", "job", "--tokens", 100)
    (first := job.at("define")).activate()
    first("report", "--tokens", 100)
    heeler.wait_plan("job", code=5)
    said = heeler.cli("lifecycle", "status", "job").stdout
    assert "heeler budget job --tokens N" in said and "unblock" not in said

    heeler("budget", "job", "--tokens", 200)
    job.complete(Worker(heeler, "define", after=first))
    Worker(heeler, "plan")


def test_midnight_in_the_users_time_zone_lets_the_work_go_on(heeler):
    ahead = (23 * 3600 - int(time.time())) % 86400
    heeler.environment["TZ"] = f"LATE-{ahead // 3600}:{ahead // 60 % 60}"  # It is 23:00 there.
    (heeler.folder / "sitecustomize.py").write_text(CLOCK)
    heeler.configure("[limits]\nusd_per_day = 1")
    heeler.cli("info", real=True, env={"PYTHONPATH": str(heeler.folder)})
    heeler.shell("heeler report --usd 1", "--wait", code=None)
    assert heeler.run_plan({"name": "a", "run": "true"}, code=5)["a"]["over_budget"]
    assert heeler("usage", "--since", "today")["rows"]

    (heeler.folder / "two-hours-later").touch()

    heeler.until_step("work/a", status="done")
    assert heeler("usage", "--since", "today")["rows"] == []
