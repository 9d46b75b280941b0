"""A merge into a worktree that has been used loses nothing that is uncommitted there."""

import asyncio
import os
import subprocess

import pytest

from heeler.recovery.errors import HeelerError
from heeler.supervisor.system.git import merging
from heeler.supervisor.system.git.command import Git
from support.repos import GIT_ENVIRONMENT, commit, git, make_repo

ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, **GIT_ENVIRONMENT}


@pytest.fixture
def repo(tmp_path):
    repo = make_repo(tmp_path / "shop")
    commit(repo, {"z": "old\n", "notes": "old\n"})
    git(repo, "switch", "-c", "theirs")
    (repo / ".env").write_text("theirs\n")
    git(repo, "add", "--force", ".env")
    commit(repo, {"README.md": "theirs\n", "new/file": "theirs\n", "z": "theirs\n"})
    git(repo, "switch", "main")
    commit(repo, {"own": "ours\n"})
    return repo


def merge(repo):
    return asyncio.run(merging.merge_all(Git(repo, ENVIRONMENT), ["theirs"], "Take theirs"))


@pytest.mark.parametrize(
    ("file", "then"),
    [
        ("README.md", "true"),
        ("README.md", "git update-index --assume-unchanged README.md"),
        ("README.md", "git add README.md"),
        ("own", "echo clash > z; git commit -qm Clash z"),
        ("new", "true"),
        (".env", "true"),
    ],
    ids=["edited", "hidden", "staged", "beside a conflict", "untracked", "ignored"],
)
def test_work_that_is_in_the_way_is_named_and_left_as_it_is(repo, file, then):
    (repo / file).write_text("mine\n")
    subprocess.run(then, shell=True, cwd=repo, env=ENVIRONMENT, check=True)
    before = git(repo, "status", "--porcelain=2", "--branch")

    with pytest.raises(HeelerError, match=f"uncommitted changes: {file}.$"):
        merge(repo)

    assert (repo / file).read_text() == "mine\n"
    assert git(repo, "status", "--porcelain=2", "--branch") == before


def test_other_edits_outlast_a_merge_that_stops_half_way_and_stay_out_of_its_commit(repo):
    """A filter that fails stands in for a disk that fills."""
    (attributes := repo / ".git/info/attributes").write_text("z filter=room\nown filter=room\n")
    for key, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
        git(repo, "config", f"filter.room.{key}", value)
    for name in ("notes", "own"):
        (repo / name).write_text("mine\n")
    parents = git(repo, "rev-parse", "main", "theirs").split()

    with pytest.raises(HeelerError, match="git merge failed"):
        merge(repo)
    attributes.unlink()
    assert merge(repo) == []

    assert [(repo / name).read_text() for name in ("notes", "own")] == ["mine\n"] * 2
    assert git(repo, "status", "--porcelain").split() == ["M", "notes", "M", "own"]
    assert git(repo, "log", "-1", "--format=%P %s").split() == [*parents, "Take", "theirs"]
    assert (repo / "z").read_text() == "theirs\n"


def test_staged_work_stays_staged_and_a_key_that_is_locked_holds_nothing_up(repo):
    git(repo, "config", "commit.gpgSign", "true")
    git(repo, "config", "gpg.program", "false")
    for name in ("added", "own"):
        (repo / name).write_text("staged\n")
    git(repo, "add", "added", "own")
    (repo / "own").write_text("edited since\n")

    assert merge(repo) == []
    assert git(repo, "status", "--porcelain").split() == ["A", "added", "MM", "own"]
    assert (git(repo, "show", ":own"), git(repo, "show", "HEAD:own")) == ("staged", "ours")
    assert git(repo, "rev-parse", "HEAD^2") == git(repo, "rev-parse", "theirs")


def test_a_merge_beside_edits_that_was_cut_off_after_its_files_is_finished(repo):
    (repo / "notes").write_text("mine\n")
    git(repo, "add", "notes")
    tree = git(repo, "merge-tree", "--write-tree", "HEAD", "theirs")
    git(repo, "read-tree", "-m", "-u", "HEAD", tree)

    assert merge(repo) == []
    assert git(repo, "status", "--porcelain").split() == ["M", "notes"]
    assert git(repo, "rev-parse", "HEAD^2") == git(repo, "rev-parse", "theirs")


def test_what_a_merge_had_half_written_when_it_was_killed_is_not_in_the_way(repo, monkeypatch):
    async def killed(*_):
        raise asyncio.CancelledError

    with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
        patch.setattr(merging, "_take_back", killed)
        (lock := repo / ".git/index.lock").touch()
        merge(repo)
    lock.unlink()
    (repo / "new").mkdir()
    for name, text in {"new/file": "", "z": "the", "README.md": "mine\n"}.items():
        (repo / name).write_text(text)

    with pytest.raises(HeelerError, match=r"uncommitted changes: README.md.$"):
        merge(repo)
    git(repo, "checkout", "README.md")
    assert merge(repo) == []
    assert [(repo / name).read_text() for name in ("new/file", "z")] == ["theirs\n"] * 2


def test_a_merge_that_found_the_index_locked_drops_nobodys_work(repo):
    (lock := repo / ".git/index.lock").touch()
    with pytest.raises(HeelerError, match="git merge failed"):
        merge(repo)
    assert not (repo / ".git/MERGE_HEAD").exists()
    lock.unlink()

    assert merge(repo) == []
    assert git(repo, "show", "HEAD:z") == "theirs"


def test_a_merge_that_was_cut_off_before_its_commit_is_finished(repo):
    git(repo, "merge", "--no-commit", "theirs")
    (repo / ".git/heeler-merging").write_text("theirs")

    assert merge(repo) == []
    assert (git(repo, "status", "--porcelain"), git(repo, "show", "HEAD:z")) == ("", "theirs")
    assert git(repo, "rev-parse", "HEAD^2") == git(repo, "rev-parse", "theirs")
