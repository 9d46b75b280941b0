"""A step sits out its agent's usage limit and goes on once, or is handed to a fallback."""

import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from heeler.supervisor.model.allowances import Limit, limit_at
from heeler.supervisor.model.runs import Pane, Run, RunState
from heeler.supervisor.model.steps import Step, StepSpec, StepStatus
from heeler.supervisor.plans.reconcile import _overdue
from support.heeler import statuses
from support.puppets import Puppet, takes_messages
from support.repos import commit_step, files_on, git
from support.waiting import until

pytestmark = pytest.mark.usefixtures("puppets")

GO_ON = "The usage limit has reset."


def meet_limit(puppet, seconds):
    resets = int(time.time() + seconds)
    puppet("report", "--state", "limited", "--until", resets)
    stamp = datetime.fromtimestamp(resets, UTC).isoformat().replace("+00:00", "Z")
    return puppet.until(limited_until=stamp, state="idle", outcome="failed")


def with_a_spare(heeler, profile):
    takes_messages(heeler, "spare", '{ cat "$2"; echo; } >>"$1"; sleep 999')
    heeler.configure(
        f"""[agents.absent]
        command = ["no-such-program"]
        [profiles.{profile}]
        fallback = ["same", "absent", "spare"]
        [profiles.same]
        [profiles.absent]
        agent = "absent"
        [profiles.spare]
        agent = "spare"
        """
    )


def test_a_step_waits_through_a_crash_and_goes_on_once_while_others_work(heeler):
    heeler.start_plan(
        {"name": "a", "prompt": "Do a."},
        {"name": "b", "prompt": "Do b."},
        commit_step("c"),
        parallel=1,
    )
    agent = Puppet.of(heeler, "work/a")
    assert meet_limit(agent, 3600)["waits_for_reset"]
    heeler("message", "send", "work/a", "Mind the tax.")
    heeler.until_step("work/c", status="done")
    heeler.kill_supervisor()
    a, b = (heeler("step", "show", f"work/{name}") for name in "ab")
    assert (a["status"], a["alert"], b["status"]) == ("working", None, "ready")
    assert all("`puppet` is at its usage limit" in each["reason"] for each in (a, b))
    assert agent.messages() == []
    (alert,) = heeler("alerts")["alerts"]
    assert (alert["kind"], alert["title"]) == ("limit", "work/a")

    # The vendor's word changes, and the reset comes while there is no supervisor.
    heeler.kill_supervisor()
    agent.signal("result", outcome="failed", limited=True, resets=time.time() - 60)
    agent.until(state="working", limited_until=None)
    heeler.kill_supervisor()
    agent.answer("I have minded the tax.")
    agent.hear("You have not said that your step is done.")
    assert heeler("step", "show", "work/b")["status"] == "ready"

    agent("report", "--state", "limited", "--until", time.time() + 0.5)
    agent.hear(GO_ON)
    heeler.kill_supervisor()
    agent.until(state="working")
    agent.finish(a="a\n")
    Puppet.of(heeler, "work/b").finish(b="b\n")
    assert set(statuses(heeler.wait_plan()).values()) == {"done"}
    assert agent.messages() == ["Mind the tax.", "You have not said that your step is done.", GO_ON]
    assert not heeler("step", "show", "work/a")["attempts"]


def test_an_agent_that_goes_on_by_itself_is_not_told_to_and_is_still_reminded(heeler):
    heeler.start_plan({"name": "a", "prompt": "Do a."})
    agent = Puppet.of(heeler, "work/a")
    heeler.kill_supervisor()
    agent.signal("result", outcome="failed", limited=True, resets=time.time() - 60)
    agent.signal("working", prompt="Your limit has reset. Continue.")
    agent.until(turn=2, limited_until=None)
    agent.answer()
    agent.hear("You have not said")
    assert len(agent.messages()) == 1


