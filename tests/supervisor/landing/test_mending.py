"""A conflict or a failed check becomes a step, and the work lands once that is done."""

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


def test_a_lone_workers_mend_gets_a_plan_of_its_own(heeler):
    prompt = mender(heeler, "echo both > a")
    run = heeler.shell(commits("a"), "--wait", "--name", "lone")
    commit(heeler.repo, {"a": "mine\n"})
    heeler("land", "lone", "--squash", "--mend", "--agent", "mender")
    assert (heeler.repo / "a").read_text() == "both\n"
    assert run["task"] in prompt.read_text()
    assert heeler("plan", "status", "mend-lone")["landings"]
    assert not heeler("land", "lone")["changed"]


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
