"""A clash shows while the work is being done, and goes when it does."""

import asyncio
import os
import re
import shutil
import threading
from pathlib import Path

from heeler.supervisor.rehearsal import watching, worktrees
from heeler.supervisor.rehearsal.worktrees import Worktree
from heeler.supervisor.system.git.command import Git
from support.puppets import Puppet
from support.repos import GIT_ENVIRONMENT, commit, make_repo
from support.terminal import open_heeler
from support.waiting import until


def clash(other, *files):
    return {"with": other, "files": list(files)}


def test_steps_a_lone_worker_and_the_base_clash_until_the_edit_goes(heeler, puppets):
    heeler.start_plan(*({"name": name, "prompt": "Write."} for name in "ab"))
    a, b = Puppet.of(heeler, "work/a"), Puppet.of(heeler, "work/b")
    lone = Puppet.start(heeler, "--name", "lone")
    far = heeler.shell("echo far > README.md; sleep 600", cwd=make_repo(heeler.folder / "other"))
    ours, theirs, its = (Path(each.run["worktree"]) for each in (a, b, lone))

    (ours / "README.md").write_text("A's.\n")
    (theirs / "README.md").write_text("B's.\n")
    heeler.until_step("work/a", clashes=[clash("work/b", "README.md")])
    assert heeler("status", b.run["id"])["clashes"] == [clash("work/a", "README.md")]
    assert "with work/a in README.md" in b("step", "show")["warnings"][0]
    assert "clashes with work/b" in heeler.cli("plan", "status", "work").stdout
    with open_heeler(heeler, fork=True) as terminal:
        terminal.see("↯ clash")
        assert re.findall(r"(\w+) +↯ clash", terminal.screen()) == ["a", "b"]
        terminal.type("gj")
        terminal.see("It clashes with work/b in README.md.")
        (theirs / "README.md").write_text("A shop.\n")
        terminal.see("lone", without=["↯", "clashes"])

    commit(ours, {"new/file": "A's.\n"})
    a("step", "done")
    a.answer()
    a.until(state="closed")
    (its / "new").mkdir()
    (its / "new/file").write_text("Its own.")
    heeler.until_run(lone.run, clashes=[clash("work/a", "new/file")])
    commit(heeler.repo, {"README.md": "The base's.\n"})
    expected = [clash("base", "README.md"), clash(lone.run["id"], "new/file")]
    heeler.until_step("work/a", clashes=expected)
    assert heeler("status", far["id"])["clashes"] == []
    heeler.kill_supervisor()
    heeler.until_step("work/a", clashes=expected)

    commit(theirs, {"README.md": "B's.\n"})
    done = b("step", "done")
    assert done["clashes"] == [clash("base", "README.md"), clash("work/a", "README.md")]
    heeler("plan", "abandon", "work")
    heeler("stop", lone.run["id"])
    heeler.until_step("work/a", clashes=[])
    until(lambda: not any(heeler.home.rehearsals.iterdir()), "the trials' objects to go")


def test_a_watch_hears_of_a_folder_that_was_replaced_and_leaves_ignored_ones_alone(tmp_path):
    for name in ("src", "build"):
        (tmp_path / name).mkdir()
    heard, skipped = threading.Event(), {str(tmp_path / "build")}
    watch = watching.Watch(tmp_path, heard.set)

    def hear():
        until(heard.is_set, "a change")
        heard.clear()

    asyncio.run(watch.renew(skipped))
    hear()
    assert not watch.counts([f"{tmp_path}/build/deep/app.o"])
    shutil.rmtree(tmp_path / "src")
    (tmp_path / "src").mkdir()
    hear()
    assert watch.deaf
    asyncio.run(watch.renew(skipped))
    hear()
    (tmp_path / "src/file").touch()
    hear()
    watch.close()


def test_a_worktree_that_cannot_be_watched_is_polled(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "_MOST_FOLDERS", 0)
    monkeypatch.setattr(worktrees, "_POLL_SECONDS", 0.1)
    repo = make_repo(tmp_path / "shop")
    worktree = Worktree(repo, "main")
    worktree.is_due()
    asyncio.run(worktree.look(Git(repo, {"PATH": os.environ["PATH"], **GIT_ENVIRONMENT})))
    assert worktree.snapshot
    assert (worktree.watch.deaf, worktree.edited) == (True, False)
    until(worktree.is_due, "its next look")
