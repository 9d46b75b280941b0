"""A new worktree gets what the repository's hooks and filters need before they first run."""

from pathlib import Path

import pytest

from support.puppets import Puppet
from support.repos import commit, commit_step, commits, files_on, git, hook, make_repo, needs_git


def program(file, script):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o700)


def use_filter(repo, command):
    for key, value in {"clean": command, "smudge": command, "required": "true"}.items():
        git(repo, "config", f"filter.secret.{key}", value)
    commit(repo, {".gitattributes": "secret filter=secret\n", "secret": "plain\n"})


def test_a_filter_finds_its_key_in_the_worktrees_own_git_folder(heeler):
    (keys := heeler.repo / ".git/git-crypt").mkdir()
    (keys / "key").write_text("n-za-m")
    use_filter(heeler.repo, 'tr a-z "$(cat "$(git rev-parse --git-dir)/git-crypt/key")"')
    assert git(heeler.repo, "show", "HEAD:secret") == "cynva"
    run = heeler.shell("cat secret", "--wait")
    assert (run["result"], run["state"]) == ("plain", "closed")
    assert (keys / "key").exists()


def test_a_filter_may_be_an_ignored_program(heeler):
    commit(heeler.repo, {".gitignore": "tools/\n"})
    program(heeler.repo / "tools/turn", "tr a-z n-za-m")
    use_filter(heeler.repo, "tools/turn")
    assert heeler.shell("cat secret", "--wait")["result"] == "plain"


def test_hooks_in_an_ignored_folder_run_in_the_worktree(heeler):
    log, hooks = heeler.folder / "log", heeler.repo / ".husky/_"
    program(hooks / "post-checkout", f"pwd >> {log}")
    program(hooks / "pre-commit", "echo Lint fails; exit 1")
    (hooks / ".gitignore").write_text("*")
    git(heeler.repo, "config", "core.hooksPath", ".husky/_")

    run = heeler.shell(commits("a"), "--wait", code=1)
    assert (run["result"], log.read_text()) == ("Lint fails", f"{run['worktree']}\n")
    assert heeler.shell("true")["warnings"] == []


def test_a_hook_may_be_a_link_and_be_only_in_the_callers_own_worktree(heeler):
    commit(heeler.repo, {".gitignore": ".hooks/\n"})
    git(heeler.repo, "config", "core.hooksPath", ".hooks")
    git(heeler.repo, "worktree", "add", mine := heeler.folder / "mine")
    program(shared := heeler.folder / "shared/pre-commit", "echo Lint fails; exit 1")
    (mine / ".hooks").mkdir()
    (mine / ".hooks/pre-commit").symlink_to(shared)
    assert heeler.shell(commits("a"), "--wait", cwd=mine, code=1)["result"] == "Lint fails"


@pytest.mark.parametrize(("path", "advice"), [(".git/own", "absolute"), ("hooks", "Commit them")])
def test_hooks_that_cannot_be_brought_are_warned_of(heeler, path, advice):
    program(heeler.repo / path / "post-checkout", f"touch {heeler.folder}/ran")
    git(heeler.repo, "config", "core.hooksPath", path)
    run = heeler.shell("true")
    assert [each for each in run["warnings"] if "skip" in each and advice in each]
    assert advice in heeler.cli("doctor").stdout
    heeler.until_run(run, state="closed")
    assert (heeler.folder / "ran").exists()


def test_post_checkout_finds_the_files_that_copy_brings(heeler):
    commit(heeler.repo, {".heeler.toml": '[worktree]\ncopy = [".env"]\n'})
    (heeler.repo / ".env").write_text("KEY=1\n")
    hook(heeler.repo, "post-checkout", "cat .env && echo HOOKED=1 >> .env")
    run = heeler.shell("cat .env", "--wait")
    assert run["result"] == "KEY=1\nHOOKED=1"

    heeler("trash", "restore", run["id"])
    assert [file.name for file in Path(run["worktree"]).glob(".env*")] == [".env"]


def test_a_wildcard_in_copy_stays_out_of_packages_and_other_worktrees(heeler):
    ignored = ".env\nnode_modules/\n.worktrees/\nenv/\n"
    commit(heeler.repo, {".gitignore": ignored, ".heeler.toml": '[worktree]\ncopy = "**/.env"\n'})
    git(heeler.repo, "worktree", "add", "--detach", ".worktrees/other")
    make_repo(heeler.repo / ".worktrees/clone")
    others = ["node_modules/a", "apps/web/node_modules/b", ".worktrees/other", ".worktrees/clone"]
    for folder in [".", "apps/web", "env/lib", *others]:
        (heeler.repo / folder).mkdir(parents=True, exist_ok=True)
        (heeler.repo / folder / ".env").touch()
    (heeler.repo / "env/pyvenv.cfg").touch()
    found = heeler.shell("find . -name .env | sort", "--wait")["result"]
    assert found.split() == ["./.env", "./apps/web/.env"]


@needs_git(2, 54)
def test_hooks_in_the_configuration_run_once_and_stay_out_of_heelers_merges(heeler):
    log = heeler.folder / "log"
    for name, event, command in [
        ("my.note", "post-checkout", f"echo checked out >> {log}; :"),
        ("lint", "pre-merge-commit", "false"),
        ("ticket", "prepare-commit-msg", '! grep -q "^Merge" "$1"; exit $?; :'),
    ]:
        git(heeler.repo, "config", f"hook.{name}.event", event)
        git(heeler.repo, "config", f"hook.{name}.command", command)
    heeler.run_plan(commit_step("a"), commit_step("b"), commit_step("c", "a", "b"))
    assert {"a", "b", "c"} <= files_on(heeler.repo, "heeler/work/c")
    assert log.read_text() == "checked out\n" * 3


def test_a_filter_that_is_only_on_the_callers_path_serves_a_diff_and_a_later_stop(heeler, puppets):
    heeler("info")
    program(heeler.folder / "later/turn", "tr a-z n-za-m")
    use_filter(heeler.repo, str(heeler.folder / "later/turn"))
    for key in ("clean", "smudge"):
        git(heeler.repo, "config", f"filter.secret.{key}", "turn")
    heeler.environment["PATH"] += f":{heeler.folder}/later"

    run = heeler.shell("echo more >> secret", "--wait")
    assert "+zber" in heeler("diff", run["id"])["diff"]
    Path(run["worktree"], "secret").write_text("plain\n")
    assert heeler("stop", run["id"])["state"] == "closed"

    heeler.run_plan({"name": "a", "run": "touch secret"})
    heeler.until_run(heeler("step", "show", "work/a")["run"], state="closed")


def test_work_from_a_subfolder_begins_at_the_root_and_says_so(heeler, puppets):
    commit(heeler.repo, {"apps/web/page": ""})
    run = heeler("start", "Fix the page.", cwd=heeler.repo / "apps/web")
    plan = heeler.plan_file({"name": "a", "prompt": "Fix the page."})
    warnings = heeler("plan", "run", plan, cwd=heeler.repo / "apps/web")["warnings"]
    assert run["warnings"] == warnings == ["A worktree's work begins at its root, not in apps/web."]
    assert run["cwd"] == run["worktree"]
    for agent in (Puppet(heeler, run), Puppet.of(heeler, "work/a")):
        agent.hear("The task was given in `apps/web`")
