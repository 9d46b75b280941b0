"""A worktree's submodules follow a merge, and are not in the way of the work beside them."""

import sys
from pathlib import Path

import pytest

from support.heeler import by_name
from support.repos import commit, files_on, git, make_repo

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
