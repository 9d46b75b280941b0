"""Work on a host is traced to the run or step that did it, as work on this machine is."""

from pathlib import Path

from support.hosts import Box, Guest
from support.repos import commit, git
from support.waiting import until


def _changed(heeler, run):
    return [each["path"] for each in heeler("diff", run["id"])["files"]]


def _found(heeler, file):
    return [each["run"] for each in heeler("search", "--file", file)["matches"]]


def test_a_run_that_has_landed_owns_its_commits_and_not_those_of_its_base(heeler, puppets):
    box = Box(heeler)
    run = heeler("start", "--host", "box", "--name", "fix", "Begin.")
    agent, there = Guest(heeler, box, run), run["cwd"]
    commit(there, {"first": "1\n"})
    commit(heeler.repo, {"mine": "x\n"})
    git(there, "pull", "--rebase", heeler.repo, "main")
    commit(there, {"second": "2\n"})
    agent.answer()
    (Path(there) / "last").write_text("3\n")
    heeler("land", "fix", "--commit", "Add the last")

    def authors():
        return [heeler("blame", f"{file}:1")["run"] for file in ("first", "second", "last", "mine")]

    assert authors() == [run["id"], run["id"], run["id"], None]
    heeler("stop", "fix")
    heeler.until_run(run, state="closed")
    assert authors() == [run["id"], run["id"], run["id"], None]
    assert _changed(heeler, run) == ["first", "last", "second"]
    assert (_found(heeler, "first"), _found(heeler, "mine")) == ([run["id"]], [])


def test_a_branch_that_is_checked_out_at_home_stays_where_it_is(heeler, puppets):
    box = Box(heeler)
    run = heeler("start", "--host", "box", "--name", "fix", "Begin.")
    agent, branch = Guest(heeler, box, run), run["branch"]
    git(heeler.repo, "switch", branch)
    made = commit(run["cwd"], {"first": "1\n"})
    agent.answer()
    assert git(heeler.repo, "rev-parse", f"{branch}-from-host") == made
    assert git(heeler.repo, "status", "--porcelain") == ""
    git(heeler.repo, "switch", "main")
    heeler("land", "fix")
    assert heeler("blame", "first:1")["run"] == run["id"]


def test_a_search_finds_what_has_not_come_home_unless_the_host_is_silent(heeler):
    box = Box(heeler)
    script = "echo 1 > first && git add first && git commit -qm First && echo 2 > loose"
    run = heeler.shell(script, "--host", "box", "--profile", "worker")
    there = heeler.until_run(run, state="retained")["cwd"]
    # A search does not wait long for a host, which a busy machine may be too slow for.
    until(lambda: _found(heeler, "loose") == [run["id"]], "the uncommitted file")
    commit(there, {"later": "3\n"})
    until(lambda: _found(heeler, "later") == [run["id"]], "the commit that is only there")
    box.cut()
    assert (_found(heeler, "first"), _found(heeler, "later")) == ([run["id"]], [])
