"""`plan check` compares the steps with the commits of every branch."""

from support.repos import commit, commit_step, commits, git


def text(name):
    return {"name": name, "text": f"Do {name}."}


def test_with_no_commit_for_any_step_nothing_can_be_checked(heeler):
    heeler.start_plan(text("a"))
    heeler("step", "set", "work/a", "done")
    commit(heeler.repo, {"x": "x"}, "Elsewhere\n\nHeeler-Step: another/a")
    assert "Nothing can be checked" in heeler.cli("plan", "check", "work").stdout
    found = heeler("plan", "check", "work")
    assert (found["checkable"], found["closed_without_commits"]) == (False, [])


def test_it_names_steps_closed_with_nothing_and_commits_that_nobody_counted(heeler):
    repo = heeler.repo
    heeler.start_plan(text("empty"), text("late"), text("open"))
    heeler("step", "set", "work/empty", "done")
    heeler("step", "set", "work/late", "done")
    git(repo, "switch", "--create", "aside")
    made = {
        name: commit(repo, {name: "x"}, f"Do it\n\nHeeler-Step: work/{name}")
        for name in ("late", "open", "mistyped")
    }
    git(repo, "switch", "main")

    found = heeler("plan", "check", "work", code=1)
    assert found["closed_without_commits"] == [{"step": "empty", "commits": []}]
    assert found["uncounted"] == [{"step": n, "commits": [made[n]]} for n in ("open", "mistyped")]
    said = heeler.cli("plan", "check", "work", code=1).stdout
    assert f"open is not closed, and has commits: {made['open'][:10]}." in said


def test_it_leaves_out_what_owes_no_commit_live_runs_and_its_own_merges(heeler):
    latch = heeler.latch("live")
    heeler.start_plan(
        commit_step("a"),
        commit_step("b"),
        {"name": "ok", "gate": "human"},
        {"name": "look", "run": "true", "workspace": "scratch"},
        {"name": "merged", "needs": ["a", "b"], "run": "false"},
        {"name": "live", "needs": ["a", "b"], "run": f"{commits('c')}; {latch.script}; false"},
        text("dropped"),
    )
    heeler("approve", "work/ok")
    heeler("step", "cancel", "work/dropped")
    latch.reached()
    heeler.until_step("work/merged", status="failed")
    assert heeler.cli("plan", "check", "work").stdout == "work agrees with git.\n"

    latch.open()
    heeler.wait_plan(code=1)
    tip = git(heeler.repo, "rev-parse", "heeler/work/live")
    assert heeler("plan", "check", "work", code=1)["uncounted"] == [
        {"step": "live", "commits": [tip]}
    ]
