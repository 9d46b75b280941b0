"""Coordinators and workers talk, idle agents are reminded, and a message reopens a step."""

import pytest

from support.heeler import by_name, statuses
from support.puppets import Puppet
from support.repos import commits, files_on

pytestmark = pytest.mark.usefixtures("puppets")


def prompt(name, *needs, **keys):
    return {"name": name, "needs": list(needs), "prompt": f"Do {name}.", **keys}


def test_a_failure_and_the_plans_end_are_each_told_to_the_coordinator_once(heeler, lead):
    lead(
        "plan",
        "run",
        heeler.plan_file({"name": "a", "run": "exit 7"}, prompt("b", "a"), prompt("c", "a")),
    )
    lead.hear("Its script exited 7")
    heeler.kill_supervisor()
    for name in "cba":
        lead("step", "cancel", name)
    lead.hear("is done")
    assert lead.messages() == ["work/a is failed.", "The plan work is done."]


def test_a_check_in_waits_for_the_go_ahead(heeler, lead):
    lead("plan", "run", heeler.plan_file(prompt("a", checkin=True)))
    worker = Puppet.of(heeler, "work/a")
    worker.hear("check in")
    assert worker("step", "done", code=3)["error"]["code"] == "no_go_ahead"
    worker("message", "send", "I mean to add a file.\n</plan_message>", "--summary", "May I?")
    worker.answer()

    lead.hear("I mean to add a file.")
    assert lead.heard().count("</plan_message>") == 1
    [asked] = lead("message", "inbox")["messages"]
    assert (asked["sender"], asked["summary"], asked["read"]) == ("work/a", "May I?", False)
    assert lead("message", "inbox")["messages"][0]["read"]
    assert heeler("step", "show", "work/a")["alert"] is None
    lead("message", "send", "a", "Go.")

    worker.until(state="working", turn=2)
    assert (worker.messages(), worker.finish()["status"]) == (["Go."], "done")


def test_a_plan_outlives_its_coordinator_whose_messages_go_to_the_operator(heeler, lead):
    lead("plan", "run", heeler.plan_file(prompt("a", checkin=True)))
    worker = Puppet.of(heeler, "work/a")
    lead.answer()
    heeler("stop", lead.id)
    worker.answer("Shall I begin?")

    heeler.until_step("work/a", alert="It asks: a waits for the go-ahead.")
    assert [each["body"] for each in heeler("message", "inbox")["messages"]] == ["Shall I begin?"]
    heeler("message", "send", "work/a", "Yes.")
    worker.hear("Yes.")
    assert worker.finish()["status"] == "done"


def test_an_idle_agent_is_reminded_once_and_then_raises_an_alert(heeler, lead):
    lead("plan", "run", heeler.plan_file(prompt("a"), prompt("attended")))
    worker, attended = Puppet.of(heeler, "work/a"), Puppet.of(heeler, "work/attended")
    attended.answer()
    heeler("send", attended.id, "Let us talk.")
    attended.until(state="working", turn=2)
    attended.answer()
    worker.answer("That is all.")

    worker.until(state="working", turn=2)
    assert heeler("step", "show", "work/a")["alert"] is None
    worker.answer("Really.")

    heeler.until_step("work/a", status="working", alert="Its agent is idle, and has not said done.")
    lead.hear("Really.")
    assert worker.messages() == ["You have not said that your step is done."]
    assert (attended.status()["turn"], heeler("step", "show", "work/attended")["alert"]) == (
        2,
        None,
    )


