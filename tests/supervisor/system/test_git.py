"""Repositories as people have them: odd shapes, hooks, signing, and other writers."""

import json
from pathlib import Path

import pytest

from support.repos import commit, commits, files_on, git, hook, make_repo, worktrees

FAN_IN = [
    {"name": "a", "run": commits("a")},
    {"name": "b", "run": commits("b")},
    {"name": "join", "needs": ["a", "b"], "run": "cat a b marker"},
]


def trunk_without_a_remote(folder):
    return make_repo(folder / "other", branch="trunk")


def subfolder_of_a_shallow_clone(folder):
    commit(folder / "shop", {"src/deep/file": ""})
    git(folder, "clone", "--depth", "1", (folder / "shop").as_uri(), "shallow")
    return folder / "shallow/src/deep"


def detached_linked_worktree(folder):
    git(folder / "shop", "worktree", "add", "--detach", folder / "linked")
    return folder / "linked"


def worktree_of_a_bare_clone(folder):
    git(folder, "clone", "--bare", "shop", "bare.git")
    git(folder / "bare.git", "worktree", "add", folder / "linked", "main")
    return folder / "linked"


def submodule(folder):
    outer = make_repo(folder / "outer")
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", folder / "shop", "inner")
    return outer / "inner"


def separate_git_folder(folder):
    git(folder, "clone", "--separate-git-dir", folder / "elsewhere", "shop", "apart")
    return folder / "apart"


@pytest.mark.parametrize(
    "shape",
    [
        trunk_without_a_remote,
        subfolder_of_a_shallow_clone,
        detached_linked_worktree,
        worktree_of_a_bare_clone,
        submodule,
        separate_git_folder,
    ],
)
def test_a_plan_works_in_any_shape_of_repository(heeler, shape):
    heeler.repo = here = shape(heeler.folder)
    commit(git(here, "rev-parse", "--show-toplevel"), {"marker": "from here"})
    before = worktrees(here)
    assert heeler.run_plan(*FAN_IN)["join"]["handoff"]["summary"] == "x\nx\nfrom here"
    assert worktrees(here) == before
    assert len(heeler("plan", "list")["plans"]) == 1


@pytest.mark.parametrize(
    ("script", "state"),
    [
        ("mkdir .dot && touch .rc .dot/a && chmod 444 .rc .dot/a", "closed"),
        ("mkdir .dot && touch .dot/a .dot/mine && chmod 444 .dot/a", "retained"),
        ("echo mine > .rc && chmod 444 .rc", "retained"),
    ],
)
def test_only_empty_read_only_dotfiles_are_a_sandboxs_placeholders(heeler, script, state):
    heeler.until_run(heeler.shell(script, "--wait"), state=state)


def test_without_a_commit_to_start_from_nothing_runs_that_asked_for_a_worktree(heeler):
    folder = heeler.folder / "new"
    folder.mkdir()
    plan = heeler.plan_file(
        {"name": "here", "workspace": "dir:.", "run": "touch ran"}, {"name": "a", "run": "true"}
    )
    for code in ("no_repository", "no_commits"):
        for command in (["start", "--agent", "shell", "touch ran"], ["plan", "run", plan]):
            assert heeler.error(*command, cwd=folder, code=2)["code"] == code
        heeler.shell("true", "--profile", "scout", "--wait", cwd=folder)
        git(folder, "init")
    assert heeler("plan", "list", "--all")["plans"] == []
    assert not (folder / "ran").exists()


def test_failing_hooks_and_signing_lose_no_work_and_stay_out_of_heelers_merges(heeler):
    git(heeler.repo, "config", "commit.gpgSign", "true")
    git(heeler.repo, "config", "gpg.program", "false")
    git(heeler.repo, "config", "merge.ff", "only")
    for name in ("pre-merge-commit", "commit-msg"):
        hook(heeler.repo, name, f"echo '{name} says no' >&2; exit 1")

    def committing(name, flags):
        return {"name": name, "run": f"echo x >{name}; git add .; git commit -qm Add {flags}"}

    steps = heeler.run_plan(
        committing("hooked", "--no-gpg-sign"),
        committing("signed", "--no-verify"),
        *(committing(name, "--no-verify --no-gpg-sign") for name in "ab"),
        {"name": "join", "needs": ["a", "b"], "run": "cat a b"},
        code=1,
    )
    assert steps["join"]["status"] == "done"
    assert "commit-msg says no" in steps["hooked"]["reason"]
    assert "gpg failed to sign" in heeler("result", "work/signed")["result"]
    for name in ("hooked", "signed"):
        assert Path(steps[name]["worktree"], name).read_text() == "x\n"


def test_a_hook_that_prompts_does_so_in_the_pane_and_holds_up_nothing_else(heeler):
    asking = hook(heeler.repo, "pre-commit", "echo Passphrase:; read answer </dev/tty")
    run = heeler.shell(commits("work"))
    heeler.until_screen(run, "Passphrase:")
    asking.unlink()
    heeler.shell(commits("other"), "--wait")
    assert heeler("stop", run["id"])["state"] == "retained"
    assert git(run["worktree"], "status", "--porcelain") == "A  work"


