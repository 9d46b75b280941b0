"""A repository inside a worktree is work like any other, though git does not look in it."""

from pathlib import Path

import pytest

from support.repos import commit, commits, git, make_repo, worktrees


@pytest.fixture
def clone(heeler):
    """A script that clones a library into a cache, and goes there."""
    commit(heeler.repo, {".gitignore": ".venv/\nbuild/\nnode_modules/\n", "src/app": ""})
    library = make_repo(heeler.folder / "library")
    return f"git clone -q {library} .venv/src/dep && cd .venv/src/dep"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("{clone} && " + commits("fix"), "no remote has its commits"),
        ("{clone} && echo more >> README.md", "uncommitted changes: README.md"),
        ("{clone} && echo more >> README.md && git stash -q", "no remote has its commits"),
        (
            "{clone} && git checkout -q --detach && " + commits("fix") + " && git checkout -q -",
            "no remote",
        ),
        ("git init -q build/new && cd build/new && " + commits("new"), "build/new"),
        ("git init -q src && cd src && git add app && git commit -qm Hidden", "in src "),
        ("git worktree add -q --detach build/side && touch build/side/draft", "draft"),
        ("git init -q --bare build/o.git && git push -q build/o.git HEAD:main", "build/o.git"),
        (
            "git clone -q --bare . build/m && git clone -q build/m build/c && cd build/c && "
            + commits("fix")
            + " && git push -q",
            "build/c",
        ),
        ("mkdir -p .venv/src/old/.hg", "it is not git's"),
    ],
)
def test_its_unsaved_work_retains_the_worktree(heeler, clone, script, said):
    run = heeler.shell(script.format(clone=clone), "--wait")
    assert (run["state"], run["outcome"]) == ("retained", "ok")
    assert said in run["retained"][0]["reason"]
    assert Path(run["worktree"]).is_dir()


@pytest.mark.parametrize(
    "script",
    [
        "{clone} && mkdir dep.egg-info && touch dep.egg-info/PKG-INFO",
        "{clone} && "
        + commits("fix")
        + " && git commit -qm Fix --amend && git push -q origin HEAD:fix",
        "mkdir -p .venv/cache && touch .venv/cache/.git",
        "mkdir -p node_modules/a/b && touch node_modules/a/b/c && chmod -R a-w node_modules",
    ],
)
def test_one_with_nothing_to_lose_goes_with_the_worktree(heeler, clone, script):
    assert heeler.shell(script.format(clone=clone), "--wait")["state"] == "closed"
    assert worktrees(heeler.repo) == []


def test_once_its_commits_are_pushed_a_stop_closes_the_run(heeler, clone):
    run = heeler.shell(f"{clone} && {commits('fix')}", "--wait")
    git(Path(run["worktree"], ".venv/src/dep"), "push", "origin", "HEAD:fix")
    assert heeler("stop", run["id"])["state"] == "closed"
