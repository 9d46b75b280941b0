"""A plan's work, or a lone worker's, lands whole or leaves its base as it was."""

import json
import subprocess

import pytest

from support.puppets import Puppet
from support.repos import commit, commit_step, commits, files_on, git, hook, make_repo
from support.waiting import until


def state(repo):
    """All that a landing which fails must leave alone."""
    asked = [("for-each-ref",), ("status", "--porcelain"), ("diff", "HEAD"), ("config", "-l")]
    return [git(repo, *question) for question in asked]


@pytest.fixture
def fork(heeler):
    """A finished plan with two ends."""
    return heeler.run_plan(commit_step("a"), commit_step("b", "a"), commit_step("c", "a"))


def test_a_plan_is_merged_into_a_base_that_has_moved_and_only_once(heeler, fork):
    repo = heeler.repo
    moved = commit(repo, {"mine": "x"})
    (repo / "notes").write_text("Untracked, and in nobody's way.")
    git(repo, "branch", "--force", "heeler/work/b", moved)

    assert "Landed work in main" in heeler.cli("plan", "land", "work").stdout
    parents = git(repo, "log", "-1", "--format=%P").split()
    assert parents == [moved, fork["b"]["commit"], fork["c"]["commit"]]
    assert all((repo / name).exists() for name in ("a", "b", "c", "mine"))
    assert git(repo, "status", "--porcelain") == "?? notes"

    before = state(repo)
    assert not heeler("plan", "land", "work")["changed"]
    assert not heeler("plan", "land", "work", "--squash")["changed"]
    assert state(repo) == before
    [landing] = heeler("plan", "status", "work")["landings"]
    assert (landing["into"], landing["commit"]) == ("main", git(repo, "rev-parse", "main"))


def test_a_squash_names_its_steps_and_is_known_again_after_later_changes(heeler, fork):
    repo, base = heeler.repo, git(heeler.repo, "rev-parse", "main")
    heeler("plan", "land", "work", "--squash")
    assert git(repo, "log", "-1", "--format=%P") == base
    trailers = git(repo, "log", "-1", "--format=%(trailers:key=Heeler-Step,valueonly)")
    assert trailers.split() == ["work/a", "work/b", "work/c"]

    later = commit(repo, {"b": "changed since"})
    assert "already" in heeler.cli("plan", "land", "work").stdout
    heeler("gc", "--branches", "--yes")
    git(repo, "gc", "--prune=now")
    assert not heeler("plan", "land", "work", "--squash")["changed"]
    assert git(repo, "rev-parse", "main") == later


def test_a_worker_that_switched_branch_lands_whole_once_it_has_ended(heeler):
    run = heeler.shell(f"{commits('a')}; git switch -qc next; {commits('b')}", "--wait")
    heeler.until_run(run, state="closed")
    assert heeler("land", run["id"])["warnings"] == []
    assert files_on(heeler.repo, "main") >= {"a", "b"}

    run = heeler.shell(f"{commits('c')}; git switch -qc apart HEAD^; {commits('d')}", "--wait")
    heeler.until_run(run, state="closed")
    [warning] = heeler("land", run["id"])["warnings"]
    assert warning == f"This leaves out 1 commit that {run['id']} had on apart."

    run = heeler.until_run(heeler.shell("git switch -q apart"), state="closed")
    assert not heeler("land", run["id"])["changed"]


def test_a_repository_inside_a_worktree_is_not_committed_as_a_link(heeler):
    script = f"mkdir new; git init -q new/app; cd new/app; {commits('a')}"
    run = heeler.until_run(heeler.shell(script), state="retained")
    assert "new/app/" in heeler.error("land", run["id"], "--commit", "App", code=3)["message"]


def test_what_an_open_run_has_pulled_is_not_its_own_once_it_has_landed(heeler, remote, puppets):
    git(heeler.repo, "push", "origin", f"{commit(heeler.repo, {'theirs': 'x'})}:main")
    git(heeler.repo, "reset", "--hard", "HEAD^")
    worker = Puppet.start(heeler)
    commit(worker.run["worktree"], {"a": "x"})
    git(worker.run["worktree"], "pull", "--rebase", "origin", "main")
    worker.answer()
    heeler("land", worker.id)
    assert [heeler("blame", f"{name}:1")["run"] for name in ("a", "theirs")] == [worker.id, None]


