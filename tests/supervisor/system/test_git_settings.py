"""The user's git settings change neither what Heeler reads, nor what counts as a change."""

import shutil
import subprocess
from pathlib import Path

import pytest

from heeler.supervisor.api import operations
from heeler.supervisor.api.client import Client
from support.heeler import alive
from support.repos import commit, commit_step, commits, files_on, git, make_repo, needs_git

NAMES = ["a.json", "b.py", 'say "é"\t.txt', "z.txt"]


@pytest.mark.parametrize(
    "settings",
    [
        {"diff.same.textconv": "echo same; :"},
        {"diff.same.textconv": "false", "diff.same.command": "false", "diff.external": "false"},
        {"diff.ignoreSubmodules": "all", "diff.submodule": "log", "diff.orderFile": "README.md"},
        {"diff.suppressBlankEmpty": "true", "diff.context": "0", "diff.noprefix": "true"},
        {"diff.autoRefreshIndex": "false", "color.ui": "always", "log.showRoot": "false"},
    ],
    ids=lambda settings: "+".join(settings),
)
def test_every_changed_file_is_shown_with_its_own_patch(heeler, settings):
    commit(heeler.repo, {".gitattributes": "*.json diff=same\n"} | dict.fromkeys(NAMES, "top\n\n"))
    for key, value in settings.items():
        git(heeler.repo, "config", key, value)
    edits = "; ".join(f"echo new{at} >> '{name}'" for at, name in enumerate(NAMES))
    link = "mkdir sub; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub"
    script = f"{edits}; git add -u; {link}; git commit -qm Edit; touch README.md"
    step = heeler.run_plan({"name": "a", "run": script, "touches": "*.*"})["a"]
    assert step["outside"] == ["sub"]

    files = Client(heeler.home, heeler.repo).call(operations.Changes(step="work/a")).files
    patches = {file.path: file.patch for file in files}
    assert "+Subproject commit" in patches.pop("sub")
    assert {name: patch.partition("@@\n")[2] for name, patch in patches.items()} == {
        name: f" top\n \n+new{at}\n" for at, name in enumerate(NAMES)
    }
    live = heeler.shell(f"{edits}; touch README.md", "--wait", env={"GIT_LITERAL_PATHSPECS": "1"})
    shown = heeler("diff", live["id"], env={"GIT_LITERAL_PATHSPECS": "1", "GIT_DIFF_OPTS": "-u0"})
    assert [file["path"] for file in shown["files"]] == NAMES
    assert shown["diff"].count(" top\n") == len(NAMES)


@pytest.mark.parametrize(("textconv", "shown"), [("tr -d '\\000' <", "+two"), ("false", "Binary")])
def test_a_binary_file_is_shown_through_its_textconv_if_that_works(heeler, textconv, shown):
    commit(heeler.repo, {".gitattributes": "secret diff=plain\n", "secret": "\0one\n"})
    git(heeler.repo, "config", "diff.plain.textconv", textconv)
    run = heeler.shell("echo two >> secret", "--wait")
    assert shown in heeler("diff", run["id"])["diff"]


def test_a_new_file_outside_a_sparse_checkout_is_shown(heeler):
    git(heeler.repo, "sparse-checkout", "set", "inside")
    run = heeler.shell("mkdir outside; echo x > outside/new", "--wait")
    assert [file["path"] for file in heeler("diff", run["id"])["files"]] == ["outside/new"]


@pytest.fixture(params=["text eol=lf", "text eol=crlf", "filter=pointer"])
def misfit(heeler, request):
    """A committed file that breaks its rule in .gitattributes, so that git calls it modified."""
    (heeler.repo / "old.txt").write_bytes(b"one\r\ntwo\n")
    commit(heeler.repo, {})
    (heeler.repo / ".gitattributes").write_text(f"old.txt {request.param}\n")
    git(heeler.repo, "config", "filter.pointer.clean", "cksum")
    git(heeler.repo, "add", ".gitattributes")
    git(heeler.repo, "commit", "--message", "Add a rule")
    (heeler.repo / "old.txt").touch()
    assert git(heeler.repo, "status", "--porcelain") == "M old.txt"


def test_a_file_that_git_alone_calls_modified_holds_nothing_up(heeler, misfit):
    touching = {"name": "b", "run": f"{commits('b')}; touch old.txt"}
    replacing = {"name": "c", "run": "git rm -qf old.txt && git commit -qm Remove"}
    plan = heeler.start_plan(touching, replacing, commit_step("d", "b", "c"))
    assert plan["warnings"] == []
    heeler.wait_plan()
    assert heeler("status")["runs"] == []
    heeler("plan", "land", "work")
    assert "old.txt" not in files_on(heeler.repo, "main")
    assert git(heeler.repo, "status", "--porcelain") == ""


def test_a_real_edit_of_such_a_file_still_counts(heeler, misfit):
    quiet = heeler.shell("touch old.txt new", "--wait")
    assert [file["path"] for file in heeler("diff", quiet["id"])["files"]] == ["new"]
    run = heeler.shell("echo three >> old.txt", "--wait")
    assert "old.txt" in run["retained"][0]["reason"]


@pytest.mark.parametrize("script", ["touch notes", "echo more >> README.md", commits("ahead")])
def test_what_happens_in_a_submodule_does_not_stop_landing(heeler, script):
    library = make_repo(heeler.folder / "library")
    git(heeler.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    commit(heeler.repo, {})
    git(heeler.repo, "config", "submodule.recurse", "true")
    heeler.run_plan(commit_step("a"))
    subprocess.run(script, shell=True, cwd=heeler.repo / "lib", env=heeler.environment, check=True)
    before = git(heeler.repo, "diff")

    heeler("plan", "land", "work")
    assert ((heeler.repo / "a").exists(), git(heeler.repo, "diff")) == (True, before)


@pytest.mark.parametrize("table", [False, pytest.param(True, marks=needs_git(2, 45))])
def test_an_unfinished_cherry_pick_is_seen_in_either_store_of_refs(heeler, table):
    if table:
        git(heeler.folder, "clone", "--ref-format=reftable", "shop", "table")
        heeler.repo = heeler.folder / "table"
    # Picking a commit again leaves no change behind, only the unfinished pick.
    run = heeler.shell(f"{commits('a')}; git cherry-pick HEAD; true", "--wait")
    assert run["retained"][0]["reason"] == "a cherry-pick is unfinished in it"


def test_a_daemon_that_git_left_running_does_not_hold_the_next_supervisor_up(heeler):
    socket, pid = heeler.folder / "cache/socket", heeler.folder / "pid"
    daemon = f"git credential-cache--daemon {socket} >/dev/null 2>&1 & echo $! > {pid}"
    # As the file system monitor does, it leads a session and has the supervisor's variables.
    git(heeler.repo, "config", "core.fsmonitor", f"test -e {pid} || {{ setsid {daemon}; }}; false")
    if not shutil.which("setsid"):
        pytest.skip("it needs setsid")
    git(heeler.repo, "config", "core.hooksPath", "/dev/null")
    heeler.shell("true", "--wait")
    heeler.kill_supervisor()
    assert alive(int(Path(pid).read_text()))
    heeler.shell("true", "--wait", "--timeout", "45")
