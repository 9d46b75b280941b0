"""What clashes with what, in real worktrees and with no supervisor."""

import asyncio
import os
import subprocess

import pytest

from heeler.supervisor.rehearsal import pairs
from heeler.supervisor.rehearsal.parties import Party
from heeler.supervisor.rehearsal.trials import Trials
from heeler.supervisor.system.git import snapshots
from heeler.supervisor.system.git.command import Git
from heeler.supervisor.system.git.edits import Edit
from support.repos import GIT_ENVIRONMENT, commit, git, hook, make_repo

TEN = "".join(f"{number}\n" for number in range(10))


class Shop:
    def __init__(self, folder):
        self.folder, self.repo = folder, make_repo(folder / "shop")
        self.start = commit(self.repo, {"ten": TEN, "old/a": "a" * 50, "old/b": "b" * 50})
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **GIT_ENVIRONMENT}
        (folder / "objects").mkdir()
        self.git = asyncio.run(
            snapshots.apart(Git(self.repo, self.environment), folder / "objects")
        )
        self.trials, self.names, self.makers, self.finished = Trials(self.git), [], {}, {}

    def worktree(self, name, start="main"):
        git(self.repo, "worktree", "add", "-b", name, self.folder / name, start)
        self.names.append(name)
        return self.folder / name

    def finish(self, name, files):
        self.finished[name] = made = commit(self.folder / name, files)
        self.makers[made] = name
        return made

    def clashes(self):
        async def rehearse():
            work = {}
            for name in self.names:
                path = self.folder / name
                party = Party(name, str(path), name, self.start, "", self.finished.get(name))
                work[party] = (await snapshots.take(self.git.at(path), name, None))[:2]
            return await self.trials.clashes(work, git(self.repo, "rev-parse", "main"), self.makers)

        found = asyncio.run(rehearse())
        return {(name, c.other): c.files for name, clashes in found.items() for c in clashes}

    def conflicted(self, folder, *arguments):
        done = subprocess.run(["git", *arguments], cwd=folder, env=self.environment, check=False)
        assert done.returncode == 1


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def both(first, second, *files):
    return {(first, second): files, (second, first): files}


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("ours", "theirs", "files"),
    [
        ("echo a >> ten", "echo b >> ten", ["ten"]),
        ("echo a >> ten", "{ echo b; cat ten; } > t; mv t ten", []),
        ("echo a >> ten", "echo a >> ten", []),
        ("mkdir n; echo a > 'n/new *'", "mkdir n; echo b > 'n/new *'", ["n/new *"]),
        ("echo a > .env", "echo b > .env", []),
        ("rm ten", "echo b >> ten; git commit -qam b", ["ten"]),
        ("mv ten moved", "echo b >> ten", []),
        ("mv ten moved; echo a >> moved", "echo b >> ten", ["moved"]),
        ("echo a > it", "mkdir it; echo b > it/b", ["it"]),
        ("mv old new", "echo b > old/c", ["new/c"]),
        ("echo a >> ten; git init -q nested", "echo b >> ten; git add ten", ["ten"]),
    ],
)
def test_each_kind_of_edit_clashes_as_it_would_in_a_merge(shop, ours, theirs, files):
    for name, script in (("a", ours), ("b", theirs)):
        subprocess.run(["sh", "-ec", script], cwd=shop.worktree(name), env=shop.environment)
    assert shop.clashes() == (both("a", "b", *files) if files else {})


def test_a_trial_writes_nothing_of_theirs_runs_no_hook_and_passes_over_bulk(shop):
    git(shop.repo, "config", "core.splitIndex", "true")
    for name in "ab":
        (shop.worktree(name) / "data").mkdir()
        for number in range(1001):
            (shop.folder / name / f"data/{number}").write_text(name)
        (shop.folder / name / "ten").write_text(name)
        (shop.folder / name / "README.md").write_text(name)
        os.truncate(shop.folder / name / "README.md", 21 * 2**20)
    ran = shop.folder / "ran"
    git(shop.repo, "config", "core.fsmonitor", hook(shop.repo, "monitor", f"touch {ran}"))
    for name in ("post-index-change", "reference-transaction", "pre-merge-commit"):
        hook(shop.repo, name, f"touch {ran}")
    before = [contents(shop.folder / name) for name in ("shop", "a", "b")]
    assert shop.clashes() == both("a", "b", "ten")
    assert [contents(shop.folder / name) for name in ("shop", "a", "b")] == before
    assert not ran.exists()


def test_a_clash_is_its_writers_until_a_later_step_has_settled_it(shop):
    shop.worktree("a"), shop.worktree("b")
    shop.finish("a", {"ten": TEN + "a\n", "new": TEN})
    shop.finish("b", {"ten": TEN + "b\n"})
    join, later = shop.worktree("join", "a"), shop.worktree("later", "a")
    assert shop.clashes() == both("a", "b", "ten")

    shop.conflicted(join, "merge", "b")
    (later / "new").unlink()
    assert shop.clashes() == both("a", "b", "ten"), "markers are nobody's work"
    (join / "ten").write_text(TEN + "a\nb\n")
    (join / "new").write_text(TEN + "join\n")
    git(join, "add", "ten")
    assert shop.clashes() == both("join", "later", "new")
    git(join, "commit", "-m", "Join")
    git(join, "checkout", "new")
    assert shop.clashes() == {}


def test_the_base_clashes_with_whoever_is_behind_it_and_not_with_what_it_has_squashed(shop):
    old = shop.worktree("old")
    commit(old, {"ten": TEN + "old\n"})
    commit(shop.repo, {"ten": TEN + "base\n"})
    new = shop.worktree("new")
    commit(old, {"README.md": "Same."}), commit(new, {"README.md": "Same."})
    assert shop.clashes() == {("old", "base"): ("ten",)}
    shop.conflicted(old, "rebase", "main")
    assert shop.clashes() == {("old", "base"): ("ten",)}
    git(old, "rebase", "--skip")
    commit(old, {"mine": TEN})
    assert shop.clashes() == {}

    git(shop.repo, "merge", "--squash", "old")
    git(shop.repo, "commit", "-m", "Squash")
    commit(shop.repo, {"mine": "base\n" + TEN})
    (old / "mine").write_text(TEN + "more\n")
    assert shop.clashes() == {}
    (old / "mine").write_text("old\n" + TEN)
    assert shop.clashes() == {("old", "base"): ("mine",)}


def test_only_pairs_whose_own_changes_meet_are_merged():
    def side(name, *paths, behind=()):
        edits = {name: [Edit("M", path) for path in paths], "shared": [Edit("A", "src/common")]}
        return pairs.Side(name, name, edits, [Edit("M", path) for path in behind])

    sides = [side("a", "src/x"), side("b", "src/y", behind=["src/y"]), side("c", "src/x", "z")]
    chosen = [(pair.ours.name, pair.theirs and pair.theirs.name) for pair in pairs.to_merge(sides)]
    assert chosen == [("b", None), ("a", "c")]
