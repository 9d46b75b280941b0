"""Only the base moves, and what landing claims it has checked."""

import shutil

import pytest

from support.repos import commit, commit_step, commits, files_on, git, hook, make_repo


def before_git(heeler, word, script):
    """Runs a script once, just before the first git command that has this word."""
    real, once = shutil.which("git"), heeler.folder / "once"
    (wrapper := heeler.folder / "programs/git").unlink()
    wrapper.write_text(f"""#!/bin/sh
        case " $* " in *" {word} "*)
            mkdir {once} 2>/dev/null && (cd {heeler.repo} && {script}) >/dev/null 2>&1
        esac
        exec {real} "$@"
    """)
    wrapper.chmod(0o700)


@pytest.mark.parametrize("moment", ["before", "between the files and the branch", "after"])
def test_a_branch_that_is_checked_out_meanwhile_stays_as_it_is(heeler, moment):
    repo = heeler.repo
    git(repo, "branch", "mine")
    mine = git(repo, "rev-parse", "mine")
    heeler.run_plan(commit_step("a"))
    if moment == "before":
        before_git(heeler, "heeler-land", "git checkout mine")
    elif moment == "after":
        hook(repo, "post-merge", "git checkout -q mine")
    else:
        hook(repo, "post-index-change", "test -e a && git symbolic-ref HEAD refs/heads/mine")

    [landing] = heeler("plan", "land", "work")["landings"]
    assert git(repo, "rev-parse", "main", "mine").split() == [landing["commit"], mine]
    assert "a" in files_on(repo, "main")
    assert git(repo, "status", "--porcelain", "--branch") == "## mine"


def test_a_base_that_is_checked_out_meanwhile_gets_its_files(heeler):
    heeler.run_plan(commit_step("a"))
    git(heeler.repo, "switch", "-c", "mine")
    before_git(heeler, "update-ref", "git checkout main")
    heeler("plan", "land", "work")
    assert (heeler.repo / "a").exists()
    assert git(heeler.repo, "status", "--porcelain", "--branch") == "## main"


@pytest.mark.parametrize("inner", ["", "/inside"])
def test_an_ignored_file_is_not_overwritten(heeler, inner):
    script = f"mkdir -p $(dirname .env{inner}); echo x >.env{inner}; git add -f .; git commit -m A"
    heeler.run_plan({"name": "a", "run": script})
    (heeler.repo / ".env").write_text("mine")
    assert ".env" in heeler.error("plan", "land", "work", code=1)["message"]
    assert (heeler.repo / ".env").read_text() == "mine"


def test_a_submodule_with_unsaved_work_is_not_replaced(heeler):
    library = make_repo(heeler.folder / "library")
    git(heeler.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    commit(heeler.repo, {})
    heeler.run_plan({"name": "a", "run": f"git rm -q lib; {commits('lib')}"})
    (notes := heeler.repo / "lib/notes").write_text("mine")
    assert "notes" in heeler.error("plan", "land", "work", code=1)["message"]
    assert notes.read_text() == "mine"


def prune(repo):
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "--quiet", "--prune=now")


@pytest.mark.parametrize("lone", [False, True], ids=["plan", "run"])
def test_work_that_was_pruned_has_landed_only_where_its_squash_is(heeler, lone):
    git(heeler.repo, "branch", "release")
    run = heeler.shell(commits("a"), "--wait") if lone else heeler.run_plan(commit_step("a"))["a"]
    land = ("land", run["id"]) if lone else ("plan", "land", "work")
    [landing] = heeler(*land, "--squash")["landings"]
    heeler("gc", "--branches", "--yes")
    prune(heeler.repo)

    assert not heeler(*land)["changed"]
    error = heeler.error(*land, "--into", "release", code=1)
    assert (error["code"], landing["commit"][:12] in error["next"]) == ("work_gone", True)
    assert heeler.error("diff", run.get("id") or run["run"], code=1)["code"] == "work_gone"
    git(heeler.repo, "switch", "release")
    git(heeler.repo, "cherry-pick", landing["commit"])
    assert not heeler(*land, "--into", "release")["changed"]


