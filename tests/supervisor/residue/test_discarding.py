"""`discard` takes only what a run made, and `trash restore` brings all of that back."""

from pathlib import Path

from support.heeler import statuses
from support.repos import commit, commit_step, commits, files_on, git, hook
from support.tools import Tools

MESS = (
    "echo staged > README.md; git add README.md; echo edited > README.md; rm old; "
    "mkdir -p new/deep; echo junk > 'new/deep/a *b'; echo KEY=1 > .env; "
    "rm -r was-file was-folder; mkdir was-file; echo x > was-file/a; echo x > was-folder"
)


def collect_garbage(repo):
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "--quiet", "--prune=now")


def ended(heeler, script):
    run = heeler.shell(script, "--wait")
    heeler.until(lambda: heeler("status", run["id"])["state"] in ("retained", "closed"))
    return run


def state_of(folder):
    asked = [("status", "--porcelain", "--ignored", "--branch"), ("diff",), ("diff", "--cached")]
    return [git(folder, *each) for each in [*asked, ("rev-parse", "HEAD")]]


def test_files_and_commits_go_to_the_trash_and_come_back_after_git_gc(heeler):
    commit(
        heeler.repo, {"old": "old\n", "was-file": "", "was-folder/a": "", ".gitignore": ".env\n"}
    )
    run = ended(heeler, f"{commits('cart')}; {MESS}")
    before = state_of(folder := Path(run["worktree"]))
    assert "1 unlanded commit" in heeler.cli("discard", run["id"], code=3).stderr
    assert state_of(folder) == before

    thrown = heeler("discard", run["id"], "--yes")
    assert (thrown["run"]["state"], thrown["commits"]) == ("closed", [before[-1]])
    assert (folder.exists(), git(heeler.repo, "branch", "--list", "heeler/*")) == (False, "")
    assert (heeler.residue(), heeler("land", run["id"])["changed"]) == ({}, False)
    assert heeler("discard", run["id"], "--yes")["trash"] is None

    collect_garbage(heeler.repo)
    assert heeler("trash", "restore", run["id"])["branch"] == run["branch"]
    assert state_of(folder) == before
    assert (folder / "new/deep/a *b").read_text() == "junk\n"

    heeler("discard", run["id"], "--uncommitted", "--yes")
    assert (folder.exists(), git(heeler.repo, "rev-parse", run["branch"])) == (False, before[-1])
    heeler("discard", run["id"], "--yes")
    heeler("gc", "--all")
    assert git(heeler.repo, "for-each-ref", "refs/heeler") == ""


def test_what_is_not_the_runs_own_is_refused_or_left(heeler):
    heeler.configure('default_agent = "shell"')
    scout = heeler.shell("echo mine > note", "--profile", "scout", "--wait")
    assert heeler.error("discard", scout["id"], "--yes", code=3)["code"] == "not_heelers"
    (heeler.repo / "note").unlink()

    run = ended(heeler, commits("cart"))
    heeler("land", run["id"], "--squash")
    assert heeler("discard", run["id"], "--yes")["trash"] is None

    git(heeler.repo, "branch", "mine")
    guest = heeler.shell(commits("theirs"), "--branch", "mine", "--wait")
    assert len(heeler("discard", guest["id"], "--yes")["commits"]) == 1
    assert git(heeler.repo, "rev-parse", "mine") == git(heeler.repo, "rev-parse", "main")

    with Tools(heeler) as parent:
        child = parent("subagent_start", profile="worker", task=commits("own"), wait=True)["id"]
        assert [each["run"] for each in parent("search", text="commit")["matches"]] == [child]
        assert parent.error("discard", work=run["id"], yes=True)["code"] == "unknown_run"
        assert len(parent("discard", work=child, yes=True)["commits"]) == 1
    agent = {"HEELER_RUN": scout["id"]}
    assert heeler.error("discard", run["id"], "--yes", code=3, env=agent)["code"] == "not_a_parent"


