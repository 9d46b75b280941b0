"""The alert of a pull request is sent once, and hides none of its worker's."""

from support.github import until_pull_request
from support.receivers import Desktop


def test_it_is_the_same_one_after_a_rerun_and_a_revival(heeler, github):
    def kinds():
        return [each["kind"] for each in heeler("alerts")["alerts"]]

    def check(conclusion, checks):
        github.check("ci", conclusion)
        until_pull_request(heeler, "status", "w", checks=checks)

    desktop = Desktop(heeler)
    spend = "heeler report --tokens 120; sleep 999"
    heeler.agent("dear", f"if [ -e a ]; then {spend}; fi; echo >a; git add a; git commit -qm a")
    run = heeler("start", "--agent", "dear", "--name", "w", "--budget-tokens", 100, "Work.")
    heeler.until_run(run, state="closed")
    heeler("result", "w")
    heeler("land", "w", "--pr", "--follow")
    check("CANCELLED", "failed")  # No agent is given a check that was cancelled.
    desktop.hear("has failed: ci")
    check("", "pending")
    assert kinds() == []
    heeler.kill_supervisor()
    check("CANCELLED", "failed")
    assert kinds() == ["failure"]

    github.comment("a", 1, "Fix it.")
    desktop.hear("120 of 100 tokens")
    assert kinds()[:1] == ["failure"] and "budget" in kinds()
    assert sum("|A check of" in line for line in desktop.lines) == 1
