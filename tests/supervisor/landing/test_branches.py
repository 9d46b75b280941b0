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


def test_it_tells_squashes_among_branches_that_change_one_file(heeler):
    repo, lines = heeler.repo, [f"line {number}\n" for number in range(60)]
    commit(repo, {"shared": "".join(lines), "picture": "\0old"})

    def branch(name, *changes):
        git(repo, "switch", "--create", f"heeler/{name}", "main")
        for files in changes:
            commit(repo, files)
        git(repo, "switch", "main")

    def with_line(number, text):
        return {"shared": "".join([*lines[:number], text, *lines[number + 1 :]])}

    branch("squashed", with_line(5, "squashed, and changed again later\n"))
    branch("picked", with_line(15, "picked commit by commit\n"), {"other": "x"})
    branch("half", with_line(25, "only its first commit is picked\n"), {"rest": "x"})
    branch("renamed", with_line(35, "squashed after a rename\n"))
    branch("unlanded", with_line(45, "never squashed\n"))
    branch("binary", {"picture": "\0new"})
    for name in ("squashed", "binary"):
        git(repo, "merge", "--squash", f"heeler/{name}")
        git(repo, "commit", "--message", name)
    git(repo, "cherry-pick", "heeler/picked~", "heeler/picked", "heeler/half~")
    commit(
        repo, {"shared": (repo / "shared").read_text().replace("and changed", "or"), "other": "y"}
    )
    git(repo, "mv", "shared", "moved")
    git(repo, "commit", "--message", "Move it")
    git(repo, "merge", "--squash", "heeler/renamed")
    git(repo, "commit", "--message", "renamed")
    branch("undoes", {"other": "x"})

    deleted = heeler("gc", "--branches", "--yes")["branches"]
    assert {*deleted} == {f"heeler/{name}" for name in ("squashed", "picked", "renamed", "binary")}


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
