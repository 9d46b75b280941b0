"""Heeler follows a repository that moves, and copes with a git folder that lies elsewhere."""

import shutil
import sys
from pathlib import Path

import pytest

from heeler.supervisor.sandbox.trees import Trees
from support.puppets import Puppet
from support.repos import commit, commit_step, commits, files_on, git, hook, make_repo, worktrees
from support.waiting import until

FILES = ("-c", "protocol.file.allow=always")
CHECK_OUT = f"git {' '.join(FILES)} submodule update --quiet --init --recursive"
sandboxes = pytest.mark.skipif(sys.platform != "linux", reason="The sandbox needs Linux.")


def move(heeler, to):
    (target := heeler.folder / to).parent.mkdir(exist_ok=True)
    heeler.repo = heeler.repo.rename(target)


@pytest.mark.parametrize("to", ["store", "far/away"])
@pytest.mark.parametrize("crash", [False, True], ids=["live", "after a crash"])
def test_plans_and_worktrees_follow_it(heeler, puppets, to, crash):
    commit(heeler.repo, {".heeler.toml": '[worktree]\nsetup = "true"\n'})
    heeler("trust")
    lone = Puppet.start(heeler)
    heeler.start_plan(
        commit_step("a"), {"name": "b", "needs": "a", "prompt": "Go."}, commit_step("c", "b")
    )
    worker = Puppet.of(heeler, "work/b")
    if crash:
        heeler.kill_supervisor()
    move(heeler, to)

    assert [plan["repo"] for plan in heeler("plan", "list")["plans"]] == [str(heeler.repo)]
    assert lone.id in [run["id"] for run in heeler("status")["runs"]]
    worker.finish(b="x")
    heeler.wait_plan()
    heeler("plan", "land", "work")
    commit(lone.run["worktree"], {"lone": "x"})
    lone.answer()
    heeler("land", lone.id)
    assert {"a", "b", "c", "lone"} <= files_on(heeler.repo, "main")
    assert heeler("stop", lone.id)["state"] == "closed"
    heeler.until(lambda: not heeler("status")["runs"], "every run to close")
    assert (heeler.residue(), worktrees(heeler.repo)) == ({}, [])


def test_it_is_followed_through_a_link_that_was_left_in_its_place(heeler):
    heeler.run_plan(commit_step("a"))
    move(heeler, "far/away")
    (heeler.folder / "shop").symlink_to(heeler.repo)
    assert [plan["repo"] for plan in heeler("plan", "list")["plans"]] == [str(heeler.repo)]


def test_a_step_goes_on_after_a_rename_with_no_command_from_there(heeler):
    latch = heeler.latch("a")
    heeler.start_plan(
        {"name": "a", "run": f"{commits('a')}; {latch.script}"}, commit_step("b", "a")
    )
    latch.reached()
    heeler.repo.rename(store := heeler.folder / "store")
    heeler.repo = heeler.folder
    latch.open()
    assert "a" in files_on(store, heeler.wait_plan()["b"]["commit"])


def test_neither_a_copy_nor_a_new_clone_is_taken_for_it(heeler):
    heeler.run_plan(commit_step("a"))
    shutil.copytree(heeler.repo, copy := heeler.folder / "copy")
    git(heeler.folder, "clone", "shop", "clone")
    assert heeler("plan", "list", cwd=copy)["plans"] == []

    move(heeler, "far/away")
    assert heeler("plan", "list", cwd=heeler.folder / "clone")["plans"] == []
    error = heeler.error("plan", "land", "work", cwd=heeler.folder / "clone", code=1)
    assert error["code"] == "repository_gone"
    assert heeler("plan", "land", "work")["changed"]
    assert ((heeler.repo / "a").exists(), (copy / "a").exists()) == (True, False)


def test_its_trash_follows_it(heeler):
    first, second = (heeler.shell(f"{commits(name)}; touch loose", "--wait") for name in "ab")
    for run in (first, second):
        heeler.until_run(run, state="retained")
        heeler("discard", run["id"], "--yes")
    move(heeler, "store")

    restored = heeler("trash", "restore", first["id"])
    assert (restored["files"], "a" in files_on(heeler.repo, restored["branch"])) == (
        ["loose"],
        True,
    )
    heeler("gc", "--all")
    assert git(heeler.repo, "for-each-ref", "refs/heeler/trash") == ""


def add_submodules(heeler):
    """`lib`, which has `inner` in it."""
    lib, inner = (make_repo(heeler.folder / name) for name in ("lib", "inner"))
    for outer, added in ((lib, inner), (heeler.repo, lib)):
        git(outer, *FILES, "submodule", "add", added)
        git(outer, "commit", "-m", "Add a submodule")


