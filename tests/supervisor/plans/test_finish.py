"""Done is said and checked, and anything else holds the dependents."""

from pathlib import Path

from support.heeler import alive, by_name, statuses
from support.repos import commits, files_on, git, worktrees


def test_a_failure_holds_its_dependents_while_the_rest_goes_on(heeler):
    mended = heeler.folder / "mended"
    steps = heeler.run_plan(
        {"name": "bad", "run": f"echo try >>tries; cat {mended} || exit 7; {commits('tries')}"},
        {"name": "child", "needs": "bad", "run": "cat tries"},
        {"name": "good", "run": "true"},
        {"name": "after", "needs": "good", "run": "true"},
        {"name": "join", "needs": ["after", "child"], "run": "true"},
        code=1,
    )
    assert statuses(steps) == {
        "bad": "failed",
        "child": "held",
        "good": "done",
        "after": "done",
        "join": "held",
    }
    assert "exited 7" in steps["bad"]["reason"]
    assert steps["child"]["held_by"] == steps["join"]["held_by"] == "bad"
    run = heeler("status", steps["bad"]["run"])
    assert (run["state"], run["next"]) == ("retained", "heeler step retry work/bad")
    assert Path(run["worktree"], "tries").read_text() == "try\n"
    assert heeler.error("step", "retry", "work/good", code=3)["code"] == "wrong_status"

    mended.touch()
    heeler("step", "retry", "work/bad")
    again = heeler.wait_plan()
    assert again["good"]["run"] == steps["good"]["run"]
    assert again["bad"]["worktree"] == run["worktree"]
    assert (heeler("status")["runs"], worktrees(heeler.repo)) == ([], [])


def test_only_saying_done_finishes_an_agents_step(heeler):
    heeler.agent("quitter", commits("work"))
    heeler.agent("critic", "heeler step fail --note 'The verdict is no.'")
    heeler.agent("idler", "heeler report --result 'All done!'; exec cat")
    heeler.start_plan(
        *(
            {"name": name, "agent": name, "prompt": "Go."}
            for name in ("quitter", "critic", "idler")
        ),
        {"name": "liar", "run": "heeler step done; exit 1"},
        {"name": "next", "needs": "idler", "run": "true"},
    )
    assert "without saying done" in heeler.until_step("work/quitter", status="failed")["reason"]
    assert "work" in files_on(heeler.repo, "heeler/work/quitter")
    heeler.until_step("work/critic", status="failed", reason="The verdict is no.")
    heeler.until_step("work/liar", status="failed")
    heeler.until_step("work/idler", reason="Its agent is idle and has not said done.")
    waited = heeler("plan", "wait", "work", "--timeout", "0", code=4)
    assert (waited["error"]["code"], by_name(waited)["next"]["status"]) == ("timeout", "waiting")

    heeler("step", "done", "work/idler", "--summary", "Checked by hand.")
    steps = heeler.wait_plan(code=1)
    assert steps["next"]["status"] == "done"
    assert heeler("status", steps["idler"]["run"])["state"] == "closed"


def test_done_is_refused_until_the_worktree_is_clean_and_the_pane_outlives_it(heeler):
    latch = heeler.latch("turn")
    heeler.agent(
        "untidy",
        f"""echo x >loose; heeler step done; echo "exit $?"
        git add loose; git commit -qm Tidy; heeler step done >/dev/null; {latch.script}
        heeler report --result 'Last words.'; exec cat""",
    )
    heeler.start_plan(
        {"name": "agent", "agent": "untidy", "prompt": "Go."},
        {"name": "next", "needs": "agent", "run": "cat loose"},
        {"name": "script", "run": "echo x >>README.md"},
        {"name": "rewind", "needs": "agent", "run": "git reset -q --hard HEAD^"},
        {"name": "astray", "run": f"{commits('x')} && git switch -q --detach HEAD^"},
        {"name": "ahead", "run": f"git switch -q --detach && {commits('y')}"},
    )
    heeler.until_step("work/next", status="done")
    assert "uncommitted changes: loose" in heeler.until_screen("work/agent", "exit 3")
    assert heeler("status", "work/agent")["state"] == "working"

    latch.open()
    assert heeler.until_run("work/agent", state="closed")["result"] == "Last words."
    steps = heeler.wait_plan(code=1)
    assert "uncommitted changes: README.md" in steps["script"]["reason"]
    assert "HEAD does not contain" in steps["rewind"]["reason"]
    assert "HEAD lacks commits of the step's branch" in steps["astray"]["reason"]
    assert git(heeler.repo, "rev-parse", "heeler/work/ahead") == steps["ahead"]["commit"]


def test_verify_keeps_evidence_while_dependents_wait(heeler):
    latch = heeler.latch("verify")
    heeler.start_plan(
        {"name": "a", "run": commits("a", "fine"), "verify": ["cat a", latch.script]},
        {"name": "b", "needs": "a", "run": "true", "verify": ["echo no >&2; exit 4", "touch ran"]},
        {"name": "c", "needs": "b", "run": "true"},
        {"name": "moved", "run": "true", "verify": [commits("more"), "true"]},
    )
    latch.reached()
    steps = by_name(heeler("plan", "status", "work"))
    assert (steps["a"]["phase"], steps["b"]["status"]) == ("verifying", "waiting")

    latch.open()
    steps = heeler.wait_plan(code=1)
    assert statuses(steps) == {"a": "verified", "b": "failed", "c": "held", "moved": "failed"}
    head = git(heeler.repo, "rev-parse", "heeler/work/a")

    def evidence(name):
        keys = ("command", "exit_code", "output", "commit")
        return [tuple(proof[key] for key in keys) for proof in steps[name]["evidence"]]

    assert evidence("a") == [("cat a", 0, "fine\n", head), (latch.script, 0, "", head)]
    assert evidence("b") == [("echo no >&2; exit 4", 4, "no\n", head)]
    assert "HEAD moved" in steps["moved"]["reason"]


def test_verify_ends_at_its_limit_with_all_its_children(heeler):
    heeler.configure("[limits]\nverify_seconds = 1")
    step = {"name": "a", "run": "true", "verify": "sleep 600 & echo $!; wait"}
    [proof] = heeler.run_plan(step, code=1)["a"]["evidence"]
    assert "limits.verify_seconds" in proof["output"]
    assert not alive(int(proof["output"].split()[0]))


def test_a_retry_is_told_of_the_earlier_attempt(heeler):
    heeler.agent("learner", f'grep -q "lacks 42" "$1" && {commits("answer")}; heeler step done')
    verify = "test -f answer || { echo lacks $((6 * 7)); exit 1; }"
    step = {"name": "a", "agent": "learner", "prompt": "Go.", "verify": verify}
    first = heeler.run_plan(step, code=1)["a"]
    heeler("step", "retry", "work/a")
    second = heeler.wait_plan()["a"]
    assert (second["status"], second["branch"]) == ("verified", first["branch"])
    assert [attempt["run"] for attempt in second["attempts"]] == [first["run"]] != [second["run"]]
    assert [proof["exit_code"] for proof in second["evidence"]] == [0]