def test_an_agent_that_the_operator_has_go_on_early_is_still_reminded(heeler):
    heeler.start_plan({"name": "a", "prompt": "Do a."})
    meet_limit(agent := Puppet.of(heeler, "work/a"), 3600)
    heeler("send", agent.id, "Go on.")
    agent.hear("Go on.")
    agent.until(state="working", limited_until=None)
    agent.answer()
    agent.hear("You have not said")


def test_an_agent_that_exits_at_its_limit_is_started_again_on_its_files(heeler):
    script = """
        if [ -e draft ]; then
            grep -q "limit has reset" "$1" && git add . && git commit -qm Draft && heeler step done
        else
            touch draft; heeler report --state limited --until $(($(date +%s) + 1)); exit 1
        fi"""
    heeler.agent("brief", script)
    step = {"name": "a", "prompt": "Do a.", "agent": "brief", "guard": "test ! -e draft"}
    assert statuses(heeler.run_plan(step)) == {"a": "done"}
    assert "draft" in files_on(heeler.repo, "heeler/work/a")
    assert len(heeler.events("step.started")) == 2


def test_the_wait_uses_up_no_timeout_and_the_work_around_it_does():
    common = {"plan": "work", "environment": "", "repo": ""}
    spec = StepSpec(name="a", kind="prompt", timeout=600)
    step = Step(spec=spec, slug="a", status=StepStatus.WORKING, **common)
    run = Run(
        **dict.fromkeys(("id", "name", "tag", "profile", "agent", "owner", "conversation"), "a"),
        **dict.fromkeys(("model", "access", "workspace", "created")),
        **common,
        state=RunState.IDLE,
        pane=Pane(id="", window="", process=None, opened=time.monotonic() - 5000),
        limit=Limit(until=datetime.now(UTC), worked=400),
    )
    assert not _overdue(step, run)
    run = run.after_waiting()
    assert not _overdue(step, run)
    later = replace(run, pane=replace(run.pane, opened=run.pane.opened - 201))
    assert _overdue(step, later)
    assert not _overdue(replace(step, paused_at=500), later)


def test_the_first_free_fallback_takes_over_in_the_same_worktree(heeler):
    with_a_spare(heeler, "worker")
    heeler.start_plan(
        {"name": "a", "prompt": "Add a price."}, {"name": "b", "needs": "a", "prompt": "Do b."}
    )
    first = Puppet.of(heeler, "work/a")
    Path(first.run["worktree"], "draft").write_text("half\n")
    first.answer("The price is half done.")
    meet_limit(first, 500)
    assert not heeler.events("step.handed_over")

    first("report", "--state", "limited", "--until", time.time() + 700)
    heeler.until_event("step.handed_over")
    heeler.kill_supervisor()
    second = Puppet.of(heeler, "work/a", after=first)
    second.hear("The price is half done.")
    assert "Add a price." in second.heard()
    assert (second.run["agent"], second.run["worktree"]) == ("spare", first.run["worktree"])
    git(second.run["worktree"], "add", "draft")
    second.finish(price="ten\n")
    later = Puppet.of(heeler, "work/b")
    assert later.run["profile"] == "spare"
    later.finish()
    heeler.wait_plan()
    assert {"draft", "price"} <= files_on(heeler.repo, "heeler/work/b")
    assert len(heeler.events("step.handed_over")) == 1
    assert first.status()["state"] == "closed"
    assert sum("takes the step over" in a["message"] for a in heeler("alerts")["alerts"]) == 1


def test_a_reviewer_is_waited_for_and_relieved_by_a_fallback_that_only_reads(heeler):
    with_a_spare(heeler, "scout")
    heeler.start_plan(commit_step("a") | {"review": "scout"})

    def reviewer(agent):
        def found():
            return [run for run in heeler("status")["runs"] if run["agent"] == agent]

        return Puppet(heeler, heeler.until_run(heeler.until(found)[0], state="working"))

    first = reviewer("puppet")
    first("report", "--state", "limited", "--until", time.time() + 0.5)
    first.hear(GO_ON)
    first.until(state="working")
    first("report", "--state", "limited", "--until", time.time() + 3600)
    second = reviewer("spare")
    assert second("step", "done", code=3)["error"]["code"] == "not_yours"
    second("step", "verdict", "accept")
    second.answer()
    assert statuses(heeler.wait_plan()) == {"a": "done"}
    assert first.messages() == [GO_ON]


