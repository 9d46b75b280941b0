"""`gc --branches` deletes what has landed and is not needed, after asking."""

from support.repos import commit, commit_step, commits, git


def branches(heeler):
    return git(
        heeler.repo, "for-each-ref", "--format=%(refname:strip=3)", "refs/heads/heeler"
    ).split()


def test_it_asks_first_and_knows_a_squash_that_somebody_else_made(heeler):
    repo = heeler.repo
    heeler.run_plan(commit_step("a"), {"name": "b", "needs": "a", "run": commits("a", "again")})
    heeler.run_plan(commit_step("z"), name="unlanded")
    undone = f"{commits('y')} && git revert --no-edit HEAD"
    heeler.run_plan({"name": "y", "run": undone}, name="undone")
    commit(repo, {"before": "x"})
    git(repo, "merge", "--squash", "heeler/work/b")
    git(repo, "commit", "--message", "Their squash")
    commit(repo, {"a": "changed since"})
    assert not heeler("plan", "land", "work")["changed"]

    asked = heeler.cli("gc", "--branches", input="n\n", code=3).stderr
    assert "  heeler/work/a\n  heeler/work/b\nThis deletes them." in asked
    assert len(branches(heeler)) == 4
    assert "Deleted heeler/work/a (was " in heeler.cli("gc", "--branches", input="y\n").stdout
    assert branches(heeler) == ["undone/y", "unlanded/z"]
    assert "no landed branch" in heeler.cli("gc", "--branches").stdout


def test_it_spares_what_is_checked_out_or_needed_or_has_moved_on(heeler):
    repo = heeler.repo
    heeler.run_plan(*map(commit_step, ["viewed", "extended", "built-on", "spent"]))
    heeler("plan", "land", "work")
    git(repo, "worktree", "add", heeler.folder / "view", "heeler/work/viewed")
    git(repo, "switch", "heeler/work/extended")
    commit(repo, {"more": "x"})
    git(repo, "switch", "main")
    steps = [{"name": "a", "run": "true"}, {"name": "b", "text": "Some day."}]
    heeler.run_plan(*steps, name="open", base="heeler/work/built-on", code=5)
    run = heeler.shell("git switch --detach; echo detached; sleep 600")
    heeler.until_screen(run, "detached")

    assert list(heeler("gc", "--branches", "--yes")["branches"]) == ["heeler/work/spent"]
    assert len(branches(heeler)) == 5
