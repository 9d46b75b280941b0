"""A budget stops what counts against it, and only the operator can have that go on."""

from pathlib import Path

import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor import config
from heeler.supervisor.model.spending import Budget
from heeler.supervisor.plans import planfile
from support.heeler import by_name, statuses
from support.puppets import Puppet
from support.receivers import Desktop


def budget_alerts(heeler, count):
    def found():
        alerts = [each for each in heeler("alerts")["alerts"] if each["kind"] == "budget"]
        return len(alerts) == count and alerts

    return heeler.until(found, lambda: heeler("alerts"))


def test_a_plan_warns_stops_keeps_its_work_and_goes_on_once_it_is_raised(heeler, puppets):
    steps = {"name": "a", "prompt": "Work."}, {"name": "b", "run": "true"}
    desktop = Desktop(heeler)
    heeler.start_plan(*steps, budget={"usd": 0.8}, parallel=1)
    first = Puppet.of(heeler, "work/a")
    (draft := Path(first.run["worktree"], "draft")).write_text("Half done.")
    first("report", "--usd", 0.64)
    desktop.hear("80% spent: $0.64 of $0.80")
    first("report", "--usd", 0.8)

    steps = heeler.wait_plan(code=5)
    assert statuses(steps) == {"a": "blocked", "b": "ready"} and steps["b"]["run"] is None
    assert steps["a"]["block_kind"] == "needs_input" and "budget" in steps["b"]["reason"]
    first.until(state="retained")
    assert heeler("recover")["residue"][0]["next"] == "heeler budget work --usd X"
    assert budget_alerts(heeler, 1)[0]["next"] == "heeler budget work --usd X"
    heeler("budget", "work", "--usd", 0.7)
    (alert,) = heeler("alerts")["alerts"]
    assert alert["message"] == "Blocked: The budget of the plan `work` is spent: $0.80 of $0.70."
    for way in (("step", "retry"), ("step", "unblock"), ("revive",)):
        assert heeler.error(*way, "work/a", code=3)["code"] == "over_budget"
    assert heeler.error("message", "send", "work/a", "Go.", code=3)["code"] == "over_budget"
    assert heeler.cli("budget", "work/a", "--usd", 9).stderr.count("of the plan `work` is spent")
    assert first("budget", "work", "--usd", 9, code=3)["error"]["code"] == "operator_only"

    assert heeler("budget", "work", "--usd", 2)["continued"] == ["work/a", "work/b"]
    heeler.until(lambda: heeler("step", "show", "work/a")["run"] != first.id, "another run")
    second = Puppet.of(heeler, "work/a", after=first)
    assert second.run["conversation"] == first.run["conversation"]
    assert draft.read_text() == "Half done." and heeler("alerts")["alerts"] == []
    second("report", "--usd", 0.5)
    second.finish(draft="Done.")
    assert heeler.wait_plan()["a"]["usage"]["usd"] == 1.3
    exported = heeler("plan", "export", "work")["text"].encode()
    again = planfile.read("-", exported, config.load(heeler.home.config_file))
    assert (again.budget, again.steps[0].budget) == (Budget(usd=2), Budget(usd=9))


def test_a_lead_escapes_by_no_way_of_delegating_or_editing(heeler, puppets):
    lead = Puppet.start(heeler, "--profile", "lead", "--budget-tokens", 100)
    own = {"name": "a", "prompt": "Work.", "budget": {"tokens": 10}}
    lead("plan", "run", heeler.plan_file(own, budget={"tokens": 1000}))
    Puppet.of(heeler, "work/a")("report", "--tokens", 10)
    heeler.until_step("work/a", status="blocked")
    lead.hear("work/a is blocked")
    assert lead("step", "update", "work/a", "--text", "More.")["budget"]["tokens"] == 10
    assert lead("step", "retry", "work/a", code=3)["error"]["code"] == "over_budget"
    more = heeler.plan_file({"name": "b", "prompt": "Work."}, budget={"tokens": 5000})
    assert lead("plan", "add", "work", more)["budget"]["tokens"] == 1000
    helper = Puppet(heeler, lead("start", "--budget-tokens", 9000, "Help."))
    (worker := Puppet.of(heeler, "work/b"))("report", "--tokens", 40)
    helper("report", "--tokens", 50)

    for each in (lead, helper, worker):
        assert each.until(state="retained")["over_budget"]["of"] == lead.id
    assert heeler.error("revive", helper.id, code=3)["code"] == "over_budget"
    assert heeler("budget", lead.id)["usage"]["tokens"] == 100

    heeler("stop", helper.id)
    helper.until(over_budget=None)
    heeler("budget", lead.id, "--tokens", 200)
    revived = heeler.until_run(heeler.until(lambda: lead.status()["successor"]), state="working")
    assert (revived["budget"]["tokens"], revived["spent"]["tokens"]) == (200, 100)
    Puppet.of(heeler, "work/b", after=worker)
    assert heeler("step", "show", "work/a")["status"] == "blocked"
    assert helper.status()["successor"] is None


