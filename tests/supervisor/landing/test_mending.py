"""A conflict or a failed check becomes a step, and the work lands once that is done."""

import pytest

from support.repos import commit, commit_step, commits, files_on, git

NOT_BOTH = "! { test -e a && test -e b; } || { echo a and b disagree; false; }"


def mender(heeler, script, name="mender"):
    """Returns the file that gets its prompt."""
    prompt = heeler.folder / f"{name}.prompt"
    heeler.agent(name, f'cp "$1" {prompt}; {script}; git commit -qam Mend; heeler step done')
    return prompt


def test_a_failure_is_mended_by_a_step_that_knows_both_sides(heeler):
    prompt = mender(heeler, "git mv b renamed")
    mender(heeler, "true", "idler")
    heeler.run_plan(
        {"name": "a", "run": f"{commits('a')}; echo I wrote a."},
        commit_step("b", verify=NOT_BOTH),
        commit_step("innocent"),
    )
    assert heeler.error("plan", "land", "work", "--agent", "mender", code=2)["code"] == "usage"
    mend = ("plan", "land", "work", "--mend", "--agent")
    assert heeler.error(*mend, "nobody", code=2)["code"] == "unknown_agent"
    assert heeler.error(*mend, "idler", code=1)["code"] == "verify_failed"
    assert "a" not in files_on(heeler.repo, "main")

    commit(heeler.repo, {"mine": "x"})
    assert heeler(*mend, "mender")["verdict"] == "tested"
    assert files_on(heeler.repo, "main") >= {"a", "renamed", "innocent", "mine"}
    told = prompt.read_text()
    assert all(each in told for each in ("a and b disagree", commits("b"), "I wrote a."))
    assert "The script of work/innocent" not in told
    assert heeler("step", "show", "work/mend")["status"] == "verified"


def test_a_conflict_is_settled_in_the_merge_and_waits_at_a_gate_of_its_own(heeler):
    latch = heeler.latch("mender")
    mender(heeler, f"{latch.script}; grep -q '^<<<' a && echo both > a")
    heeler.run_plan(commit_step("a"), {"name": "look", "needs": ["a"], "gate": "human"}, code=5)
    heeler("approve", "work/look")
    base = commit(heeler.repo, {"a": "mine\n"})
    error = heeler.error("plan", "land", "work", code=1)
    assert (error["code"], error["files"], "--mend" in error["next"]) == ("conflict", ["a"], True)

    with heeler.spawn("plan", "land", "work", "--mend", "--agent", "mender") as landing:
        latch.reached()
        heeler.kill_supervisor()
        latch.open()
        assert "heeler approve work/approve-mend" in landing.communicate()[1]
    assert landing.returncode == 5
    assert git(heeler.repo, "rev-parse", "main") == base
    assert len(heeler("plan", "status", "work")["steps"]) == 4

    heeler("approve", "work/approve-mend")
    heeler("plan", "land", "work")
    assert (heeler.repo / "a").read_text() == "both\n"


def test_a_mend_that_commits_its_conflict_markers_lands_nothing(heeler):
    mender(heeler, "true", "idler")
    mender(heeler, "echo both > a")
    heeler.run_plan(commit_step("a"))
    example = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n"
    base = commit(heeler.repo, {"a": "mine\n", "how-to-merge.txt": example})
    mend = ("plan", "land", "work", "--mend", "--agent")
    assert heeler.error(*mend, "idler", code=1)["code"] == "mend_failed"
    assert "Conflict markers are committed in a." in heeler("result", "work/mend")["result"]
    assert git(heeler.repo, "rev-parse", "main") == base
    heeler(*mend, "mender")
    assert (heeler.repo / "a").read_text() == "both\n"


def test_a_lone_workers_mend_gets_a_plan_of_its_own(heeler):
    prompt = mender(heeler, "echo both > a")
    run = heeler.shell(commits("a"), "--wait", "--name", "lone")
    commit(heeler.repo, {"a": "mine\n"})
    heeler("land", "lone", "--squash", "--mend", "--agent", "mender")
    assert (heeler.repo / "a").read_text() == "both\n"
    assert run["task"] in prompt.read_text()
    assert heeler("plan", "status", "mend-lone")["landings"]
    assert not heeler("land", "lone")["changed"]


@pytest.mark.parametrize("squash", [(), ("--squash",)])
def test_a_pull_request_is_mended_whenever_its_base_conflicts(heeler, remote, gh, squash):
    mender(heeler, "echo $HEELER_STEP > a")
    heeler.run_plan(commit_step("a"))
    git(heeler.folder, "clone", remote, theirs := heeler.folder / "theirs")
    # Work is pushed to a fork, whose `main` is not the base.
    git(heeler.folder, "clone", "--bare", remote, fork := heeler.folder / "fork.git")
    git(heeler.repo, "remote", "set-url", "--push", "origin", fork)
    for mend in ("mend", "mend-2"):
        base = commit(theirs, {"a": f"before {mend}\n", f"beside-{mend}": "x"})
        git(theirs, "push")
        landed = heeler("plan", "land", "work", "--pr", "--mend", "--agent", "mender", *squash)
        head = landed["landings"][0]["commit"]
        assert (git(fork, "show", f"{head}:a"), landed["warnings"]) == (mend, [])
        assert git(fork, "diff", "--name-only", f"{base}...{head}") == "a"


