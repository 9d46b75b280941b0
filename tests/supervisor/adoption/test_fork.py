"""A fork has all of the original's work, and takes nothing from it."""

import json
import subprocess
from pathlib import Path

import pytest

from support.repos import commit, git
from support.tools import Tools

WORK = """
echo one > done && git add -A && git commit -qm Done
echo secret > .env; echo staged > both; git add both; echo changed >> both
mkdir 'new dir'; echo loose > 'new dir/é'; ln -s done link; rm README.md; git init -q empty
"""


def state(folder):
    return [git(folder, *words.split()) for words in ("rev-parse HEAD", "diff", "diff --cached")]


def test_a_fork_of_an_open_run_has_its_commits_and_files(heeler):
    latch = heeler.latch("original")
    original = heeler.shell(f"{WORK}{latch.script}", "--name", "cart")
    latch.reached()
    old = Path(original["worktree"])
    before, index = state(old), Path(git(old, "rev-parse", "--absolute-git-dir"), "index")
    written = index.read_bytes()
    commit(heeler.repo, {"later": ""})

    fork = heeler("fork", "cart", "cat both link new*/*", "--wait")

    new = Path(fork["worktree"])
    assert fork["result"].split() == ["staged", "changed", "one", "loose"]
    assert index.read_bytes() == written and state(new) == state(old) == before
    assert (fork["name"], new != old, (new / ".env").exists()) == ("cart-fork", True, False)
    changed = {each["path"] for each in heeler("diff", fork["id"])["files"]}
    assert changed == {"README.md", "both", "done", "link", "new dir/é"}

    heeler.until_run(fork, state="retained")
    git(new, "add", "-A")
    git(new, "commit", "-m", "The rest")
    heeler("land", fork["id"])
    assert (heeler.repo / "done").exists() and (heeler.repo / "later").exists()
    assert heeler("status", "cart")["state"] == "working" and state(old) == before
    assert heeler.error("fork", "nobody", code=2)["code"] == "unknown_run"


def test_a_fork_waits_for_a_worktree_that_is_being_removed(heeler):
    latch = heeler.latch("teardown")
    half_gone = json.dumps(f"rm done; {latch.script}; git checkout -q done")
    commit(heeler.repo, {".heeler.toml": f"[worktree]\nteardown = {half_gone}"})
    heeler("trust")
    original = heeler.shell("echo one > done && git add done && git commit -qm Done")
    latch.reached()

    forking = heeler.spawn("fork", original["id"], "cat done", "--wait", "--json")
    with pytest.raises(subprocess.TimeoutExpired):
        forking.wait(1)
    latch.open()

    assert json.loads(forking.communicate()[0])["result"] == "one"


def test_a_closed_step_of_a_configured_agent_forks_into_a_new_conversation(heeler):
    finish = "echo a > a; git add a; git commit -qm A; heeler step done --summary ok"
    heeler.agent("plain", f'if [ "$HEELER_STEP" ]; then {finish}; else cat a "$1"; fi')
    step = heeler.run_plan({"name": "a", "prompt": "Write.", "agent": "plain"})["a"]
    heeler.until_run(step["run"], state="closed")

    fork = heeler("fork", "work/a", "Go on.")

    assert "begins a new one" in fork["warnings"][0] and fork["plan"] is None
    assert heeler("wait", fork["id"])["result"].split() == ["a", "Go", "on."]


def test_a_parent_forks_and_reviews_only_what_is_its_own(heeler):
    git(heeler.repo, "branch", "mine")
    lead = heeler("start", "--agent", "shell", "--profile", "lead")
    as_lead = {"env": {"HEELER_RUN": lead["id"]}}
    with Tools(heeler, lead) as tools:
        scout = tools("branch_review", agent="shell", task="cat", branch="mine")

    assert git(scout["worktree"], "rev-parse", "HEAD") == git(heeler.repo, "rev-parse", "mine")
    assert heeler("fork", scout["id"], "true", **as_lead)["owner"] == scout["owner"]
    assert heeler.error("fork", lead["id"], "true", code=2, **as_lead)["code"] == "unknown_run"
    for command in (["adopt"], ["start", "--agent", "shell", "--branch", "mine", "true"]):
        assert heeler.error(*command, code=3, **as_lead)["code"] == "operator_only"
