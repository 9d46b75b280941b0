"""In a large repository, a waiting step's files are checked out while its blockers work."""

import asyncio
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from heeler.supervisor import config
from heeler.supervisor.model.steps import StepSpec
from heeler.supervisor.plans import lookahead
from heeler.supervisor.system.git import loose_trees, worktrees
from heeler.supervisor.system.git.command import Git
from support import repos, small_disk
from support.forks import Forks
from support.heeler import Heeler
from support.repos import commit, commit_step, git, hook, make_repo, pad
from support.waiting import until


def until_prepared(heeler, count):
    """Returns their folders."""

    def found():
        folders = [*heeler.home.prepared.glob("*")]
        whole = all((folder / "index").exists() for folder in folders)
        return whole and len(folders) == count and [folders]

    return until(found, f"{count} prepared checkouts")[0]


def written(file):
    return file.stat().st_mtime_ns


def test_a_step_starts_from_it_and_its_hook_and_set_up_see_no_difference(heeler):
    repo, log, latch = heeler.repo, heeler.folder / "log", heeler.latch("blockers")
    look = f'echo $0 $(basename "$PWD") $(ls -A) $(cat .env secret) $(git status -s) >> {log}'
    later = heeler.latch("later")
    git(repo, "config", "filter.turn.clean", "tr a-z n-za-m")
    git(repo, "config", "filter.turn.smudge", "cat .env >/dev/null && tr a-z n-za-m")
    git(repo, "config", "filter.turn.required", "true")
    wanted = f"[worktree]\ncopy = '.env'\nsetup = '{look.replace('$0', 'setup')}'"
    files = {".gitattributes": "secret filter=turn", "secret": "plain", "old/file": ""}
    pad(repo, {".heeler.toml": wanted, **files})
    (repo / ".env").write_text("KEY\n")
    hook(repo, "post-checkout", look.replace("$0", "hook"))
    heeler("trust")
    heeler.start_plan(
        {"name": "a", "run": f"{latch.script}; git rm -qr old; {repos.commits('a')}"},
        {"name": "b", "run": f"{latch.script}; {repos.commits('b')}"},
        {"name": "c", "needs": ["a", "b"], "run": f"ls -i pad/0; {later.script}"},
        {"name": "d", "needs": ["c"], "run": "test ! .env -nt pad/0"},
    )
    [folder] = until_prepared(heeler, 1)
    inode = (folder / "files/pad/0").stat().st_ino
    for name in "ab":
        heeler.until(lambda name=name: heeler("step", "show", f"work/{name}")["run"])

    assert len(repos.worktrees(repo)) == 2 and not git(repo, "branch", "--list", "*/c")
    assert heeler("step", "show", "work/c")["status"] == "waiting"
    assert heeler("recover")["residue"] == []
    latch.open()
    later.reached()
    until(lambda: not folder.exists(), "what is left of it to go")
    [folder] = until_prepared(heeler, 1)
    # No copy may be newer than the checkout, where it never was.
    until(lambda: (repo / ".env").touch() or written(repo / ".env") > written(folder / "index"))
    later.open()

    assert heeler.wait_plan()["c"]["handoff"]["summary"].split() == [str(inode), "pad/0"]
    common = ".env .git .gitattributes .gitignore .heeler.toml README.md"
    assert [line for line in log.read_text().splitlines() if line.split()[1] == "c"] == [
        f"hook c {common} a pad secret KEY plain",
        f"setup c {common} a b pad secret KEY plain",
    ]
    until_prepared(heeler, 0)


def given_back_when_not_needed(heeler, ballast):
    heeler.configure("[limits]\nprepared_worktrees = 2")
    pad(heeler.repo)
    blocker = {"name": "a", "workspace": "scratch", "run": "sleep 600"}
    heeler.start_plan(blocker, *(commit_step(name, "a") for name in "bcd"), commit_step("e", "d"))
    first = until_prepared(heeler, 2)

    heeler("step", "cancel", "work/b")
    until(lambda: not all(map(Path.exists, first)), "the cancelled step's to go")
    assert len({*until_prepared(heeler, 2)} & {*first}) == 1
    heeler("step", "cancel", "work/c")
    until_prepared(heeler, 1)

    heeler("step", "update", "work/d", "--workspace", "scratch")
    until_prepared(heeler, 0)
    heeler("step", "update", "work/d", "--workspace", "worktree")
    until_prepared(heeler, 1)
    heeler("step", "stop", "work/a")
    until_prepared(heeler, 0)
    heeler("step", "retry", "work/a")
    until_prepared(heeler, 1)

    heeler("plan", "pause", "work")
    until_prepared(heeler, 0)
    heeler("plan", "resume", "work")
    [earlier] = until_prepared(heeler, 1)

    heeler.kill_supervisor()
    heeler("info")
    until(lambda: not earlier.exists(), "the last supervisor's to go")
    until_prepared(heeler, 1)

    if ballast:
        ballast.fill(leaving=2**20)
        until_prepared(heeler, 0)
        ballast.remove()
        heeler("plan", "pause", "work")
        heeler("plan", "resume", "work")
        until_prepared(heeler, 1)

    heeler("shutdown")
    assert not any(heeler.home.prepared.iterdir())
    assert not repos.worktrees(heeler.repo) and not git(heeler.repo, "branch", "--list", "heeler/*")