def test_a_step_fails_without_its_blockers_commits_and_is_done_again_once_restored(heeler):
    gate = {"name": "gate", "gate": "human", "needs": ["b"]}
    steps = heeler.run_plan(commit_step("a"), commit_step("b", "a"), gate, code=5)
    assert "work/b" in heeler.error("discard", "work/a", "--yes", code=3)["message"]

    assert heeler("discard", "work/b", "--yes")["commits"] == [steps["b"]["commit"]]
    assert statuses(heeler.wait_plan(code=None)) == {"a": "done", "b": "failed", "gate": "held"}
    heeler("trash", "restore", "work/b")
    assert statuses(heeler.wait_plan(code=5)) == statuses(steps)

    for name in "ba":
        heeler("discard", f"work/{name}", "--yes")
    heeler("step", "update", "work/a", "--run", commits("other"))
    for name in "ab":
        heeler("step", "retry", f"work/{name}")
    files = files_on(heeler.repo, heeler.wait_plan(code=5)["b"]["commit"])
    assert {"a", "b", "other"} & {*files} == {"b", "other"}

    assert heeler.error("trash", "restore", "work/a", code=3)["code"] == "in_use"
    branch = heeler("trash", "restore", "work/a", "--to", heeler.folder / "old")["branch"]
    assert git(heeler.repo, "rev-parse", branch) == steps["a"]["commit"]


def test_a_conflict_that_no_run_has_and_an_unfinished_rebase_are_thrown_away(heeler):
    rivals = [{"name": name, "run": commits("same", name)} for name in "ab"]
    steps = heeler.run_plan(*rivals, commit_step("c", "a", "b"), code=None)
    heeler("discard", "work/c", "--yes")
    assert not Path(steps["c"]["worktree"]).exists()
    heeler("trash", "restore", "work/c")
    assert "<<<<<<<" in Path(steps["c"]["worktree"], "same").read_text()

    run = ended(heeler, f"{commits('same', 'mine')}; git rebase heeler/work/a; true")
    own = git(heeler.repo, "rev-parse", run["branch"])
    thrown = heeler("discard", run["id"], "--yes")
    assert (thrown["run"]["state"], thrown["commits"]) == ("closed", [own])
    assert git(heeler.repo, "rev-parse", "heeler/work/a") == steps["a"]["commit"]


def test_the_next_supervisor_finishes_a_discard_that_a_crash_cut_short(heeler):
    latch = heeler.latch("teardown")
    commit(heeler.repo, {".heeler.toml": f"[worktree]\nteardown = '''{latch.script}'''\n"})
    heeler.cli("trust", input="y\n")
    run = ended(heeler, f"{commits('cart')}; echo junk > junk")
    with heeler.spawn("discard", run["id"], "--yes") as command:
        latch.reached()
        command.kill()
    heeler.kill_everything()
    latch.open()

    heeler.until_run(run, state="closed")
    assert git(heeler.repo, "branch", "--list", "heeler/*") == ""
    heeler("trash", "restore", run["id"])
    assert all(Path(run["worktree"], name).exists() for name in ("cart", "junk"))


def test_stop_all_leaves_nothing_running_and_nothing_to_start(heeler):
    heeler.start_plan(*({"name": name, "run": "exec sleep 999"} for name in "ab"), parallel=1)
    heeler.shell("exec sleep 999")
    heeler.until(lambda: sum(run["state"] == "working" for run in heeler("status")["runs"]) == 2)
    heeler.error("stop", code=2)
    stopped = heeler("stop", "--all")
    assert [run["state"] for run in stopped["runs"]] == ["closed", "closed"]
    assert ("is paused" in stopped["warnings"][0], heeler("status")["runs"]) == (True, [])


def test_land_commits_a_chats_edits_through_the_users_hooks(heeler):
    run = ended(heeler, "echo new > cart; rm README.md")
    before = state_of(run["worktree"])
    assert "--commit" in heeler.error("land", run["id"], code=3)["next"]
    refusing = hook(heeler.repo, "pre-commit", "echo Not today; exit 1")
    assert "Not today" in heeler.error("land", run["id"], "--commit", "No", code=1)["message"]
    assert state_of(run["worktree"]) == before

    refusing.unlink()
    heeler("land", run["id"], "--commit", "#1 Add a cart")
    assert git(heeler.repo, "log", "-1", "--format=%s", run["branch"]) == "#1 Add a cart"
    assert {"cart", "README.md"} & {*files_on(heeler.repo, "main")} == {"cart"}
