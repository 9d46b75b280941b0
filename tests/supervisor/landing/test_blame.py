"""A line leads back to the step or worker that wrote it, however its work landed."""

from pathlib import Path

import pytest

from support.repos import commit, commit_step, commits, git

FILE = 'src/caf\N{LATIN SMALL LETTER E WITH ACUTE} "1".txt'


def adds(name, line, *needs):
    edit = f"echo {line} >> '{FILE}' && echo {name} > {name}"
    script = f"{edit} && git add -A && git commit -qm 'Add {line}' && echo Wrote {line}."
    return {"name": name, "needs": list(needs), "run": script}


@pytest.fixture
def steps(heeler):
    commit(heeler.repo, {FILE: "one\ntwo\nthree\nfour\n"}, "Count")
    return heeler.run_plan(adds("a", "five"), adds("b", "six", "a"))


def authors(heeler, file, *numbers, **options):
    return [heeler("blame", f"{file}:{number}", **options)["step"] for number in numbers]


def forget_branches(heeler):
    heeler.until(lambda: all(run["state"] == "closed" for run in heeler("status", "--all")["runs"]))
    heeler("gc", "--branches", "--yes")
    assert git(heeler.repo, "branch", "--list", "heeler/*") == ""


def test_a_line_is_followed_through_a_squash_a_rename_and_later_edits(heeler, steps):
    repo, moved = heeler.repo, "src/numbers.txt"
    assert heeler("blame", f"{FILE}:5", "--at", "heeler/work/b")["step"] == "work/a"
    git(repo, "mv", FILE, moved)
    mine = commit(repo, {moved: "zero\none\ntwo\nthree\nfour\n"}, "Begin at zero")
    heeler("plan", "land", "work", "--squash")
    squash = git(repo, "rev-parse", "HEAD")
    forget_branches(heeler)
    (repo / moved).write_text("minus one\n" + (repo / moved).read_text())

    found = heeler("blame", "numbers.txt:7", cwd=repo / "src")
    assert (found["step"], found["run"]) == ("work/a", steps["a"]["run"])
    assert (found["commit"], found["via"]) == (steps["a"]["commit"], squash)
    assert "Wrote five." in found["summary"]
    assert authors(heeler, repo / moved, 6, 8, cwd=heeler.folder) == [None, "work/b"]
    nobody = [heeler("blame", f"{moved}:{number}") for number in (1, 2)]
    assert [(each["run"], each["commit"]) for each in nobody] == [(None, None), (None, mine)]
    assert "No step or worker" in heeler.cli("blame", f"{moved}:2").stdout

    bad = {f"{moved}:9": "no_line", f"{moved}:0": "no_line", "src:1": "no_file", moved: "usage"}
    for place, code in (bad | {"../plan.json:1": "no_repository"}).items():
        assert heeler.error("blame", place, code=2)["code"] == code
    assert heeler.error("blame", "a:1", "--at", "--all", code=2)["code"] == "unknown_commit"

    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "--prune=now")
    assert heeler("blame", f"{moved}:7")["among"] == ["work/a", "work/b"]


def test_other_peoples_merges_squashes_and_rebases_are_told_from_a_likeness(heeler, steps):
    repo, tip = heeler.repo, steps["b"]["commit"]
    start = commit(repo, {"mine": "x"})
    ways = (
        [("merge", "--no-edit", tip)],
        [("merge", "--squash", tip), ("commit", "-m", "Count on (#1)")],
        [("cherry-pick", steps["a"]["commit"], tip)],
    )
    for way in ways:
        for command in way:
            git(repo, *command)
        assert authors(heeler, FILE, 4, 5, 6) == [None, "work/a", "work/b"], way
        git(repo, "reset", "--hard", start)
    commit(repo, {FILE: "one\ntwo\nthree\nfour\nfive\n"}, "Have the same idea")
    assert authors(heeler, FILE, 5) == [None]


def test_a_lone_workers_lines_are_its_own_from_before_it_commits(heeler):
    latch = heeler.latch("committing")
    script = f"echo x > x; {latch.script}; git rebase -q main; git add x; git commit -qm 'Add x'"
    run = heeler.shell(script, "--profile", "worker")
    latch.reached()
    found = heeler("blame", "x:1", cwd=Path(run["worktree"]))
    assert (found["step"], found["run"], found["commit"]) == (None, run["id"], None)
    commit(heeler.repo, {"mine": "x"})
    latch.open()
    heeler.until_run(run, state="closed")
    heeler("land", run["id"], "--squash")
    assert [heeler("blame", f"{name}:1")["run"] for name in ("x", "mine")] == [run["id"], None]
    forget_branches(heeler)
    git(heeler.repo, "reflog", "expire", "--expire=now", "--all")
    git(heeler.repo, "gc", "--prune=now")
    assert heeler("blame", "x:1")["run"] == run["id"]


def test_a_step_keeps_what_it_has_landed_when_that_comes_back_with_its_base(heeler):
    task = heeler.folder / "task"
    heeler.agent("doer", f"sh -e {task} && heeler step done --summary Done.")
    task.write_text(commits("a"))
    first = heeler.run_plan({"name": "a", "prompt": "Go.", "agent": "doer"}, commit_step("b", "a"))
    heeler("plan", "land", "work")

    def reopen(script):
        task.write_text(script)
        heeler("message", "send", "work/a", "Again.")
        heeler.wait_plan(code=None)

    reopen(commits("more"))
    commit(heeler.repo, {"mine": "x"})
    heeler("plan", "refresh", "work", "--base", "--wait")
    heeler("plan", "land", "work", "--squash")

    found = [heeler("blame", f"{name}:1")["step"] for name in ("a", "more", "b", "mine")]
    assert found == ["work/a", "work/a", "work/b", None]
    assert [each["step"] for each in heeler("search", "--file", "b")["matches"]] == ["work/b"]
    assert heeler("step", "show", "work/b")["commits"] == first["b"]["commits"]
    assert heeler("plan", "check", "work")["closed_without_commits"] == []
    assert "work/b" not in git(heeler.repo, "log", "-1", "--format=%B")

    forget_branches(heeler)
    reopen(commits("last"))
    assert heeler("blame", "a:1")["step"] == "work/a"


def test_a_squash_still_names_the_steps_of_a_pruned_plan(heeler, steps):
    heeler("plan", "land", "work", "--squash")
    heeler.until(lambda: not heeler("status")["runs"])
    assert heeler("gc", "--older-than", "0s", "--yes")["plans"] == ["work"]
    assert heeler("blame", f"{FILE}:5")["among"] == ["work/a", "work/b"]
