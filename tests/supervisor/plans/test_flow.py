"""Commits and handoffs travel along a plan's edges."""

from pathlib import Path

from support.heeler import statuses
from support.repos import commit, commits, files_on, git, worktrees

BASE = {"README.md", ".gitignore"}


def test_a_diamond_ends_with_every_steps_commit(heeler):
    repo, before = heeler.repo, git(heeler.repo, "rev-parse", "HEAD")
    configuration = (repo / ".git/config").read_text()
    steps = heeler.run_plan(
        {"name": "top", "run": commits("top")},
        {"name": "left", "needs": ["top"], "run": commits("left")},
        {"name": "right", "needs": ["top"], "run": commits("right")},
        {"name": "join", "needs": ["left", "right"], "run": f"cat left right && {commits('join')}"},
    )
    assert set(statuses(steps).values()) == {"done"}
    assert [step["stage"] for step in steps.values()] == [1, 2, 2, 3]
    assert files_on(repo, "heeler/work/left") == BASE | {"top", "left"}
    history = git(repo, "rev-list", "heeler/work/join").split()
    for name, step in steps.items():
        assert step["branch"] == f"heeler/work/{name}"
        assert step["commits"] == [step["commit"]] == [git(repo, "rev-parse", step["branch"])]
        assert step["commit"] in history

    assert worktrees(repo) == []
    assert heeler("status")["runs"] == []
    assert (git(repo, "rev-parse", "HEAD"), git(repo, "status", "--porcelain")) == (before, "")
    assert (repo / ".git/config").read_text() == configuration


def test_commits_and_handoffs_pass_through_a_gate(heeler):
    heeler.agent("reader", 'cp "$1" prompt.md; git add .; git commit -qm Read; heeler step done')
    done = """heeler step done --summary 'Use cents.' --metadata '{"table": "orders"}'"""
    steps = heeler.run_plan(
        {"name": "a", "run": f"{commits('a')} && {done}", "verify": "test -f a"},
        {"name": "b", "run": f"{commits('b')} && echo Printed by b."},
        {"name": "ok", "needs": ["a", "b"], "gate": "human"},
        {"name": "last", "needs": ["ok"], "agent": "reader", "prompt": "Write the notes."},
        code=5,
    )
    assert statuses(steps) == {"a": "verified", "b": "done", "ok": "ready", "last": "waiting"}
    pinned = [steps["a"]["commit"], steps["b"]["commit"]]
    git(heeler.repo, "branch", "--force", "heeler/work/a", commit(heeler.repo, {"later": ""}))

    assert heeler("approve", "work/ok", "--note", "Ship it.")["commits"] == pinned
    heeler.wait_plan()
    assert files_on(heeler.repo, "heeler/work/last") == BASE | {"a", "b", "prompt.md"}
    prompt = git(heeler.repo, "show", "heeler/work/last:prompt.md")
    assert prompt.startswith("Write the notes.\n")
    for handed in ("Use cents.", '{"table": "orders"}', "Printed by b.", "Ship it.", *pinned):
        assert handed in prompt
    assert "passed: test -f a" in prompt
    assert "heeler step done" in prompt


def test_scratch_and_dir_steps_hand_commits_on(heeler):
    (heeler.repo / "draft").write_text("mine")
    steps = heeler.run_plan(
        {"name": "tree", "run": commits("tree")},
        {"name": "notes", "needs": "tree", "workspace": "scratch", "run": "ls >kept; pwd"},
        {"name": "empty", "needs": "notes", "workspace": "scratch", "run": "mkdir -p a/b; pwd"},
        {"name": "look", "needs": "empty", "workspace": "dir:.", "run": "ls -1"},
        {"name": "here", "needs": "look", "workspace": "dir:.", "run": commits("here")},
        {"name": "last", "needs": "here", "run": "true"},
    )
    printed = {name: step["handoff"]["summary"] for name, step in steps.items()}
    assert Path(printed["notes"], "kept").read_text() == "kept\n"
    assert not Path(printed["empty"]).exists()
    assert set(printed["look"].split()) == {"README.md", "draft"}
    assert [name for name, step in steps.items() if step["commits"]] == ["tree", "here"]
    assert files_on(heeler.repo, "main") == BASE | {"here"}
    assert files_on(heeler.repo, "heeler/work/last") == BASE | {"tree", "here"}
    assert (heeler.repo / "draft").read_text() == "mine"


def test_a_conflict_names_its_files_and_a_retry_goes_on_once_it_is_settled(heeler):
    git(heeler.repo, "config", "pull.twohead", "ours")  # This strategy would hide it.
    steps = heeler.run_plan(
        {"name": "a", "run": commits("price", "1")},
        {"name": "b", "run": commits("price", "2")},
        {"name": "c", "run": commits("other")},
        {"name": "join", "needs": ["a", "b", "c"], "run": "cat price other"},
        code=5,
    )
    join = steps["join"]
    assert (join["status"], join["block_kind"], join["run"]) == ("blocked", "needs_input", None)
    assert "conflict in price" in join["reason"]
    assert join["worktree"] in join["reason"]

    heeler("step", "retry", "work/join")
    assert "conflict in price" in heeler.wait_plan(code=5)["join"]["reason"]

    Path(join["worktree"], "price").write_text("3\n")
    git(join["worktree"], "add", "price")
    heeler("step", "retry", "work/join")
    assert heeler.wait_plan()["join"]["handoff"]["summary"] == "3\nx"
    history = git(heeler.repo, "rev-list", "heeler/work/join").split()
    assert all(steps[name]["commit"] in history for name in "abc")


def test_a_steps_branch_has_its_work_even_if_that_was_committed_elsewhere(heeler):
    steps = heeler.run_plan(
        {"name": "a", "run": f"git switch -qc feature && {commits('a')}"},
        {"name": "b", "needs": "a", "run": f"git switch -q --detach && {commits('b')}"},
        {"name": "c", "run": f"{commits('c')} && git switch -qc other HEAD^ && {commits('d')}"},
        code=1,
    )
    assert files_on(heeler.repo, "heeler/work/a") == BASE | {"a"}
    assert files_on(heeler.repo, "heeler/work/b") == BASE | {"a", "b"}
    assert "HEAD lacks commits of the step's branch" in steps["c"]["reason"]
    assert files_on(heeler.repo, "heeler/work/c") == BASE | {"c"}


def test_a_plan_starts_from_its_base_and_takes_a_name_of_its_own(heeler):
    git(heeler.repo, "branch", "old")
    commit(heeler.repo, {"new": ""})
    step = {"name": "a", "run": "true"}
    assert heeler.run_plan(step, base="old")["a"]["branch"] == "heeler/work/a"
    assert heeler.run_plan(step)["a"]["branch"] == "heeler/work-2/a"
    assert files_on(heeler.repo, "heeler/work/a") == BASE
    assert files_on(heeler.repo, "heeler/work-2/a") == BASE | {"new"}

    refused = heeler.error("plan", "run", heeler.plan_file(step, base="nowhere"), code=2)
    assert refused["code"] == "unknown_base"
    assert [plan["name"] for plan in heeler("plan", "list")["plans"]] == ["work", "work-2"]