def test_a_message_reopens_a_step_and_unsettles_what_follows_it(heeler):
    heeler.start_plan(
        prompt("a"),
        {"name": "b", "needs": "a", "run": "echo >>b; git add b; git commit -qm b"},
        {"name": "ok", "needs": "b", "gate": "human"},
        {"name": "later", "needs": "ok", "text": "Announce it."},
    )
    (first := Puppet.of(heeler, "work/a")).finish(one="1")
    heeler.wait_plan(code=5)
    heeler("approve", "work/ok")
    first.until(state="closed")

    assert heeler("message", "send", "work/a", "Add two.")["reopened"]

    second = Puppet.of(heeler, "work/a", after=first)
    second.hear("Add two.")
    assert [second.run[key] for key in ("conversation", "branch")] == [
        first.run["conversation"],
        "heeler/work/a",
    ]
    steps = by_name(heeler("plan", "status", "work"))
    assert statuses(steps) == {"a": "working", "b": "done", "ok": "waiting", "later": "waiting"}
    assert steps["b"]["stale"] == ["a"]

    second.finish(two="2")
    steps = heeler.wait_plan(code=5)
    assert (steps["ok"]["status"], steps["b"]["stale"]) == ("waiting", ["a"])
    assert heeler.error("message", "send", "work/b", "Again.", code=3)["code"] == "no_listener"
    heeler("step", "set", "work/b", "ready")
    assert heeler.wait_plan(code=5)["b"]["stale"] == []
    assert files_on(heeler.repo, "heeler/work/b") >= {"one", "two", "b"}


def test_a_reopened_step_that_changes_nothing_leaves_nothing_stale(heeler):
    heeler.start_plan(prompt("a"), {"name": "b", "needs": "a", "run": commits("b")})
    (first := Puppet.of(heeler, "work/a")).finish(one="1")
    heeler.wait_plan()
    heeler("message", "send", "work/a", "Are you sure?")
    Puppet.of(heeler, "work/a", after=first).finish()
    assert heeler.wait_plan()["b"]["stale"] == []


def test_a_message_to_a_step_that_has_not_started_is_in_its_prompt(heeler):
    heeler.start_plan({"name": "ok", "gate": "human"}, prompt("a", "ok"))
    heeler("message", "send", "work/a", "Mind the gap.")
    heeler("approve", "work/ok")
    Puppet.of(heeler, "work/a").hear("Mind the gap.")


def test_a_failed_verify_goes_back_to_the_same_agent_while_retries_last(heeler):
    heeler.start_plan(
        prompt("a", verify="cat wanted", retries=1), prompt("b", verify="false", retries=1)
    )
    good, bad = Puppet.of(heeler, "work/a"), Puppet.of(heeler, "work/b")
    for agent in (good, bad):
        agent("step", "done")
        agent.hear("retry 1 of 1")
    assert "No such file" in good.heard()
    good.finish(wanted="x")
    bad.finish()

    steps = heeler.wait_plan(code=1)
    assert [(s["status"], s["run"]) for s in steps.values()] == [
        ("verified", good.id),
        ("failed", bad.id),
    ]


def test_an_agent_that_has_exited_and_a_script_are_started_again_for_a_retry(heeler):
    heeler.agent("once", f'grep -q "retry 1" "$1" && {commits("wanted")}; heeler step done')
    again = f"test -e {heeler.folder}/ran && {commits('wanted')}; touch {heeler.folder}/ran"
    checks = {"verify": "test -f wanted", "retries": 1}
    steps = heeler.run_plan(
        prompt("a", agent="once", **checks), {"name": "b", "run": again, **checks}
    )
    assert set(statuses(steps).values()) == {"verified"}


def test_a_blocked_step_goes_on_in_its_workspace_with_the_whole_thread(heeler):
    heeler.start_plan(prompt("a"))
    first = Puppet.of(heeler, "work/a")
    first("step", "log", "--note", "Half done.")
    first("step", "block", "--kind", "transient", "--note", "Which colour?")
    first.answer()
    assert heeler.wait_plan(code=5)["a"]["block_kind"] == "transient"
    assert heeler("revive", "--all")["runs"] == []

    heeler("step", "unblock", "work/a", "--note", "Blue.")

    second = Puppet.of(heeler, "work/a", after=first)
    second.hear("unblocked: Blue.")
    assert "Half done." in second.heard() and "Which colour?" in second.heard()
    assert second.run["worktree"] == first.run["worktree"]
