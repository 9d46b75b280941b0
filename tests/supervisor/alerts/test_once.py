"""Each thing that needs the operator has an alert, which is sent once."""

from support.puppets import Puppet
from support.receivers import Desktop
from support.repos import commit_step


def titles(heeler, kind):
    return [each["title"] for each in heeler("alerts")["alerts"] if each["kind"] == kind]


def test_a_budget_has_an_alert_while_it_holds_work_back_and_is_sent_once(heeler, puppets):
    def until_held(*wanted):
        heeler.until(lambda: titles(heeler, "budget") == [*wanted], lambda: heeler("alerts"))

    desktop = Desktop(heeler)
    steps = [{"name": name, "prompt": "Work."} for name in "abcde"]
    heeler.start_plan(*steps[:4], budget={"tokens": 100}, parallel=2)
    Puppet.of(heeler, "work/b")
    Puppet.of(heeler, "work/a")("report", "--tokens", 120)
    desktop.hear("Blocked: The budget")
    assert sorted(titles(heeler, "budget")) == ["work/a", "work/b"]

    for name in "ab":
        heeler("step", "cancel", f"work/{name}")
    heeler("alerts", "--clear")
    until_held("work/c")
    for name in "cd":
        heeler("step", "cancel", f"work/{name}")
    heeler("alerts", "--clear")
    heeler.kill_supervisor()
    heeler("plan", "add", "work", heeler.plan_file(steps[4]))
    until_held("work/e")
    heeler.start_plan({"name": "ok", "gate": "human"}, name="last")
    desktop.hear("last/ok")
    assert sum("|budget|" in line for line in desktop.lines) == 1

    heeler("budget", "work", "--tokens", 200)
    assert titles(heeler, "budget") == []
    Puppet.of(heeler, "work/e")("report", "--tokens", 100)
    desktop.hear("220 of 200 tokens")


def test_a_question_does_not_hide_a_dialog(heeler, puppets):
    desktop = Desktop(heeler)
    heeler.start_plan({"name": "a", "prompt": "Work."})
    (worker := Puppet.of(heeler, "work/a"))("message", "send", "coordinator", "Tabs or spaces?")
    worker("report", "--state", "blocked")
    desktop.hear("It asks: Tabs or spaces?")
    desktop.hear("Needs you")
    assert titles(heeler, "question") == ["work/a", "work/a"]


def test_a_plan_that_goes_on_after_landing_has_news_again(heeler):
    heeler.run_plan(commit_step("a"))
    heeler("plan", "land", "work")
    assert titles(heeler, "unread") == []
    heeler("plan", "add", "work", heeler.plan_file({"name": "idle", "needs": ["a"], "run": ":"}))
    heeler.wait_plan()
    assert titles(heeler, "unread") == []
    heeler("plan", "add", "work", heeler.plan_file(commit_step("b")))
    heeler.wait_plan()
    assert titles(heeler, "unread") == ["work"]
    heeler("plan", "land", "work")
    assert titles(heeler, "unread") == []
