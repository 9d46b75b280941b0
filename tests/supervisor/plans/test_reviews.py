"""A step with `review` is done only once a reader has accepted its work."""

from pathlib import Path

import pytest

from support.puppets import Puppet
from support.repos import commit, commit_step, commits, worktrees
from support.tools import Tools

pytestmark = pytest.mark.usefixtures("puppets")


def reviewer_of(heeler, address, after=None):
    def asked():
        step = heeler("step", "show", address)
        return step["in_review"] and step["reviewer"] != (after and after.id) and step["reviewer"]

    run = heeler.until_run(heeler.until(asked, "a reviewer"), state="working")
    return Puppet(heeler, run, after and after.transcript.parents[1].name)


def test_a_rejection_goes_to_the_author_and_the_same_reviewer_sees_the_next_round(heeler):
    heeler.start_plan(
        commit_step("before"),
        {"name": "api", "needs": ["before"], "prompt": "Add a price.", "review": "worker"}
        | {"verify": "test -e price"},
        commit_step("after", "api"),
    )
    author = Puppet.of(heeler, "work/api")
    author.finish(price="nine\n")
    reviewer = reviewer_of(heeler, "work/api")
    reviewer.hear("heeler step verdict")
    assert all(each in reviewer.heard() for each in ("Add a price.", "+nine", "round 1 of 3"))
    assert "b/before" not in reviewer.heard()
    assert (reviewer.run["cwd"], reviewer.run["branch"]) == (author.run["worktree"], None)
    with Tools(heeler, reviewer.run) as tools:
        assert tools.offered().keys() == {"step_show", "step_verdict"}
    assert author("step", "verdict", "accept", code=3)["error"]["code"] == "operator_only"
    assert reviewer("step", "done", code=3)["error"]["code"] == "not_yours"

    reviewer("step", "verdict", "reject", "--note", "It must be ten.")
    reviewer.answer()
    author.hear("It must be ten.")
    assert reviewer("step", "verdict", "accept", code=3)["error"]["code"] == "not_asked"
    heeler.kill_supervisor()
    author.finish(price="ten\n")
    reviewer.hear("+ten")
    assert heeler("step", "show", "work/after")["status"] == "waiting"
    reviewer("step", "verdict", "accept", "--note", "Good.")
    reviewer.answer()

    step = heeler.wait_plan()["api"]
    last = step["evidence"][-1]
    assert (step["status"], last["output"], last["commit"]) == ("verified", "Good.", step["commit"])
    assert [each["exit_code"] for each in step["verdicts"]] == [1, 0]
    assert reviewer.status()["state"] == "closed"
    assert not worktrees(heeler.repo)


def test_a_verdict_on_older_work_does_not_count_and_the_last_round_blocks(heeler):
    heeler.start_plan({"name": "api", "prompt": "Build.", "review": "scout", "rounds": 1})
    author = Puppet.of(heeler, "work/api")
    author.finish(a="1")
    first = reviewer_of(heeler, "work/api")
    newer = commit(author.run["worktree"], {"a": "2"})
    author("step", "done")
    second = reviewer_of(heeler, "work/api", after=first)
    assert first("step", "verdict", "accept", code=3)["error"]["code"] == "not_asked"
    assert second.run["conversation"] == first.run["conversation"]

    second("step", "verdict", "reject", "--note", "No.")
    second.answer()
    step = heeler.wait_plan(code=5)["api"]
    assert (step["status"], step["block_kind"]) == ("blocked", "needs_input")
    assert "heeler step verdict accept work/api" in heeler.cli("plan", "status", "work").stdout
    accepted = heeler("step", "verdict", "accept", "work/api")
    assert (accepted["status"], accepted["commit"]) == ("done", newer)


def test_a_lost_reviewer_goes_on_and_a_silent_one_is_reminded_once(heeler):
    heeler.start_plan(commit_step("script", review="scout"))
    lost = reviewer_of(heeler, "work/script")
    heeler.kill_tmux()
    reviewer = reviewer_of(heeler, "work/script", after=lost)
    assert Path(reviewer.run["cwd"], "script").exists()

    reviewer.answer("Looks fine.")
    reviewer.hear("You have given no verdict.")
    reviewer.until(state="working")
    reviewer.answer("Still fine.")
    assert "without a verdict" in heeler.wait_plan(code=5)["script"]["reason"]


def test_a_reviewer_that_exits_without_a_verdict_accepts_nothing(heeler):
    heeler.agent("quitter", "true")
    heeler.configure("[profiles.critic]\nagent = 'quitter'\naccess = 'read'")
    step = heeler.run_plan(commit_step("a", review="critic"), code=5)["a"]
    assert (step["status"], "no verdict" in step["reason"]) == ("blocked", True)
    heeler.until_run(step["run"], state="retained")
    heeler("step", "verdict", "accept", "work/a")
    heeler.until_run(step["run"], state="closed")
    assert not worktrees(heeler.repo)


def test_work_that_is_being_judged_can_be_opened_and_discarded(heeler):
    rivals = {"name": "try", "run": commits("$HEELER_STEP"), "candidates": 2, "pick": "scout"}
    heeler.start_plan(commit_step("script", review="scout"), rivals)
    reviewer_of(heeler, "work/script")
    run = heeler("step", "show", "work/script")["run"]
    assert heeler.cli("open", run, "--", "ls", "script", real=True).stdout == "script\n"
    assert len(heeler("discard", "work/script", "--yes")["commits"]) == 1

    reviewer_of(heeler, "work/try")
    heeler("discard", "work/try-1", "--yes")
    assert heeler.wait_plan(code=1)["try"]["picked"] == "try-2"
