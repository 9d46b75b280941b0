"""Stopping rescues what it can, discards only when told to, and can be repeated."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from support.puppets import Puppet
from support.repos import commit, files_on, worktrees

pytestmark = pytest.mark.usefixtures("puppets")


@pytest.mark.parametrize("task", [["Work."], []], ids=["to a prompt", "unasked"])
def test_a_result_that_races_with_the_stop_is_rescued(task, heeler):
    last_word = "trap '' TERM HUP; heeler report --result 'Just in time.'; exit"
    heeler.agent("late", f'trap "{last_word}" TERM HUP; echo ready; while :; do sleep 0.05; done')
    run = heeler("start", "--agent", "late", *task)
    heeler.until_screen(run, "ready")
    stopped = heeler("stop", run["id"])
    assert (stopped["state"], stopped["result"]) == ("closed", "Just in time.")


def test_repeating_a_stop_is_no_consent_and_a_discard_records_an_aborted_turn(heeler):
    run = Puppet.start(heeler)
    for _ in range(2):
        [kept] = heeler("stop", run.id)["retained"]
        assert (kept["kind"], Path(kept["path"]).read_text()) == ("conversation", "Begin.\n")

    discarded = heeler("stop", run.id, "--discard-incomplete")

    assert (discarded["state"], discarded["conversation"]) == ("closed", None)
    assert "Result: aborted" in Path(discarded["artifact"]).read_text()
    assert not run.transcript.exists()
    assert "discarded" in heeler.error("revive", run.id, code=3)["message"]


def test_simultaneous_stops_share_one_attempt(heeler):
    heeler.agent("slow", "heeler report --result Done.; trap '' TERM HUP; sleep 999")
    run = heeler("start", "--agent", "slow", "Work.", "--wait")
    stops = [heeler.spawn("--json", "stop", run["id"]) for _ in range(5)]
    assert [json.loads(stop.communicate()[0])["state"] for stop in stops] == ["closed"] * 5
    assert len(heeler.events("run.stopping")) == len(heeler.events("run.closed")) == 1


def test_a_worktree_that_was_removed_by_hand_leaves_its_branch(heeler):
    run = Puppet.start(heeler)
    commit(run.run["worktree"], {"work": "x"})
    run.answer()
    shutil.rmtree(run.run["worktree"])

    assert heeler("stop", run.id)["state"] == "closed"
    assert worktrees(heeler.repo) == [] and "work" in files_on(heeler.repo, run.run["branch"])


def with_trash(heeler):
    return heeler.shell("echo KEY=1 >.env; mkdir node_modules; touch node_modules/x", "--wait")


def test_the_trash_is_listed_and_restored_without_overwriting(heeler):
    first, second = with_trash(heeler), with_trash(heeler)
    listed = {entry["run"]: entry["files"] for entry in heeler("trash")["trash"]}
    assert listed == {first["id"]: [".env"], second["id"]: [".env"]}

    heeler("trash", "restore", first["id"])
    assert Path(first["worktree"], ".env").read_text() == "KEY=1\n"
    assert heeler.residue() == {first["id"]: "retained"}

    (heeler.repo / ".env").write_text("mine")
    heeler("trash", "restore", second["id"], "--to", ".")
    assert [(heeler.repo / name).read_text() for name in (".env", ".env~")] == ["mine", "KEY=1\n"]
    assert heeler.error("trash", "restore", second["id"], code=2)["code"] == "not_in_trash"


def test_the_last_run_in_a_worktree_answers_for_trash_that_is_restored_there(heeler):
    first = with_trash(heeler)
    last = heeler.until_run(heeler("revive", first["id"]), state="closed")

    heeler("trash", "restore", first["id"])

    assert heeler.residue() == {last["id"]: "retained"}
    heeler("stop", last["id"])
    assert (heeler.residue(), worktrees(heeler.repo)) == ({}, [])


def test_gc_empties_only_what_is_old_unless_told_otherwise(heeler):
    old, new = with_trash(heeler)["id"], with_trash(heeler)["id"]
    os.utime(heeler.home.trash / old, (then := time.time() - 8 * 86400, then))
    assert heeler("gc")["emptied"] == [old]
    emptied = heeler("gc", "--all")
    assert (emptied["trash"], emptied["emptied"]) == ([], [new])
