"""`--pr` pushes a branch and opens one pull request, and leaves the base alone."""

import pytest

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
    *words, body, _ = gh.read_text().split("\0")
    assert words == [
        "pr",
        "create",
        "--base",
        "main",
        "--head",
        branch,
        "--title",
        "work",
        "--body",
    ]
    assert body.startswith("- a: Add $(a)\n- b\n")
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


def test_the_body_leaves_out_whole_steps_to_stay_within_the_limit(heeler, remote, gh):
    names = [f"note-{number}" for number in range(8)]
    heeler.run_plan(commit_step("a"), *({"name": name, "text": "Do it."} for name in names), code=5)
    for name in names:
        heeler("step", "claim", f"work/{name}", "--as", "me")
        heeler("step", "done", f"work/{name}", "--summary", "注" * 5000)
    heeler.wait_plan()
    heeler("plan", "land", "work", "--pr")
    body = options(gh)["--body"]
    assert len(body.encode()) < 65_536
    assert body.endswith("注…\n\nThere is no room for 2 more steps.")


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


@pytest.fixture
def fork(heeler):
    """The local `main` tracks `trunk` in `upstream`, and `origin` is a fork. Returns both."""
    remotes = {}
    for name, owner in (("upstream", "acme"), ("origin", "me")):
        git(heeler.folder, "init", "--bare", bare := heeler.folder / f"{name}.git")
        git(heeler.repo, "remote", "add", name, url := f"https://github.com/{owner}/shop.git")
        git(heeler.repo, "config", f"url.{bare}.insteadOf", url)
        remotes[name] = bare
    git(heeler.repo, "push", "--set-upstream", "upstream", "main:trunk")
    return remotes


def options(gh):
    words = gh.read_text().split("\0")[2:-1]
    return dict(zip(words[::2], words[1::2], strict=True))


@pytest.mark.parametrize(
    ("settings", "pushed_to"),
    [
        ({}, "upstream"),
        ({"remote.pushDefault": "origin"}, "origin"),
        ({"remote.pushDefault": "upstream", "branch.main.pushRemote": "origin"}, "origin"),
    ],
)
def test_it_pushes_where_git_would_and_opens_against_the_tracked_branch(
    heeler, fork, gh, settings, pushed_to
):
    for key, value in settings.items():
        git(heeler.repo, "config", key, value)
    heeler.run_plan(commit_step("a"))
    assert heeler("plan", "land", "work", "--pr", "--message", "Add a")["warnings"] == []

    assert [name for name, bare in fork.items() if pushed(bare)] == [pushed_to]
    head = "me:" * (pushed_to == "origin") + pushed(fork[pushed_to])
    wanted = {"--repo": "acme/shop", "--base": "trunk", "--head": head, "--title": "Add a"}
    assert wanted.items() <= options(gh).items()


def test_a_hosts_other_name_in_the_ssh_configuration_is_looked_up(heeler, fork, gh):
    git(heeler.repo, "remote", "set-url", "upstream", url := "git@work:acme/shop.git")
    git(heeler.repo, "config", "--add", f"url.{fork['upstream']}.insteadOf", url)
    (ssh := heeler.folder / "programs/ssh").write_text("#!/bin/sh\necho hostname forge.test\n")
    ssh.chmod(0o700)
    heeler.run_plan(commit_step("a"))
    heeler("plan", "land", "work", "--pr")
    assert options(gh)["--repo"] == "forge.test/acme/shop"


@pytest.mark.parametrize("into", ["main", "upstream/trunk"])
def test_unpushed_commits_of_the_base_are_warned_of(heeler, fork, gh, into):
    commit(heeler.repo, {"private": "x"})
    heeler.run_plan(commit_step("a"))
    commit(heeler.repo, {"later": "It is not part of the work."})
    [warning] = heeler("plan", "land", "work", "--pr", "--into", into)["warnings"]
    assert "1 unpushed commit of yours, which upstream/trunk lacks" in warning


def test_a_base_that_is_behind_is_warned_of_at_the_start(heeler, fork):
    commit(heeler.repo, {"theirs": "x"})
    git(heeler.repo, "push", "upstream", "main:trunk")
    git(heeler.repo, "reset", "--hard", "HEAD^")
    for started in (heeler.shell("true", "--base", "HEAD"), heeler.start_plan(commit_step("a"))):
        [warning] = started["warnings"]
        assert "main is 1 commit behind upstream/trunk" in warning
    assert heeler.shell("true", "--base", "upstream/trunk")["warnings"] == []


def test_a_branch_that_was_deleted_on_the_remote_gets_a_new_pull_request(heeler, remote, gh):
    heeler.run_plan(commit_step("a"))
    heeler("plan", "land", "work", "--pr")
    git(remote, "branch", "-D", pushed(remote))
    gh.unlink()
    assert heeler("plan", "land", "work", "--pr")["changed"]
    assert options(gh)["--head"] == pushed(remote)


def test_more_work_is_offered_to_the_pull_request_and_the_bases_submodule_is_no_warning(
    heeler, remote, gh
):
    heeler.run_plan(commit_step("a"))
    heeler("plan", "land", "work", "--pr")
    (heeler.repo / "lib").mkdir()
    git(heeler.repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    git(heeler.repo, "commit", "-m", "Add lib")
    git(heeler.repo, "push", "origin", "main")
    heeler("plan", "refresh", "work", "--base", "--wait")
    offers = [each["next"] for each in heeler("alerts")["alerts"] if each["kind"] == "unread"]
    assert offers == ["heeler plan land work --pr"]
    assert heeler("plan", "land", "work", "--pr")["warnings"] == []
