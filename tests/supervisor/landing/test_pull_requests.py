"""`--pr` pushes a branch and opens one pull request, and leaves the base alone."""

from support.repos import commit, commit_step, files_on, git, hook


def pushed(remote):
    return git(remote, "for-each-ref", "--format=%(refname:short)", "refs/heads/heeler")


def test_one_pull_request_is_opened_and_later_work_is_added_to_it(heeler, remote, gh):
    repo, config = heeler.repo, git(heeler.repo, "config", "--list")
    heeler.run_plan(commit_step("a", title="Add $(a)"), commit_step("b"))
    base = commit(repo, {"a": "A conflict, which is for the pull request to show."})
    (repo / "README.md").write_text("Half done.")

    assert "https://forge.test/pull/1" in heeler.cli("plan", "land", "work", "--pr").stdout
    branch = pushed(remote)
    assert gh.read_text().split("\0")[:-1] == [
        *("pr", "create", "--base", "main", "--head", branch),
        *("--title", "work", "--body", "- a: Add $(a)\n- b"),
    ]
    assert not heeler("plan", "land", "work", "--pr")["changed"]

    git(heeler.folder, "clone", "--branch", branch, remote, reviewer := heeler.folder / "reviewer")
    commit(reviewer, {"review": "x"})
    git(reviewer, "push")
    heeler("plan", "add", "work", heeler.plan_file(commit_step("c", "b")))
    heeler.wait_plan()
    assert heeler("plan", "land", "work", "--pr")["landings"][0]["url"].endswith("/pull/1")
    assert files_on(remote, branch) >= {"a", "b", "c", "review"}
    assert (git(repo, "rev-parse", "main"), git(repo, "config", "--list")) == (base, config)


def test_each_failure_is_shown_and_landing_again_goes_on(heeler, remote, gh):
    run = heeler.shell(commit_step("a")["run"], "--wait")
    command = ("land", run["id"], "--pr", "--squash")
    prompting = hook(heeler.repo, "pre-push", "echo Sure? >&2; read answer </dev/tty")
    assert "Sure?" in heeler.error(*command, code=1)["message"]
    prompting.unlink()

    gh.with_suffix(".logged-out").touch()
    assert "Log in" in heeler.error(*command, code=1)["message"]
    head = git(remote, "rev-parse", pushed(remote))
    gh.with_suffix(".logged-out").unlink()
    assert heeler(*command)["landings"][0]["commit"] == head


def test_a_pull_request_needs_a_remote(heeler, gh):
    heeler.run_plan(commit_step("a"))
    assert heeler.error("plan", "land", "work", "--pr", code=2)["code"] == "no_remote"


def test_a_pull_request_that_was_squashed_on_the_remote_has_landed(heeler, remote, gh):
    heeler.run_plan(commit_step("a"), commit_step("b"))
    heeler("plan", "land", "work", "--pr")
    assert heeler("gc", "--branches", "--yes")["branches"] == {}

    git(heeler.folder, "clone", remote, forge := heeler.folder / "forge")
    git(forge, "merge", "--squash", f"origin/{pushed(remote)}")
    git(forge, "commit", "--message", "Work (#1)")
    git(forge, "push")
    git(heeler.repo, "fetch")
    assert not heeler("plan", "land", "work", "--pr")["changed"]
    assert list(heeler("gc", "--branches", "--yes")["branches"]) == [
        "heeler/work/a",
        "heeler/work/b",
    ]
