"""Work that cannot go on waits quietly, and somebody is told why."""

import time

import pytest

from support.puppets import Puppet, takes_messages

pytestmark = pytest.mark.usefixtures("puppets")


def test_a_refresh_that_conflicts_waits_for_its_agents_limit(heeler):
    takes_messages(heeler, "other", '{ cat "$2"; echo; } >>"$1"; sleep 999')
    heeler.start_plan(
        {"name": "a", "prompt": "Do a.", "agent": "other"},
        {"name": "b", "prompt": "Do b.", "needs": ["a"]},
    )
    (a := Puppet.of(heeler, "work/a")).finish(f="1\n")
    (b := Puppet.of(heeler, "work/b")).finish(f="2\n")
    heeler.wait_plan()
    lone = Puppet.start(heeler)
    lone("report", "--state", "limited", "--until", time.time() + 3600)
    lone.until(outcome="failed")
    heeler("message", "send", "work/a", "More.")
    Puppet.of(heeler, "work/a", after=a).finish(f="3\n")
    heeler("plan", "refresh", "work")

    def history():
        return [each for each in heeler.events() if each["step"] == "b"]

    heeler.until(lambda: "usage limit" in str(history()), "the conflict")
    heeler.run_plan({"name": "later", "run": "true"}, name="other")
    waiting = heeler("step", "show", "work/b")
    assert (waiting["status"], "usage limit" in waiting["reason"]) == ("ready", True)
    assert [each["kind"] for each in history()].count("step.working") == 2

    heeler("send", lone.id, "Go on.")
    Puppet.of(heeler, "work/b", after=b).hear("conflict")


def test_a_goal_whose_sub_plan_cannot_move_is_not_left_to_wait(heeler):
    heeler.start_plan({"name": "team", "goal": "Build it."})
    boss = Puppet.of(heeler, "work/team")
    boss("plan", "run", heeler.plan_file({"name": "guide", "text": "Write it."}, name="parts"))
    boss("plan", "pause", "parts")
    boss.answer()
    assert heeler("step", "show", "work/team")["alert"].endswith("heeler plan resume parts")

    heeler("plan", "resume", "parts")
    boss.hear("Its sub-plan waits for somebody to claim parts/guide.")
    assert heeler("step", "show", "work/team")["alert"] is None
