"""A run whose owner has gone finishes its turn, and is cleaned up without discarding."""

import subprocess
from pathlib import Path

import pytest

from support.puppets import Puppet
from support.repos import commit, files_on
from support.tools import Tools

pytestmark = pytest.mark.usefixtures("puppets")


@pytest.fixture
def owner():
    with subprocess.Popen(["sleep", "999"]) as process:
        yield process
        process.kill()


def test_an_orphan_finishes_its_turn_and_is_then_cleaned_up(heeler, owner):
    run = Puppet.start(heeler, "--owner-pid", owner.pid)
    assert heeler.residue() == {run.id: "live_owner"}
    assert heeler.error("recover", run.id, "--discard-incomplete", code=3)["code"] == "live_owner"

    owner.kill()  # Its parent does not reap it, so its pid is still there.
    run.until(orphaned=True, state="working")
    assert heeler.residue() == {run.id: "orphaned"}
    commit(run.run["worktree"], {"work": "x"})
    run.answer("Finished alone.")

    closed = run.until(state="closed")
    assert "Finished alone." in Path(closed["artifact"]).read_text()
    assert "work" in files_on(heeler.repo, closed["branch"])
    assert heeler.residue() == {}


def test_an_orphans_dirty_worktree_is_retained_even_from_a_discard(heeler, owner):
    run = Puppet.start(heeler, "--owner-pid", owner.pid)
    (unsaved := Path(run.run["worktree"], "unsaved")).write_text("x")
    owner.kill()
    run.until(orphaned=True)

    cleaned = heeler("recover", run.id, "--discard-incomplete")

    assert [kept["kind"] for kept in cleaned["retained"]] == ["worktree"]
    assert unsaved.read_text() == "x"
    unsaved.unlink()
    assert heeler("recover", run.id)["state"] == "closed"


def test_a_process_that_inherits_an_owners_pid_does_not_keep_its_lease(heeler, owner):
    run = Puppet.start(heeler, "--owner-pid", owner.pid)
    heeler.kill_supervisor()
    heeler.sql("UPDATE parents SET body = json_set(body, '$.lease.started', 1.0)")
    run.until(orphaned=True)
    assert owner.poll() is None


def test_a_run_whose_locator_is_gone_is_found_from_the_journal(heeler, owner):
    run = Puppet.start(heeler, "--owner-pid", owner.pid)
    heeler.kill_supervisor()
    Path(run.run["locator"]).unlink()
    owner.kill()
    assert heeler.residue() == {run.id: "orphaned"}


def test_another_parent_may_clean_an_orphan_up_but_never_adopts_it(heeler):
    lead = Puppet.start(heeler, "--profile", "lead")
    child = Puppet(heeler, lead("start", "--profile", "scout", "Look."))
    address = {"id": child.id, "parentSessionId": child.run["owner"]}
    heir = Puppet.start(heeler, "--profile", "lead")
    with Tools(heeler, heir.run) as tools:
        assert tools.error("subagent_recover", **address)["code"] == "live_owner"
        lead.answer()
        heeler("stop", lead.id)

        [listed] = tools("subagent_recover")["residue"]
        assert (listed["class"], listed["parentSessionId"]) == ("orphaned", child.run["owner"])
        assert tools("subagent_status")["runs"] == []
        wrong = address | {"parentSessionId": heir.run["conversation"]}
        assert tools.error("subagent_recover", **wrong)["code"] == "mismatched"
        for _ in range(2):
            assert tools("subagent_recover", **address)["cleaned"]["state"] == "retained"
        discarded = tools("subagent_recover", **address, discardIncompleteResult=True)

    assert (discarded["cleaned"]["state"], discarded["residue"]) == ("closed", [])
    assert "subagent" not in heir.heard() and not child.transcript.exists()