def test_a_branch_that_could_not_be_deleted_is_named(heeler):
    heeler.run_plan(commit_step("a"), commit_step("b"))
    heeler("plan", "land", "work")
    hook(heeler.repo, "reference-transaction", "! grep -q work/a")
    message = heeler.error("gc", "--branches", "--yes", code=1)["message"]
    assert "heeler/work/a was not deleted" in message
    assert "were deleted: heeler/work/b" in message


def test_a_base_that_was_renamed_is_named(heeler):
    heeler.run_plan(commit_step("a"))
    git(heeler.repo, "branch", "-m", "trunk")
    assert "--into trunk" in heeler.error("plan", "land", "work", code=2)["next"]


def test_a_squash_keeps_the_rule_for_messages(heeler):
    heeler.run_plan(commit_step("a"))
    rule = (
        'grep -q "^feat: " "$1" || { echo Begin with feat; exit 1; }; echo "Change-Id: 1" >> "$1"'
    )
    hook(heeler.repo, "commit-msg", rule)
    for more in ([], ["--message", "Add a"]):
        error = heeler.error("plan", "land", "work", "--squash", *more, code=1)
        assert ("Begin with feat" in error["message"], "--message" in error["next"]) == (True, True)

    heeler("plan", "land", "work", "--squash", "--message", "feat: add a\n\n# Why not?")
    message = git(heeler.repo, "log", "-1", "--format=%B")
    assert message.startswith("feat: add a\n\n# Why not?\n\nHeeler-Step: work/a\n")
    assert message.endswith("Change-Id: 1")


def test_a_merge_whose_message_breaks_the_rule_says_so(heeler):
    heeler.run_plan(commit_step("a"))
    commit(heeler.repo, {"other": "x"})
    hook(heeler.repo, "commit-msg", "echo Begin with feat; exit 1")
    [warning] = heeler("plan", "land", "work")["warnings"]
    assert "Begin with feat" in warning


@pytest.mark.parametrize("locked", [False, True], ids=["signed", "locked key"])
def test_heelers_merges_are_signed_or_said_not_to_be(heeler, locked):
    (gpg := heeler.folder / "gpg").write_text(f"""#!/bin/sh
        ! grep -q '^Merge blockers' || {"exit 1" if locked else ":"}
        printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'
    """)
    gpg.chmod(0o700)
    git(heeler.repo, "config", "gpg.program", gpg)
    git(heeler.repo, "config", "commit.gpgSign", "true")
    heeler.run_plan(commit_step("a"), commit_step("b"), commit_step("c", "a", "b"))

    warnings = heeler("plan", "land", "work")["warnings"]
    merge = git(heeler.repo, "rev-list", "--merges", "main")
    assert ("gpgsig" not in git(heeler.repo, "cat-file", "commit", merge)) == locked
    assert [merge[:10] in each for each in warnings] == [True] * locked


@pytest.mark.parametrize("fault", ["a file is cut short", "the branch is held"])
def test_a_landing_that_stops_half_way_leaves_the_checkout_as_it_was(heeler, fault):
    repo = heeler.repo
    commit(repo, {"changed": "old", "gone": "old", "large": "old", "last": "old"})
    script = "mkdir dir; echo new | tee changed dir/added last; rm gone; seq 99999 > large"
    heeler.run_plan({"name": "a", "run": f"{script}; git add -A; git commit -m a"})
    (repo / "notes").write_text("mine")
    (wrapper := heeler.folder / "programs/git").unlink()
    # As on a full disk: no file can grow past a limit, or no object or ref can be written.
    limit = (
        "*heeler-land*) trap '' XFSZ; ulimit -f 100"
        if "file" in fault
        else "*-tree\\ --no-gpg*) exit 1"
    )
    wrapper.write_text(f'#!/bin/sh\ncase "$*" in {limit};; esac\nexec {shutil.which("git")} "$@"')
    wrapper.chmod(0o700)
    if "branch" in fault:
        (repo / ".git/refs/heads/main.lock").touch()

    assert heeler.error("plan", "land", "work", code=1)["code"] == "base_not_moved"
    assert git(repo, "status", "--porcelain") == "?? notes"
    assert not (repo / "dir").exists()

    wrapper.write_text(f'#!/bin/sh\nexec {shutil.which("git")} "$@"')
    (repo / ".git/refs/heads/main.lock").unlink(missing_ok=True)
    assert heeler("plan", "land", "work")["changed"]
