"""A worktree's submodules follow a merge, and are not in the way of the work beside them."""

import sys
from pathlib import Path

import pytest

from support.heeler import by_name
from support.puppets import Puppet
from support.repos import commit, commits, files_on, git, make_repo

FROM_FILES = ("-c", "protocol.file.allow=always")
UPDATE = f"git {' '.join(FROM_FILES)} submodule update --init"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")


@pytest.fixture
def library(heeler):
    library = make_repo(heeler.folder / "library")
    git(heeler.repo, *FROM_FILES, "submodule", "add", library, "lib")
    commit(heeler.repo, {})
    return library


def set_up(heeler, library):
    settings = f"[worktree]\nsetup = '{UPDATE}'\n[sandbox]\nread = ['{library}']\n"
    commit(heeler.repo, {".heeler.toml": settings})
    heeler("trust")


def bump(heeler, library):
    newer = commit(library, {"version": "2\n"})
    git(heeler.repo / "lib", "pull")
    commit(heeler.repo, {})
    return newer


@on_linux
def test_set_up_runs_again_so_that_a_script_does_not_undo_a_bump(heeler, library):
    set_up(heeler, library)
    script = "ls lib > seen; git add -A; git commit -qm Look"
    step = heeler.run_plan({"name": "a", "run": script}, sandbox=True)["a"]
    heeler.until_run(step["run"], state="retained")
    newer = bump(heeler, library)

    step = by_name(heeler("plan", "refresh", "work", "--base", "--wait"))["a"]

    assert git(heeler.repo, "rev-parse", f"{step['commit']}:lib") == newer


def test_without_set_up_a_submodule_that_is_behind_blocks_its_step(heeler, library):
    script = f"test -e lib/.git || {UPDATE}; ls lib > seen; git add -A; git commit -qm Look"
    step = heeler.run_plan({"name": "a", "run": script})["a"]
    heeler.until_run(step["run"], state="retained")
    newer = bump(heeler, library)

    step = by_name(heeler("plan", "refresh", "work", "--base", "--wait", code=5))["a"]

    assert f"`git submodule update --recursive` in {step['worktree']}" in step["reason"]
    git(step["worktree"], *FROM_FILES, "submodule", "update", "--recursive")
    heeler("step", "retry", "work/a")
    assert git(heeler.repo, "rev-parse", f"{heeler.wait_plan()['a']['commit']}:lib") == newer


def test_set_up_does_not_run_again_for_a_submodule_that_is_not_checked_out(heeler, library):
    commit(heeler.repo, {".heeler.toml": "[worktree]\nsetup = 'mkdir node_modules'"})
    heeler("trust")
    step = heeler.run_plan({"name": "a", "run": "rm -f report", "verify": "touch report"})["a"]
    heeler.until_run(step["run"], state="retained")
    bump(heeler, library)

    assert heeler("plan", "refresh", "work", "--base", "--wait")["state"] == "done"


def test_a_submodule_that_a_failed_attempt_staged_does_not_block_its_retry(heeler, library):
    script = f"git commit -qm Remove || {{ {UPDATE}; git rm -q --cached lib; exit 1; }}; rm -r lib"
    heeler.run_plan({"name": "a", "run": script}, code=1)
    heeler("step", "retry", "work/a")

    assert "lib" not in files_on(heeler.repo, heeler.wait_plan()["a"]["commit"])


def test_a_conflict_says_to_update_a_submodule_that_its_merge_moves(heeler, library):
    set_up(heeler, library)
    step = heeler.run_plan({"name": "a", "run": commits("README.md")})["a"]
    heeler.until_run(step["run"], state="retained")
    commit(heeler.repo, {"README.md": "Theirs."})
    bump(heeler, library)

    step = by_name(heeler("plan", "refresh", "work", "--base", "--wait", code=5))["a"]

    assert "run `git submodule update` before any `git add`" in step["reason"]


def test_a_goal_is_told_to_update_a_submodule_that_its_sub_plan_moved(heeler, library, puppets):
    set_up(heeler, library)
    newer = commit(library, {"version": "2"})
    heeler.start_plan({"name": "team", "goal": "Build it."})
    lead, script = Puppet.of(heeler, "work/team"), "git -C lib fetch; git -C lib checkout"
    step = {"name": "x", "run": f"{script} {newer}; git commit -qam Bump"}
    lead("plan", "run", heeler.plan_file(step, name="below"))
    heeler.wait_plan("below")

    assert "git submodule update" in lead("step", "done", code=1)["error"]["next"]
    git(lead.run["worktree"], *FROM_FILES, "submodule", "update")
    assert git(heeler.repo, "rev-parse", f"{lead('step', 'done')['commit']}:lib") == newer


@on_linux
def test_edits_beside_a_sandboxs_submodule_are_shown_discarded_and_landed(heeler, library):
    set_up(heeler, library)
    run = heeler.shell("echo more >> README.md; echo new > new", "--sandbox")
    heeler.until_run(run, state="retained")

    assert [each["path"] for each in heeler("diff", run["id"])["files"]] == ["README.md", "new"]
    heeler("discard", run["id"], "--uncommitted", "--yes")
    assert not Path(run["worktree"], "new").exists()
    heeler("trash", "restore", run["id"])
    heeler("land", run["id"], "--commit", "Keep it")

    assert {"lib", "new"} <= files_on(heeler.repo, "main")
    assert (heeler.repo / "README.md").read_text() == "A shop.\nmore\n"