def test_landing_warns_of_a_commit_that_the_base_has_lost_and_of_a_moved_submodule(heeler):
    lost = commit(heeler.repo, {"secret": "x"}, "Add a secret")
    link = f"git update-index --add --cacheinfo 160000,{lost},lib; mkdir lib; git commit -qm lib"
    heeler.run_plan({"name": "a", "run": link})
    git(heeler.repo, "reset", "--hard", "HEAD^")

    built_on, submodule = heeler("plan", "land", "work", "--squash")["warnings"]
    assert "1 commit that it was built on" in built_on and "(Add a secret)" in built_on
    assert "points lib at another commit" in submodule


def test_a_goals_commit_before_its_sub_plan_is_not_called_somebody_elses(heeler):
    parts = heeler.plan_file(commit_step("p"), name="parts").rename(heeler.folder / "parts.json")
    heeler.agent("lead", f"{commits('outline')}; heeler plan run {parts} --wait; heeler step done")
    heeler.run_plan({"name": "team", "goal": "Build it.", "agent": "lead"})
    assert heeler("plan", "land", "work")["warnings"] == []


def test_work_added_after_a_squash_lands_without_a_false_conflict(heeler):
    heeler.run_plan(commit_step("a"))
    heeler("plan", "land", "work", "--squash")
    more = heeler.plan_file({"name": "b", "needs": "a", "run": commits("a", "again")})
    heeler("plan", "add", "work", more)
    heeler.wait_plan()
    heeler("plan", "land", "work", "--squash")
    assert (heeler.repo / "a").read_text() == "again\n"
    assert "work/a" not in git(heeler.repo, "log", "-1")


@pytest.mark.parametrize("where", ["another worktree", "nowhere"])
def test_the_base_need_not_be_checked_out_in_the_users_folder(heeler, fork, where):
    repo, other = heeler.repo, heeler.folder / "other"
    git(repo, "switch", "--create", "mine")
    (repo / "README.md").write_text("Half done.")
    if where == "another worktree":
        git(repo, "worktree", "add", other, "main")
    heeler("plan", "land", "work")
    assert files_on(repo, "main") >= {"a", "b", "c"}
    assert git(repo, "status", "--porcelain") == "M README.md"
    assert where == "nowhere" or not git(other, "status", "--porcelain")


def test_a_conflict_changes_nothing_and_its_advice_leads_on(heeler, fork):
    repo = heeler.repo
    commit(repo, {"c": "mine"})
    before = state(repo)
    error = heeler.error("plan", "land", "work", code=1)
    assert (error["code"], state(repo)) == ("conflict", before)
    assert "work/c conflicts" in error["message"]

    advice = error["next"].split("`")[1]
    subprocess.run(advice, shell=True, cwd=repo, env=heeler.environment, capture_output=True)
    commit(repo, {"c": "settled"})
    assert not heeler("plan", "land", "work")["changed"]
    assert len(heeler("plan", "status", "work")["landings"]) == 1


def edit(repo):
    git(repo, "config", "merge.autoStash", "true")
    (repo / "README.md").write_text("Half done.")


def rebase(repo):
    commit(repo, {"mine": "x"})
    git(repo, "-c", "sequence.editor=echo break >", "rebase", "--interactive", "HEAD~")


def leave_a_file_in_the_way(repo):
    (repo / "b").write_text("Mine.")


def ignore_a_file_in_the_way(repo):
    commit(repo, {".gitignore": "b"})
    (repo / "b").write_text("Mine.")


def refuse_by_hook(repo):
    hook(repo, "reference-transaction", "! grep refs/heads/main >&2")


def sign_with_a_prompt(repo):
    git(repo, "config", "commit.gpgSign", "true")
    git(repo, "config", "gpg.program", hook(repo, "signer", "read passphrase </dev/tty"))


@pytest.mark.parametrize(
    ("trouble", "code", "said"),
    [
        (edit, 3, "uncommitted changes: README.md"),
        (rebase, 3, "unfinished rebase"),
        (leave_a_file_in_the_way, 1, "would be overwritten"),
        (ignore_a_file_in_the_way, 1, "would be overwritten"),
        (refuse_by_hook, 1, "aborted by"),
        (sign_with_a_prompt, 1, "failed to sign"),
    ],
)
def test_trouble_in_the_checkout_is_shown_and_changes_nothing(heeler, fork, trouble, code, said):
    trouble(heeler.repo)
    before = state(heeler.repo)
    error = heeler.error("plan", "land", "work", code=code)
    assert said in error["message"]
    assert "land again" in error["next"]
    assert state(heeler.repo) == before
    assert heeler("plan", "status", "work")["landings"] == []