def test_the_submodules_of_a_worktree_follow_it(heeler):
    add_submodules(heeler)
    run = heeler.shell(f"{CHECK_OUT} && {commits('a')}", "--wait")
    move(heeler, "far/away")

    heeler("land", run["id"])
    assert "a" in files_on(heeler.repo, "main")
    inner = Path(run["worktree"], "lib/inner")
    assert git(inner, "rev-parse", "--show-toplevel") == str(inner)


@sandboxes
def test_git_goes_on_working_in_a_sandbox(heeler):
    add_submodules(heeler)
    git(heeler.repo, "config", "shop.sign", "open")
    hook(heeler.repo, "pre-commit", "touch hooked")
    script = f"""
        set -e; {CHECK_OUT}; touch ready; until test -e go; do sleep 0.02; done
        {commits("a")}; rm ready go hooked
        git config shop.sign; git -C lib/inner diff --exit-code
    """
    heeler.start_plan({"name": "a", "run": script}, sandbox=True)
    worktree = Path(until(lambda: heeler("step", "show", "work/a")["worktree"]))
    until((worktree / "ready").exists)
    move(heeler, "far/away")

    heeler("status")
    (worktree / "go").touch()
    assert "a" in files_on(heeler.repo, heeler.wait_plan()["a"]["commit"])


@sandboxes
def test_nothing_is_written_where_a_sandbox_points(heeler):
    (outside := heeler.folder / "outside").mkdir()
    (outside / ".git").write_text("mine")
    script = f"""
        all=$(git rev-parse --absolute-git-dir)/modules; ln -s {outside} link
        claim() {{ mkdir -p $all/$1; git config -f $all/$1/config core.worktree $2; }}
        claim a $PWD/link; claim b $PWD; claim c {outside}
    """
    run = heeler.shell(f"set -e; {script}", "--sandbox", "--wait")
    assert run["outcome"] == "ok"
    move(heeler, "store")

    heeler("status")
    assert (outside / ".git").read_text() == "mine"
    assert "modules" not in Path(run["worktree"], ".git").read_text()


@sandboxes
def test_a_checkout_that_a_sandbox_wrote_in_stays_marked(heeler):
    heeler.shell("git init --quiet theirs", "--sandbox", "--in", ".", "--wait")
    move(heeler, "store")

    heeler("status")
    assert Trees(heeler.home, mirrors=False).holds(heeler.repo)


def linked_git_folder(folder):
    repo = folder / "shop"
    (repo / ".git").rename(repo / ".git.nosync")
    (repo / ".git").symlink_to(".git.nosync")
    (repo / ".git/info/exclude").write_text(".git.nosync\n")
    return repo


def git_folder_linked_from_afar(folder):
    (folder / "shop/.git").rename(folder / "kept")
    (folder / "shop/.git").symlink_to(folder / "kept")
    return folder / "shop"


def separate_git_folder(folder):
    git(folder / "shop", "init", "--separate-git-dir", folder / "kept")
    return folder / "shop"


def git_folder_of_the_usual_name(folder):
    (folder / "kept").mkdir()
    git(folder / "shop", "init", "--separate-git-dir", folder / "kept/.git")
    return folder / "shop"


def bare_repository(folder):
    git(folder, "clone", "--bare", "shop", "project/.bare")
    git(folder / "project/.bare", "worktree", "add", "../main", "main")
    return folder / "project/main"


@pytest.mark.parametrize(
    "shape",
    [
        linked_git_folder,
        git_folder_linked_from_afar,
        separate_git_folder,
        git_folder_of_the_usual_name,
        bare_repository,
    ],
)
def test_work_is_set_up_and_lands_wherever_the_git_folder_is(heeler, shape):
    heeler.repo = shape(heeler.folder)
    Path(heeler.environment["HOME"], ".gitconfig").write_text("[safe]\nbareRepository = explicit\n")
    (heeler.repo / ".heeler.toml").write_text('[worktree]\ncopy = ".env"\n')
    (heeler.repo / ".env").write_text("KEY=1")
    last = commit_step("c", "a", "b", verify="grep KEY .env")
    heeler.run_plan(commit_step("a"), commit_step("b"), last)
    run = heeler.shell(commits("d"), "--wait")

    heeler("plan", "land", "work", cwd=heeler.folder)
    heeler("land", run["id"])
    assert all((heeler.repo / name).exists() for name in "abcd")
    assert git(heeler.repo, "status", "--porcelain") == "?? .heeler.toml"
    assert len(heeler("gc", "--branches", "--yes")["branches"]) == 4