def test_only_so_many_are_kept_and_only_while_they_are_needed(tmp_path):
    module = "supervisor.workspaces.test_prepared"
    done = small_disk.run_module(module, tmp_path.resolve(), megabytes=32, inodes=9000)
    assert done.returncode == 0, done.stderr


def test_a_step_whose_profile_works_on_a_host_gets_none(tmp_path):
    (file := tmp_path / "config.toml").write_text(
        "[hosts.box]\nssh = 'box'\n[profiles.far]\nhost = 'box'\n"
    )
    engine = SimpleNamespace(settings=config.load(file))

    def needs_one(**keys):
        step = SimpleNamespace(host=None, spec=StepSpec(name="a", kind="prompt", **keys))
        return lookahead._needs_one(engine, step)

    assert needs_one(profile="worker") and needs_one(profile="far", host="local")
    assert not needs_one(profile="far") and not needs_one(host="box")


RESHAPE = """
git rm -qr folder link module; git mv file other; mkdir file link; echo new > folder
echo new | tee file/inner link/kept; chmod +x other; git add -A; git commit -qm Reshape
"""
CHANGES = {
    "shapes": (":", RESHAPE, True),
    "sparse": ("git sparse-checkout set folder", "git sparse-checkout set far", True),
    "no longer sparse": ("git sparse-checkout set folder", "git sparse-checkout disable", False),
    "split index": ("git config core.splitIndex true", ":", True),
    "attributes": (":", "echo '* eol=crlf' > .gitattributes; git add -A; git commit -qm A", False),
    "own attributes": (":", "echo '* eol=crlf' > .git/info/attributes", False),
    "settings": (":", "git config core.autocrlf true", False),
}


@pytest.mark.parametrize(("before", "meanwhile", "used"), CHANGES.values(), ids=CHANGES)
def test_the_worktree_is_as_git_would_have_made_it(tmp_path, before, meanwhile, used):
    folder, ours, gits = make_repo(tmp_path / "shop"), tmp_path / "ours", tmp_path / "gits"
    repo = Git(folder, {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **repos.GIT_ENVIRONMENT})

    async def shell(script):
        await repo.with_settings(f"alias.do=!set -e; {script}").raw("do")

    async def story():
        (folder / "link").symlink_to("far")
        (folder / "module").mkdir()
        git(folder, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
        head = commit(folder, dict.fromkeys(["file", "folder/deep/file", "far/kept"], "old\n"))
        await shell(before)
        (tmp_path / "loose").mkdir()
        tree = await loose_trees.make(repo, tmp_path / "loose", head)
        await shell(meanwhile)
        await worktrees.add(repo, ours, "ours", "HEAD")
        moved = await loose_trees.move_into(repo.at(ours), tree)
        await worktrees.check_out(repo.at(ours), moved and moved.index)
        return bool(moved)

    def contents(root):
        paths = (path for path in root.rglob("*") if path.name != ".git")
        files = {
            path.relative_to(root): (path.lstat().st_mode, path.is_file() and path.read_bytes())
            for path in paths
        }
        return files, git(root, "ls-files", "-sv"), git(root, "status", "-s")

    assert asyncio.run(story()) == used
    git(folder, "worktree", "add", gits)
    assert contents(ours) == contents(gits)


if __name__ == "__main__":
    with Forks() as forks:
        driver = Heeler(Path(sys.argv[1]), home="disk/home", forks=forks)
        try:
            disk = driver.folder / "disk"
            given_back_when_not_needed(driver, disk.is_mount() and small_disk.Ballast(disk))
        finally:
            driver.close()