def test_a_workflow_can_be_mended(heeler):
    mender(heeler, "echo both > a")
    heeler.agent("writer", f"{commits('a')}; heeler step done")
    heeler.configure("[profiles.writer]\nagent = 'writer'\naccess = 'write'")
    template = heeler.folder / "one.workflow.yaml"
    template.write_text(
        "name: one\nversion: 1\nroles: {dev: {}}\n"
        "stages: [{id: write, role: dev, title: Write, body: Write., workspace: worktree}]\n"
    )
    name = heeler(
        "workflow", "start", "--template", template, "--bindings", '{"dev": "writer"}', "--wait"
    )["name"]
    commit(heeler.repo, {"a": "mine\n"})
    heeler("plan", "land", name, "--mend", "--agent", "mender")
    assert (heeler.repo / "a").read_text() == "both\n"
    assert heeler("workflow", "status", name)["state"] == "done"


def test_a_mend_starts_with_all_that_merges_and_stays_out_of_other_branches(heeler):
    mender(heeler, "echo both > a")
    heeler.run_plan(commit_step("a"), commit_step("b"), commit_step("c"))
    git(heeler.repo, "switch", "-c", "release")
    commit(heeler.repo, {"a": "old\n", "only-for-release": "x"})
    git(heeler.repo, "switch", "main")
    heeler("plan", "land", "work", "--into", "release", "--mend", "--agent", "mender")
    assert git(heeler.repo, "show", "release:a") == "both"

    [warning] = heeler("plan", "land", "work", "--squash")["warnings"]
    assert "work/mend is left out" in warning
    assert files_on(heeler.repo, "main") == {"README.md", ".gitignore", "a", "b", "c"}


def test_a_conflict_between_steps_leaves_nothing_else_to_merge(heeler):
    mender(heeler, "echo both > a")
    heeler.run_plan(commit_step("a"), {"name": "b", "run": commits("a", "y")}, commit_step("c"))
    commit(heeler.repo, {"mine": "x"})
    heeler("plan", "land", "work", "--mend", "--agent", "mender")
    assert files_on(heeler.repo, "main") >= {"a", "c", "mine"}


def test_a_mend_after_a_squash_meets_no_conflict_with_that(heeler):
    prompt = mender(heeler, "git rm -q b")
    heeler.run_plan(commit_step("a"), verify=NOT_BOTH)
    heeler("plan", "land", "work", "--squash")
    more = {"name": "more", "needs": ["a"], "run": f"{commits('a', 'y')}; {commits('b')}"}
    heeler("plan", "add", "work", heeler.plan_file(more))
    heeler.wait_plan()
    heeler("plan", "land", "work", "--squash", "--mend", "--agent", "mender")
    assert "Settle this first" not in prompt.read_text()
    assert (heeler.repo / "a").read_text() == "y\n"


def test_a_mend_that_is_given_up_takes_its_gate_along(heeler):
    mender(heeler, "echo both > a")
    heeler.run_plan(commit_step("a"), {"name": "look", "needs": ["a"], "gate": "human"}, code=5)
    heeler("approve", "work/look")
    commit(heeler.repo, {"a": "mine\n"})
    mend = ("plan", "land", "work", "--mend", "--agent", "mender")
    heeler.error(*mend, code=5)
    heeler("reject", "work/approve-mend")
    assert "heeler step set work/mend dropped" in heeler.error(*mend, code=1)["next"]
    heeler("step", "set", "work/mend", "dropped")

    git(heeler.repo, "reset", "--hard", "HEAD^")
    assert heeler("plan", "land", "work")["warnings"] == []
    assert (heeler.repo / "a").read_text() == "x\n"


def test_a_mend_does_not_bring_back_what_its_worker_has_taken_out(heeler):
    mender(heeler, "echo both > a")
    run = heeler.shell(f"{commits('b')}; {commits('a')}", "--wait", "--name", "lone")
    commit(heeler.repo, {"a": "mine\n"})
    git(heeler.repo, "branch", "copy")
    heeler("land", "lone", "--into", "copy", "--mend", "--agent", "mender")
    assert "a" in files_on(heeler.repo, "copy")

    branch = heeler.until_run(run, state="closed")["branch"]
    git(heeler.repo, "branch", "--force", branch, f"{branch}^")
    assert "was rewritten" in heeler("land", "lone")["warnings"][0]
    assert ((heeler.repo / "a").read_text(), (heeler.repo / "b").exists()) == ("mine\n", True)