def test_a_script_is_stopped_and_one_alert_says_why(heeler):
    run = heeler.shell("heeler report --tokens 12; sleep 999", "--budget-tokens", 10)
    assert "12 of 10 tokens" in heeler.until_run(run, state="closed")["reason"]
    assert budget_alerts(heeler, 1)[0]["next"] == f"heeler budget {run['id']} --tokens N"


def test_the_days_limit_stops_a_reviewer_and_all_starts_until_the_file_is_edited(heeler, puppets):
    heeler.configure("[limits]\nusd_per_day = 1")
    heeler.start_plan({"name": "a", "run": "heeler report --usd 0.5", "review": "scout"})
    first = heeler.until(lambda: heeler("step", "show", "work/a")["reviewer"])
    Puppet(heeler, heeler("status", first))("report", "--usd", 0.5)
    assert "Today's budget is spent" in heeler.wait_plan(code=5)["a"]["reason"]
    assert heeler.error("start", "More.", code=3)["code"] == "over_budget"

    file = heeler.home.config_file
    file.write_text(file.read_text().replace("usd_per_day = 1", "usd_per_day = 5"))
    heeler.until(lambda: heeler("step", "show", "work/a")["reviewer"] != first, "a new reviewer")
    heeler("step", "verdict", "accept", "work/a")
    assert heeler.wait_plan()["a"]["usage"]["usd"] == 1


def test_what_yesterdays_limit_held_back_starts_today(heeler):
    heeler.configure("[limits]\nusd_per_day = 1")
    heeler.shell("heeler report --usd 1", "--wait", code=None)
    assert heeler.run_plan({"name": "a", "run": "true"}, code=5)["a"]["status"] == "ready"
    heeler.kill_supervisor()
    heeler.sql("UPDATE readings SET time = 1767225600")
    heeler.sql("UPDATE accounts SET body = json_set(body, '$.changed', '2026-01-01T00:00:00Z')")

    heeler.until_step("work/a", status="done")
    assert heeler("usage", "--since", "today")["rows"] == []


def test_dollars_are_refused_for_an_agent_whose_cost_nobody_knows(heeler, puppets):
    (codex := heeler.folder / "programs/codex").write_text("#!/bin/sh\n")
    codex.chmod(0o755)
    gate, step = {"name": "g", "gate": "human"}, {"name": "a", "prompt": "x", "needs": "g"}
    capped = heeler.plan_file(gate, step | {"agent": "codex"}, budget={"usd": 1})
    refused = [
        ("start", "--agent", "codex", "--budget-usd", 1, "x"),
        ("start", "--agent", "codex", "--budget-usd", 1, "--candidates", 2, "x"),
        ("plan", "validate", capped),
        ("plan", "run", capped),
    ]
    assert {heeler.error(*each, code=3)["code"] for each in refused} == {"no_price"}
    heeler.start_plan(gate, step | {"budget": {"usd": 1}})
    assert (
        heeler.error("step", "update", "work/a", "--agent", "codex", code=3)["code"] == "no_price"
    )
    heeler.configure('[profiles.first]\nfallback = ["second"]\n[profiles.second]\nagent = "codex"')
    assert (
        "`codex`"
        in heeler.error("step", "update", "work/a", "--profile", "first", code=3)["message"]
    )
    heeler.start_plan(gate, step, name="free", agent="codex", budget={"tokens": 5})
    assert "[prices.codex]" in heeler.error("budget", "free", "--usd", 1, code=3)["next"]
    heeler.configure("[limits]\nusd_per_day = 9")
    assert "usd_per_day" in heeler.error("start", "--agent", "codex", "x", code=3)["message"]
    heeler.configure("[prices.codex]\ninput = 1\noutput = 2")
    assert heeler("budget", "free", "--usd", 1)["budget"] == {"usd": 1, "tokens": 5}
    for wrong in (("--usd", 0), ("--usd", "nan"), ("--tokens", -1), ("--tokens", 10**30)):
        assert wrong[0] in heeler.error("budget", "free", *wrong, code=2)["message"]
    assert by_name(heeler("plan", "status", "work"))["a"]["agent"] is None


@pytest.mark.parametrize(
    "budget", ["5", "{}", "{usd: }", "{usd: 0}", "{usd: .nan}", "{tokens: 1.5}", "{dollars: 5}"]
)
def test_a_budget_that_would_cap_nothing_is_an_error_with_its_line(budget):
    file = f"steps:\n- name: a\n  run: x\n  budget: {budget}\n"
    with pytest.raises(BadInput) as raised:
        planfile.read("plan.yaml", file.encode(), config.Config())
    assert {line for line, _ in raised.value.problems} == {4}
