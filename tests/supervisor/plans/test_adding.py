"""Steps that are added as work goes on: by an agent on the board, and as ad-hoc workers."""

import pytest

from support.heeler import by_name, statuses
from support.puppets import Puppet
from support.repos import commits, files_on

pytestmark = pytest.mark.usefixtures("puppets")


def test_an_agent_on_the_board_adds_text_steps_and_nothing_that_runs(heeler, lead, tools):
    heeler.start_plan({"name": "old", "text": "Do it."}, name="tidy")
    new = {"name": "new", "text": "More."}
    for beyond in (
        {"steps": [new, {"name": "x", "prompt": "Go."}]},
        {"steps": [{"name": "x", "run": "true"}]},
        {"steps": [{"name": "x", "gate": "human"}]},
        {"steps": [new | {"verify": "true"}]},
        {"steps": [new | {"guard": "true"}]},
        {"steps": [new | {"review": "scout"}]},
        {"steps": [new | {"workspace": "dir:/"}]},
        {"steps": [new | {"project": "."}]},
        {"steps": [new], "verify": ["true"]},
        {"steps": [new], "edges": [{"blocked": "old", "blocker": "new"}]},
    ):
        assert tools.error("plan_create", name="tidy", **beyond)["code"] == "not_yours", beyond
    assert tools.error("step_spawn", plan="tidy", task="Go.")["code"] == "not_yours"

    tools("plan_create", name="tidy", steps=[new | {"needs": ["old"], "touches": ["docs/"]}])
    lead("plan", "add", "tidy", heeler.plan_file({"name": "last", "text": ""}))

    [plan] = heeler("plan", "list")["plans"]
    assert statuses(by_name(plan)) == {"old": "ready", "new": "waiting", "last": "ready"}
    assert heeler("step", "show", "tidy/new")["log"][0]["by"] == lead.id
    assert tools.error("step_update", step="tidy/new", verify=["true"])["code"] == "not_yours"
    assert tools.error("step_cancel", step="tidy/new")["code"] == "not_yours"

    heeler("plan", "abandon", "tidy")
    own = tools("plan_create", name="tidy", steps=[new])
    assert own["warnings"] == ["`tidy` is taken, so your plan is `tidy-2`."]


def test_an_agent_lifts_only_the_hold_that_it_set_itself(heeler, tools):
    heeler.start_plan({"name": "a", "text": "Do it."})
    tools("plan_claim", step="work/a")
    tools("step_block", step="work/a", note="No key.")
    other = Puppet.start(heeler, "--profile", "lead")
    assert other("step", "unblock", "work/a", code=3)["error"]["code"] == "not_yours"
    heeler.kill_supervisor()

    assert tools("step_unblock", step="work/a")["status"] == "ready"

    tools("plan_claim", step="work/a")
    heeler("step", "block", "work/a")
    assert tools.error("step_unblock", step="work/a")["code"] == "not_yours"


def test_ad_hoc_workers_share_a_plan_work_at_once_talk_and_are_waited_for(heeler, lead, tools):
    calls = [tools.begin("step_spawn", task="Fix it.") for _ in range(2)]
    spawned = [tools.finish(call) for call in calls]
    [plan] = {step["plan"] for step in spawned}
    assert {step["name"] for step in spawned} == {"fix-it", "fix-it-2"}
    first, second = (Puppet.of(heeler, f"{plan}/{step['name']}") for step in spawned)
    script = {"task": commits("z"), "name": "z", "agent": "shell"}
    assert tools("step_spawn", **script, needs=["fix-it", "fix-it-2"])["status"] == "waiting"
    assert first("step", "spawn", "More.", code=3)["error"]["code"] == "not_a_parent"

    first("message", "send", "Which file?")
    lead.hear("Which file?")
    first.finish(a="1")
    second.answer()
    tools("message_send", step=spawned[1]["name"], text="Use b.")
    second.hear("Use b.")
    second.finish(b="2")

    assert files_on(heeler.repo, heeler.wait_plan(plan)["z"]["branch"]) >= {"a", "b", "z"}


def test_the_operators_workers_get_a_plan_of_their_own(heeler):
    heeler.start_plan({"name": "a", "text": "Do it."})
    error = heeler.error("step", "spawn", "Go.", "--needs", "nothing", code=2)
    assert error["message"] == "There is no step `nothing`."
    for name in "xy":
        heeler("step", "spawn", commits(name), "--agent", "shell", "--name", name)
    assert statuses(heeler.wait_plan("workers")) == {"x": "done", "y": "done"}
