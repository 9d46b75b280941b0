"""A plan with a `verify` has its merged work tested in the background."""

from support.repos import commit, commit_step, files_on, git
from support.waiting import until


def together(heeler, state):
    def found():
        return (
            (now := heeler("plan", "status", "work")["together"]) and now["state"] == state and now
        )

    return heeler.until(found, f"the merged work to be {state}")


def test_the_gate_shows_the_test_which_survives_a_crash_and_makes_landing_immediate(heeler):
    latch, runs = heeler.latch("check"), heeler.folder / "runs"
    gate = {"name": "look", "needs": ["a", "b"], "gate": "human"}
    check = f"{latch.script}; echo >> {runs}"
    heeler.run_plan(commit_step("a"), commit_step("b"), gate, verify=check, code=5)
    latch.reached()
    assert heeler("step", "show", "work/look")["together"]["state"] == "testing"
    heeler.kill_supervisor()
    heeler("status")
    until(
        lambda: (
            len([*heeler.home.trials.glob("*")]) == 1 and heeler.events("supervisor.started")[1:]
        )
    )
    latch.open()

    passed = together(heeler, "passed")
    assert files_on(heeler.repo, passed["commit"]) >= {"a", "b"}
    assert [proof["command"] for proof in passed["evidence"]] == [check]
    assert heeler("step", "show", "work/look")["together"] == passed
    before = runs.read_text()
    heeler("approve", "work/look")
    assert heeler("plan", "land", "work")["verdict"] == "tested"
    assert runs.read_text() == before
    assert git(heeler.repo, "diff", "main", passed["commit"]) == ""
    assert "verify:" in heeler.cli("plan", "export", "work").stdout


def test_a_finished_plan_is_tested_with_its_callers_environment_and_anew_when_it_changes(heeler):
    check = 'echo "$WHO"; test -e b'
    heeler("plan", "run", heeler.plan_file(commit_step("a"), verify=check), env={"WHO": "me"})
    assert together(heeler, "failed")["evidence"][0]["output"] == "me\n"

    heeler("plan", "add", "work", heeler.plan_file(commit_step("b")))
    together(heeler, "passed")

    commit(heeler.repo, {"a": "mine"})
    heeler(
        "plan",
        "add",
        "work",
        heeler.plan_file({"name": "c", "needs": ["b"], "run": "git commit --allow-empty -m c"}),
    )
    assert "work/a conflicts with main" in together(heeler, "failed")["reason"]
    until(lambda: not any(heeler.home.environments.glob("*")), "its environments to be forgotten")