def test_a_branch_that_is_in_the_way_of_heelers_is_named_before_anything_starts(heeler):
    git(heeler.repo, "branch", "heeler")
    for command in (["start", "--agent", "shell"], ["plan", "run", heeler.plan_file(*FAN_IN)]):
        assert "git branch -m heeler" in heeler.error(*command, code=2)["next"]
    assert heeler("status", "--all")["runs"] == heeler("plan", "list")["plans"] == []


def test_heelers_merges_need_no_git_identity(heeler):
    git(heeler.repo, "config", "user.useConfigOnly", "true")
    for name, content in (("a", "1"), ("b", "2")):
        git(heeler.repo, "worktree", "add", "-b", name, heeler.folder / name)
        commit(heeler.folder / name, {name: content})
    for role in ("AUTHOR", "COMMITTER"):
        del heeler.environment[f"GIT_{role}_NAME"], heeler.environment[f"GIT_{role}_EMAIL"]
    heeler.run_plan(
        *({"name": name, "run": f"git reset -q --hard {name}"} for name in "ab"),
        {"name": "join", "needs": ["a", "b"], "run": "cat a b"},
    )
    assert git(heeler.repo, "log", "-1", "--format=%an", "heeler/work/join") == "Heeler"


def test_a_worktree_that_fails_half_way_is_undone_and_the_output_shown(heeler):
    def refusal():
        message = heeler.error("start", "--agent", "shell", "true", code=1)["message"]
        assert worktrees(heeler.repo) == []
        assert git(heeler.repo, "branch", "--list", "heeler/*") == ""
        assert heeler("status")["runs"] == []
        return message

    prompting = hook(heeler.repo, "post-checkout", "echo Passphrase:; read answer </dev/tty")
    assert "Passphrase:" in refusal()

    prompting.unlink()
    commit(heeler.repo, {".gitattributes": "README.md filter=large\n"})
    git(heeler.repo, "config", "filter.large.smudge", "echo Out of quota >&2; exit 1")
    git(heeler.repo, "config", "filter.large.clean", "cat")
    git(heeler.repo, "config", "filter.large.required", "true")
    assert "Out of quota" in refusal()


def test_a_checkout_hook_that_failed_after_writing_runs_again_on_a_retry(heeler):
    mended = heeler.folder / "mended"
    hook(heeler.repo, "post-checkout", f"echo half >made; cat {mended} && echo whole >made")
    failed = heeler.run_plan({"name": "a", "run": "cat made; rm made"}, code=1)["a"]
    assert "mended: No such file" in failed["reason"]

    mended.touch()
    heeler("step", "retry", "work/a")
    assert heeler.wait_plan()["a"]["handoff"]["summary"] == "whole"


def test_the_clean_check_follows_the_git_configuration_of_the_plans_caller(heeler):
    heeler("info")
    (heeler.folder / "ignore").write_text("*.swp\n")
    (heeler.folder / "gitconfig").write_text(f"[core]\nexcludesFile = {heeler.folder}/ignore\n")
    heeler.environment["GIT_CONFIG_GLOBAL"] = str(heeler.folder / "gitconfig")
    assert heeler.run_plan({"name": "a", "run": "touch a.swp"})["a"]["status"] == "done"


def test_twenty_runs_start_while_somebody_commits(heeler):
    arguments = ("start", "--json", "--wait", "--agent", "shell")
    starts = [heeler.spawn(*arguments, commits(f"run{number}")) for number in range(20)]
    own = 0
    while any(start.poll() is None for start in starts):
        commit(heeler.repo, {"own": str(own := own + 1)})
    for number, start in enumerate(starts):
        run = json.loads(start.communicate()[0])
        assert (run.get("state"), run.get("outcome"), run.get("result")) == ("closed", "ok", ""), (
            run
        )
        assert f"run{number}" in files_on(heeler.repo, run["branch"])
    assert worktrees(heeler.repo) == []


def test_a_merge_that_stops_half_way_is_not_in_the_way_of_its_retry(heeler):
    """A filter that fails stands in for a disk that fills."""
    commit(heeler.repo, {".gitattributes": "z filter=room\n"})
    (full := heeler.folder / "full").touch()
    smudge = f'case "$PWD" in */join) test ! -e {full} || exit 1;; esac; cat'
    for key, value in {"smudge": smudge, "clean": "cat", "required": "true"}.items():
        git(heeler.repo, "config", f"filter.room.{key}", value)
    b = {"name": "b", "run": f"{commits('b')} && {commits('README.md')} && {commits('z')}"}
    join = {"name": "join", "needs": ["a", "b"], "run": "cat a b z"}

    join = heeler.run_plan(FAN_IN[0], b, join, code=1)["join"]

    assert "git merge failed" in join["reason"]
    assert git(join["worktree"], "status", "--porcelain") == ""
    full.unlink()
    heeler("step", "retry", "work/join")
    assert heeler.wait_plan()["join"]["status"] == "done"