def test_a_coordinator_waits_too_and_its_time_stands_still_while_its_steps_do(heeler):
    heeler.start_plan({"name": "goal", "goal": "Do it all.", "timeout": 600})
    lead = Puppet.of(heeler, "work/goal")
    below = lead("plan", "run", heeler.plan_file({"name": "a", "prompt": "Do a."}, name="parts"))
    agent = Puppet.of(heeler, f"{below['name']}/a")
    meet_limit(agent, 3600)
    heeler.until_event("step.timeout_paused")
    agent("report", "--state", "working")
    heeler.until_event("step.timeout_resumed")

    meet_limit(lead, 3600)
    agent.finish(a="a\n")
    heeler.wait_plan(below["name"])
    assert not lead.messages()
    lead("report", "--state", "limited", "--until", 1)
    lead.hear("is done.")


def test_a_lone_run_fails_and_holds_steps_back_until_its_agent_works_again(heeler):
    lone = Puppet.start(heeler)
    for bad in (
        ["limited", "--until", time.time() * 1000],
        ["limited", "--until", "soon"],
        ["idle", "--until", 1],
    ):
        assert "--until" in lone("report", "--state", *bad, code=2)["error"]["message"]
    assert not meet_limit(lone, 3600)["waits_for_reset"]
    heeler("wait", lone.id, code=1)
    told = [{"window": "5h", "used_percent": 100, "resets": time.time() + 3600}]
    lone.signal("spent", allowances=[*told, {"window": "7d", "used_percent": 9, "resets": 1}])
    shown = heeler.until(lambda: heeler("status")["allowances"])
    assert [(a["agent"], a["window"], a["used_percent"]) for a in shown] == [("puppet", "5h", 100)]

    heeler("stop", lone.id)
    heeler.start_plan({"name": "a", "prompt": "Do a."})
    heeler.until(lambda: "usage limit" in (heeler("step", "show", "work/a")["reason"] or ""))
    Puppet.start(heeler).answer()
    Puppet.of(heeler, "work/a")

    heeler.configure('[profiles.lead]\nfallback = ["scuot"]')
    assert "Did you mean `scout`" in heeler.error("start", "Go.", code=2)["message"]


def test_the_alert_of_a_back_off_goes_once_its_step_is_done_or_its_agent_works(heeler):
    def limits():
        return [each["title"] for each in heeler("alerts")["alerts"] if each["kind"] == "limit"]

    again = 'grep -q "has reset" "$1" && exec heeler step done; grep -q Again "$1"'
    heeler.agent("brief", f"{again} || heeler report --state limited")
    heeler.start_plan({"name": "a", "prompt": "Do a."})
    (agent := Puppet.of(heeler, "work/a"))("report", "--state", "limited")
    until(lambda: limits() == ["work/a"])
    agent("report", "--state", "working")
    agent.until(state="working")
    agent("step", "done")
    until(lambda: not limits(), "the alert to go")

    heeler.start_plan({"name": "b", "prompt": "Do b.", "agent": "brief"}, name="more")
    until(lambda: limits() == ["more/b"])
    heeler("start", "--agent", "brief", "--wait", "Again.")
    assert not limits()


def test_with_no_reset_to_go_by_the_pauses_double():
    at = datetime(2027, 1, 1, tzinfo=UTC)

    def pauses(resets):
        return [(limit_at(at, resets, n, 0).until - at).total_seconds() for n in (1, 2, 3, 9, 999)]

    assert pauses(None) == pauses(at.timestamp() * 1000) == [15, 30, 60, 1800, 1800]
    assert pauses(at.timestamp() - 5) == [0, 30, 60, 1800, 1800]
    assert pauses(at.timestamp() + 5) == [5] * 5
