"""What a worker took in from its base, by a rebase or a merge, is not its own work."""

import pytest

from heeler.supervisor.api import operations
from heeler.supervisor.api.client import Client
from support.puppets import Puppet
from support.repos import commit, commit_step, commits, files_on, git

WAYS = [["rebase", "main"], ["merge", "--no-edit", "main"], ["pull", "--rebase", ".", "main"]]


def diffed(heeler, run):
    return [file["path"] for file in heeler("diff", run)["files"]]


def reviewed(heeler, **what):
    answer = Client(heeler.home, heeler.repo).call(operations.Changes(**what))
    return [file.path for file in answer.files]


@pytest.mark.parametrize("way", WAYS, ids=" ".join)
def test_a_runs_diff_has_only_its_own_before_and_after_landing(heeler, puppets, way):
    worker = Puppet.start(heeler)
    commit(worktree := worker.run["worktree"], {"first": "x"})
    commit(worktree, {"second": "x"})
    commit(heeler.repo, {"others.txt": "x"})
    git(worktree, *way)
    worker.answer()
    assert diffed(heeler, worker.id) == ["first", "second"]

    heeler("land", worker.id)
    assert diffed(heeler, worker.id) == ["first", "second"]
    heeler("stop", worker.id)
    heeler("gc", "--branches", "--yes")
    assert diffed(heeler, worker.id) == reviewed(heeler, run=worker.id) == ["first", "second"]


@pytest.mark.parametrize("way", WAYS[:2], ids=" ".join)
def test_a_run_that_has_landed_does_not_own_what_the_base_gained_since(heeler, puppets, way):
    worker = Puppet.start(heeler)
    commit(worktree := worker.run["worktree"], {"first": "x"})
    worker.answer()
    heeler("land", worker.id)
    commit(heeler.repo, {"others.txt": "x"})
    commit(worktree, {"second": "x"})
    git(worktree, *way)
    assert diffed(heeler, worker.id) == ["second"]

    heeler("land", worker.id)
    heeler("stop", worker.id)
    for name, author in {"first": worker.id, "second": worker.id, "others.txt": None}.items():
        assert heeler("blame", f"{name}:1")["run"] == author
        found = [each["run"] for each in heeler("search", "--file", name)["matches"]]
        assert found == [author] * bool(author)


@pytest.mark.parametrize("way", WAYS[:2], ids=" ".join)
def test_a_steps_commits_scope_and_review_have_only_its_own(heeler, puppets, way):
    gate = {"name": "ok", "needs": "a", "gate": "human"}
    heeler.start_plan({"name": "a", "prompt": "Go.", "touches": "own"}, gate)
    worker = Puppet.of(heeler, "work/a")
    commit(worker.run["worktree"], {"own": "x"})
    theirs = commit(heeler.repo, {"others.txt": "x"})
    git(worker.run["worktree"], *way)
    assert reviewed(heeler, step="work/a") == ["own"]

    step = worker.finish()
    assert (step["outside"], theirs in step["commits"]) == ([], False)
    heeler.wait_plan(code=5)
    for what in ({"step": "work/a"}, {"step": "work/ok"}, {"plan": "work"}, {"run": worker.id}):
        assert reviewed(heeler, **what) == ["own"]


def test_a_step_that_only_caught_up_is_closed_without_commits(heeler):
    latch = heeler.latch("a")
    heeler.start_plan({"name": "a", "run": f"{latch.script}; git merge main"}, commit_step("b"))
    latch.reached()
    commit(heeler.repo, {"others.txt": "x"})
    latch.open()
    assert heeler.wait_plan()["a"]["commits"] == []
    [finding] = heeler("plan", "check", "work", code=1)["closed_without_commits"]
    assert finding["step"] == "a"


@pytest.mark.parametrize("base", ["renamed", "detached", "half merged"])
def test_a_base_is_known_in_other_states(heeler, puppets, base):
    git(heeler.repo, "switch", *["--detach"] * (base == "detached"), "main")
    worker = Puppet.start(heeler)
    commit(worker.run["worktree"], {"own": "x"})
    git(heeler.repo, "switch", "main")
    git(heeler.repo, "branch", "-m", name := "trunk" if base == "renamed" else "main")
    commit(heeler.repo, {"others.txt": "x"})
    way = ["merge", "--no-commit"] if base == "half merged" else ["rebase"]
    git(worker.run["worktree"], *way, name)
    assert diffed(heeler, worker.id) == ["own"]


def test_work_from_another_branch_is_shown_since_it_would_land(heeler):
    git(heeler.repo, "switch", "-c", "other")
    commit(heeler.repo, {"unreviewed": "x"})
    git(heeler.repo, "switch", "main")
    run = heeler.shell(f"git merge other; {commits('own')}", "--wait")
    assert diffed(heeler, run["id"]) == ["own", "unreviewed"]


def test_a_branch_that_its_worker_renames_is_followed(heeler, puppets):
    worker = Puppet.start(heeler)
    commit(worker.run["worktree"], {"own": "x"})
    git(worker.run["worktree"], "branch", "-m", "fix/login")
    worker.answer()
    worker.until(branch="fix/login")
    git(worker.run["worktree"], "branch", "-m", "fix/sign-in")
    stopped = heeler("stop", worker.id)
    assert (stopped["state"], stopped["branch"], heeler.residue()) == ("closed", "fix/sign-in", {})
    heeler("land", worker.id)
    assert "own" in files_on(heeler.repo, "main")


def test_a_step_whose_branch_was_renamed_is_retried_with_its_commits(heeler):
    script = f"test -e a && exit; {commits('a')}; git branch -m mine; false"
    failed = heeler.run_plan({"name": "a", "run": script}, code=1)["a"]
    assert heeler("stop", failed["run"])["state"] == "closed"
    heeler("step", "retry", "work/a")
    assert "a" in files_on(heeler.repo, heeler.wait_plan()["a"]["branch"])


def test_a_branch_named_as_the_folder_of_runs_is_in_nobodys_way(heeler):
    git(heeler.repo, "branch", "heeler/runs")
    assert "a" in files_on(heeler.repo, heeler.shell(commits("a"), "--wait")["branch"])


def test_a_branch_in_the_way_of_a_steps_is_named(heeler):
    blocking = {"name": "a", "run": "git branch heeler/work/b/mine"}
    steps = heeler.run_plan(blocking, commit_step("b", "a"), code=1)
    assert "git branch -m heeler/work/b/mine" in steps["b"]["reason"]
