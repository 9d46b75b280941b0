"""Residue is listed by class, and what the journal does not vouch for is left alone."""

import json
import os
from pathlib import Path

import pytest

from support.puppets import Puppet
from support.repos import git, worktrees

pytestmark = pytest.mark.usefixtures("puppets")


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def test_what_the_journal_does_not_know_is_reported_and_never_touched(heeler):
    real = Puppet.start(heeler)
    locator = json.loads(Path(real.run["locator"]).read_text())
    locators, artifacts = heeler.home.locators / "operator", heeler.home.artifacts / "operator"
    outside = put(heeler.folder / "outside/hidden.json", json.dumps(locator | {"run": "hidden"}))
    planted = [
        put(locators / "forged.json", json.dumps(locator | {"run": "forged"})),
        put(locators / "moved.json", json.dumps(locator)),
        put(locators / "torn.json", json.dumps(locator)[:40]),
        put(locators / "deep.json", "[" * 50_000),
        put(artifacts / "lonely.md", "# Run lonely\n"),
        outside,
    ]
    (locators / "link.json").symlink_to(outside)
    (artifacts / "artlink.md").symlink_to(outside)
    (heeler.home.locators / "folderlink").symlink_to(outside.parent)
    os.mkfifo(locators / "pipe.json")
    git(heeler.repo, "worktree", "add", heeler.home.worktrees / "shop/runs/stray")
    before = [file.read_text() for file in planted]
    wanted = {
        "forged": "unknown",
        "stray": "unknown",
        "moved": "mismatched",
        "lonely": "artifact_only",
        **dict.fromkeys(["torn", "deep", "link", "artlink", "folderlink", "pipe"], "malformed"),
    }

    heeler.kill_supervisor()

    assert heeler.residue() == wanted
    assert all(each["evidence"] and each["next"] for each in heeler("recover")["residue"])
    for name, kind in wanted.items():
        assert heeler.error("recover", name, "--discard-incomplete", code=3)["code"] == kind
    assert [file.read_text() for file in planted] == before
    assert (heeler.residue(), real.status()["state"]) == (wanted, "working")
    assert heeler.until_event("supervisor.residue")["detail"]["malformed"] == 6


def test_a_locator_that_points_elsewhere_authorises_nothing(heeler):
    run = Puppet.start(heeler)
    heeler.kill_tmux()
    run.until(state="lost")
    file = Path(run.run["locator"])
    file.write_text(json.dumps(json.loads(file.read_text()) | {"worktree": str(heeler.repo)}))

    assert heeler.residue() == {run.id: "mismatched"}
    heeler.error("recover", run.id, code=3)

    assert heeler("stop", run.id, "--discard-incomplete")["state"] == "closed"
    assert (heeler.repo / "README.md").exists() and file.exists()


@pytest.mark.parametrize("cleaner", ["recover", "start-up"])
def test_a_stale_locator_is_removed(cleaner, heeler):
    run = Puppet.start(heeler)
    file = Path(run.run["locator"])
    locator = file.read_text()
    heeler("stop", run.id, "--discard-incomplete")
    file.write_text(locator)
    assert heeler.residue() == {run.id: "stale_locator"}

    if cleaner == "recover":
        heeler("recover", run.id)
    else:
        heeler.kill_supervisor()

    heeler.until_residue({})
    assert not file.exists()


def test_start_up_discards_nothing_and_reports_what_is_left(heeler):
    stopped, lost = Puppet.start(heeler), Puppet.start(heeler)
    heeler("stop", stopped.id)
    heeler.kill_tmux()
    lost.until(state="lost")
    heeler.kill_supervisor()

    assert heeler.until_event("supervisor.residue")["detail"] == {"lost": 1, "retained": 1}
    assert {each["run"]: each["next"] for each in heeler("recover")["residue"]} == {
        stopped.id: f"heeler stop {stopped.id} --discard-incomplete",
        lost.id: f"heeler revive {lost.id}",
    }
    assert "1 lost, 1 retained" in heeler.cli("doctor", code=None).stdout


def test_start_up_reports_a_worktree_that_a_step_kept_without_a_run(heeler):
    heeler.start_plan({"name": "a", "text": "Write."})
    heeler("step", "claim", "work/a", "--as", "me", "--worktree")
    [worktree] = worktrees(heeler.repo)
    Path(worktree, "draft").write_text("x")
    heeler("plan", "abandon", "work")
    heeler.until_residue({"work/a": "retained"})

    heeler.kill_supervisor()

    assert heeler.until_event("supervisor.residue")["detail"] == {"retained": 1}
