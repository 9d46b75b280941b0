"""Work is never lost: a worktree goes only when nothing goes with it."""

import shlex
from pathlib import Path

from support.repos import commits, files_on, git, make_repo, worktrees

DETACHED = f"git checkout -q --detach && {commits('loose')}"


def test_a_worktree_with_work_that_only_it_holds_is_retained_with_the_reason(heeler):
    git(heeler.repo, "config", "status.showUntrackedFiles", "no")
    git(heeler.repo, "config", "core.logAllRefUpdates", "false")
    reasons = {
        "echo x >>README.md": "uncommitted changes: README.md",
        "echo x >new": "uncommitted changes: new",
        DETACHED: "no branch holds its commits",
        f"{DETACHED} && git checkout -q -": "no branch holds its commits",
        "git update-index --assume-unchanged README.md; echo x >README.md": "not to look for",
    }
    started = {script: heeler.shell(script)["id"] for script in reasons}
    runs = {script: heeler("wait", run) for script, run in started.items()}
    for script, run in runs.items():
        [kept] = run["retained"]
        assert (run["state"], kept["path"]) == ("retained", run["worktree"])
        assert reasons[script] in kept["reason"]
        assert f"heeler stop {run['id']}" in run["next"]
    assert sorted(worktrees(heeler.repo)) == sorted(run["worktree"] for run in runs.values())

    untracked = runs["echo x >new"]
    assert heeler("stop", untracked["id"], "--discard-incomplete")["state"] == "retained"
    assert Path(untracked["worktree"], "new").read_text() == "x\n"

    git(runs[DETACHED]["worktree"], "branch", "rescued")
    assert heeler("stop", runs[DETACHED]["id"])["state"] == "closed"
    assert "loose" in files_on(heeler.repo, "rescued")


def test_amended_commits_and_ignored_files_keep_no_worktree(heeler):
    (heeler.repo / ".git/info/exclude").write_text("*.egg-info/\n")
    run = heeler.shell(
        f"""{commits("a")} && git commit -q --amend -m Better
        mkdir shop.egg-info; echo x >shop.egg-info/PKG-INFO
        mkdir -p web/node_modules; echo x >web/node_modules/lib.js; echo KEY=1 >web/.env""",
        "--wait",
    )
    assert (run["state"], worktrees(heeler.repo)) == ("closed", [])
    trash = heeler.home.trash / run["id"]
    assert (trash / "web/.env").read_text() == "KEY=1\n"
    assert {str(each.relative_to(trash)) for each in trash.rglob("*")} == {"web", "web/.env"}


def test_nothing_is_removed_from_the_users_own_folder(heeler):
    (heeler.repo / "empty").mkdir()
    own = heeler.folder / "own"
    git(heeler.repo, "worktree", "add", "--detach", own)
    litter = "echo x >.env; echo x >draft"
    heeler.run_plan(
        {"name": "root", "workspace": "dir:.", "run": litter},
        {"name": "empty", "workspace": "dir:empty", "run": "true"},
        {"name": "linked", "workspace": f"dir:{own}", "run": "echo x >.env"},
        {"name": "failed", "workspace": "dir:.", "run": "false"},
        code=1,
    )
    heeler.shell("true", "--profile", "scout", "--wait", cwd=heeler.repo / "empty")
    assert heeler("status")["runs"] == []
    left = {file.name for file in heeler.repo.iterdir()}
    assert left == {".git", ".gitignore", "README.md", ".env", "draft", "empty"}
    assert (own / ".env").exists()


def test_a_removal_that_git_refuses_leaves_the_folder_whole(heeler):
    run = heeler.shell("echo KEY=1 >.env; git worktree lock --reason 'on a stick' .", "--wait")
    assert run["state"] == "retained"
    assert "on a stick" in run["retained"][0]["reason"]
    assert Path(run["worktree"], ".env").read_text() == "KEY=1\n"
    assert git(run["worktree"], "status", "--porcelain") == ""

    git(heeler.repo, "worktree", "unlock", run["worktree"])
    assert heeler("stop", run["id"])["state"] == "closed"


def test_a_worktree_with_submodules_is_retained_with_a_command_that_removes_it(heeler):
    library = make_repo(heeler.folder / "library")
    add = f"git -c protocol.file.allow=always submodule add -q {library} library"
    run = heeler.shell(f"{add} && git commit -qm Add", "--wait")
    [kept] = run["retained"]
    assert "it has submodules" in kept["reason"]
    git(heeler.repo, *shlex.split(kept["reason"].split("`")[1])[1:])
    assert heeler("stop", run["id"])["state"] == "closed"