def test_a_base_that_moves_during_a_signed_landing_keeps_both(heeler, fork):
    repo, latch, key = heeler.repo, heeler.latch("signing"), heeler.folder / "key"
    signature = "-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n"
    signed = f"printf '\\n[GNUPG:] SIG_CREATED ' >&2; printf -- '{signature}'"
    signer = f"cat >{key}; {latch.script}; {signed}"
    git(repo, "config", "gpg.program", hook(repo, "signer", signer))
    git(repo, "config", "commit.gpgSign", "true")
    with heeler.spawn("plan", "land", "work") as landing:
        latch.reached()
        git(repo, "commit", "--allow-empty", "--no-gpg-sign", "--message", "Meanwhile")
        latch.open()
        assert landing.wait() == 0
    assert git(repo, "log", "-1", "--format=%s", "main^") == "Meanwhile"
    assert "gpgsig" in git(repo, "cat-file", "commit", "main")


def test_a_squash_lands_once_though_the_supervisor_is_killed_half_way(heeler, fork):
    repo, latch = heeler.repo, heeler.latch("moving")
    hook(repo, "reference-transaction", f"grep -q refs/heads/main || exit 0; {latch.script}")
    with heeler.spawn("--json", "plan", "land", "work", "--squash") as landing:
        latch.reached()
        heeler.kill_supervisor()
        until(heeler.supervisor_listens, "the next supervisor")
        latch.open()
        assert json.loads(landing.communicate()[0])["landings"]
    assert git(repo, "log", "--format=%s").split("\n") == ["Land work", "Begin"]
    assert not git(repo, "status", "--porcelain")
    assert len(heeler("plan", "status", "work")["landings"]) == 1


def test_no_repository_moves_until_every_one_can(heeler):
    library = make_repo(heeler.folder / "library", "trunk")
    heeler.run_plan(commit_step("a"), commit_step("b", "a", project=str(library)))
    commit(library, {"b": "mine"})
    assert heeler.error("plan", "land", "work", code=1)["code"] == "conflict"
    assert "a" not in files_on(heeler.repo, "main")

    git(library, "reset", "--hard", "HEAD~")
    assert [each["into"] for each in heeler("plan", "land", "work")["landings"]] == [
        "main",
        "trunk",
    ]
    assert (heeler.repo / "a").exists() and (library / "b").exists()


def test_a_plan_from_a_detached_head_in_a_shallow_clone_needs_a_branch_named(heeler):
    commit(heeler.repo, {"second": "x"})
    clone = heeler.folder / "a clone"
    git(heeler.folder, "clone", "--depth=1", f"file://{heeler.repo}", clone)
    git(clone, "switch", "--detach")
    heeler("plan", "run", heeler.plan_file(commit_step("a"), commit_step("b")), "--wait", cwd=clone)
    assert "--into" in heeler.error("plan", "land", "work", code=2)["next"]
    assert "`main`?" in heeler.error("plan", "land", "work", "--into", "mian", code=2)["message"]
    heeler("plan", "land", "work", "--into", "main")
    assert files_on(clone, "main") >= {"a", "b"}


def test_a_lone_worker_lands_in_the_branch_that_it_started_from(heeler):
    repo = heeler.repo
    git(repo, "switch", "--create", "feature")
    run = heeler.shell(commits("a"), "--wait")
    git(repo, "switch", "main")
    assert heeler("land", run["id"], "--squash")["landings"][0]["into"] == "feature"
    assert "- Add a" in git(repo, "log", "-1", "feature")
    assert not heeler("land", run["id"])["changed"]
    assert "a" not in files_on(repo, "main")


def test_only_a_lone_workers_finished_and_committed_work_lands(heeler):
    def refusal(run):
        return heeler.error("land", run, code=3)["code"]

    latch = heeler.latch("work")
    run = heeler.shell(f"{commits('a')}; {latch.script}; touch loose")
    latch.reached()
    assert refusal(run["id"]) == "still_working"
    latch.open()
    heeler("wait", run["id"])
    assert refusal(run["id"]) == "dirty_worktree"
    assert refusal(heeler.run_plan(commit_step("a"))["a"]["run"]) == "step_run"
    assert refusal(heeler.shell("true", "--profile", "scout", "--wait")["id"]) == "no_worktree"
    assert "no commits" in heeler.cli("land", heeler.shell("true", "--wait")["id"]).stdout
