"""What lands has passed as a whole, and a failure names its cause."""

import json
import random
import signal
import subprocess

import pytest

from support.heeler import alive
from support.puppets import Puppet
from support.repos import commit, commit_step, commits, files_on, git, hook, make_repo, worktrees
from support.waiting import until

NOT_BOTH = "! { test -e a && test -e b; } || { echo a and b disagree; false; }"


def counted(heeler, name, command="true"):
    """A command, and the file that gets a line each time that it runs."""
    (file := heeler.folder / f"{name}.runs").touch()
    return f"echo >> {file}; {command}", file


def runs(file):
    return len(file.read_text())


def check_landings(heeler, *commands, **worktree):
    """As a repository's own file does it, and trusted."""
    tables = [f"{key} = {json.dumps(value)}" for key, value in worktree.items()]
    text = "\n".join(["[worktree]", *tables, "[land]", f"verify = {json.dumps(commands)}"])
    commit(heeler.repo, {".heeler.toml": text})
    return heeler("trust")


def no_trial_is_left(heeler):
    trials = git(heeler.repo, "branch", "--list", "heeler/trial-*")
    return not (trials or worktrees(heeler.repo) or any(heeler.home.trials.glob("*")))


def test_steps_that_pass_alone_and_fail_together_do_not_land_and_are_named(heeler):
    heeler.run_plan(
        commit_step("root", verify="test ! -e after-a"),
        commit_step("a", "root"),
        commit_step("after-a", "a"),
        commit_step("b", "root", verify=f'test "$HEELER_STEP" = b && test -z "$OLD"; {NOT_BOTH}'),
        commit_step("c", "root"),
    )
    base = git(heeler.repo, "rev-parse", "main")

    failed = heeler.cli("--json", "plan", "land", "work", "--squash", code=1)
    error = json.loads(failed.stdout)["error"]
    assert (error["code"], error["steps"]) == ("verify_failed", ["work/a", "work/b"])
    assert "a and b disagree" in error["message"]
    assert "These fail together: work/a, work/b." in error["message"]
    assert files_on(heeler.repo, error["commit"]) >= {"a", "after-a", "b", "c"}
    assert "Testing work as it would be in main." in failed.stderr
    assert git(heeler.repo, "rev-parse", "main") == base
    assert no_trial_is_left(heeler)

    assert "untested" in heeler.cli("plan", "land", "work", "--no-verify").stdout
    assert not heeler("plan", "status", "work")["landings"][0]["tested"]


def test_the_bases_new_commits_are_named_and_only_the_operator_skips_the_checks(heeler, puppets):
    lead = Puppet.start(heeler, "--profile", "lead")
    lead("plan", "run", heeler.plan_file(commit_step("a"), commit_step("c"), verify=NOT_BOTH))
    heeler.wait_plan()
    moved = commit(heeler.repo, {"b": "x"}, "Add a file that disagrees")

    error = lead("plan", "land", "work", code=1)["error"]
    assert (error["steps"], error["base_commits"]) == (["work/a"], [moved])
    assert "Add a file that disagrees" in error["message"]
    assert lead("plan", "land", "work", "--no-verify", code=3)["error"]["code"] == "operator_only"
    assert git(heeler.repo, "rev-parse", "main") == moved


def test_a_borrowed_check_that_needs_what_its_step_built_only_warns(heeler):
    builds = f"mkdir node_modules; touch node_modules/built; {commits('a')}"
    heeler.run_plan(
        {"name": "a", "run": builds, "verify": "test -e node_modules/built"}, commit_step("b")
    )
    landed = heeler("plan", "land", "work")
    [warning] = landed["warnings"]
    assert "work/a" in warning
    assert (landed["verdict"], landed["changed"]) == ("untested", True)


def test_a_command_that_has_passed_on_the_tree_is_not_run_again(heeler):
    check, checked = counted(heeler, "check")
    heeler.run_plan(commit_step("a", verify=check))
    assert heeler("plan", "land", "work", "--squash")["verdict"] == "tested"
    assert runs(checked) == 1

    lint, linted = counted(heeler, "lint")
    build, built = counted(heeler, "build", "mkdir node_modules")
    ready = heeler.folder / "ready"
    check_landings(heeler, lint, build, f"test -d node_modules && test -e {ready}")
    run = heeler.shell(commits("b"), "--wait")
    assert heeler.error("land", run["id"], code=1)["code"] == "verify_failed"
    before = runs(linted), runs(built)
    ready.touch()
    assert "It passed 3 checks" in heeler.cli("land", run["id"]).stdout
    # What the last command needs has to be built again, since the worktree is new.
    assert (runs(linted), runs(built)) == (before[0], before[1] + 1)


def test_the_repositorys_checks_need_trust_and_run_in_a_worktree_that_is_set_up(heeler):
    (heeler.repo / ".env").write_text("secret")
    torn_down = heeler.folder / "torn-down"
    run = heeler.shell(commits("a"), "--wait")
    commit(heeler.repo, {".heeler.toml": "[land]\nverify = 'false'"})
    assert heeler.error("land", run["id"], code=3)["code"] == "untrusted"

    check = 'test "$(echo $(cat .env README.md a) $WHO)" = "secretA shop. x me"'
    trusted = check_landings(
        heeler,
        f"test -d node_modules && {check}",
        copy=".env",
        setup="mkdir node_modules; echo changed > README.md",
        teardown=f"touch {torn_down}",
    )
    assert len(trusted["verify"]) == 1
    assert heeler("land", run["id"], env={"WHO": "me"})["verdict"] == "tested"
    assert torn_down.exists()
    assert no_trial_is_left(heeler)


def test_landings_take_turns_and_a_base_that_moves_is_tested_again(heeler):
    latch, trees = heeler.latch("check"), heeler.folder / "trees"
    check_landings(heeler, f"git rev-parse HEAD^{{tree}} >> {trees}; {latch.script}")
    ids = [heeler.shell(commits(name), "--wait")["id"] for name in "ab"]
    first = heeler.spawn("land", ids[0])
    latch.reached()
    second = heeler.spawn("land", ids[1])
    assert "Waiting for another landing in main" in second.stderr.readline()
    commit(heeler.repo, {"mine": "x"})
    latch.open()

    outcome, progress = first.communicate()
    assert "main has moved meanwhile" in progress and "It passed 1 check " in outcome
    second.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    landed = git(heeler.repo, "log", "-2", "--first-parent", "--format=%T").split()
    assert trees.read_text().split()[1:] == landed[::-1]


@pytest.mark.parametrize("end", ["crash", "hang-up", "shutdown"])
def test_a_landing_that_is_cut_off_in_its_checks_lands_nothing_and_leaves_nothing(heeler, end):
    latch, pid = heeler.latch("check"), heeler.folder / "pid"
    check_landings(heeler, f"echo $$ > {pid}; {latch.script}")
    run, base = heeler.shell(commits("a"), "--wait"), git(heeler.repo, "rev-parse", "main")
    with heeler.spawn("land", run["id"]) as landing:
        latch.reached()
        if end == "shutdown":
            heeler("shutdown")
            assert no_trial_is_left(heeler)
            assert landing.wait() == 3
        elif end == "crash":
            landing.send_signal(signal.SIGSTOP)
            heeler.kill_supervisor()
        landing.kill()
    heeler("status")
    until(lambda: no_trial_is_left(heeler) and not alive(int(pid.read_text())), "the clean-up")
    assert git(heeler.repo, "rev-parse", "main") == base


def test_the_base_passes_its_check_after_every_landing_of_random_plans(heeler):
    """Each step adds a use of a name or takes a name away, and the base does the same meanwhile."""
    draw, names, repo = random.Random(3), "pqrstu", heeler.repo
    check = 'for use in uses/*; do test -e "names/$(cat "$use")" || { echo "$use"; exit 1; }; done'
    commit(repo, {f"names/{name}": name for name in names} | {"uses/first": "p"})
    check_landings(heeler, check)

    def unused():
        used = {file.read_text().strip() for file in (repo / "uses").iterdir()}
        return sorted({file.name for file in (repo / "names").iterdir()} - used)

    def change(name):
        about = draw.choice(unused()[:2] or ["p"])
        removes = about != "p" and draw.random() < 0.4
        script = f"rm -f names/{about}" if removes else f"echo {about} > uses/{name}"
        return f"{script}; echo > {name}; git add -A; git commit -qm {name}"

    outcomes = []
    for number in range(5):
        steps = []
        for name in (f"s{number}{at}" for at in range(draw.randint(2, 3))):
            needs = [each["name"] for each in steps if draw.random() < 0.3]
            steps.append({"name": name, "needs": needs, "run": change(name)})
        heeler.run_plan(*steps, name=f"plan{number}")
        subprocess.run(
            change(f"mine{number}"), shell=True, cwd=repo, env=heeler.environment, check=True
        )
        base, how = git(repo, "rev-parse", "main"), draw.choice([[], ["--squash"]])
        answer = heeler("plan", "land", f"plan{number}", *how, code=None)
        outcomes.append(answer["error"]["code"] if "error" in answer else answer["verdict"])
        assert (git(repo, "rev-parse", "main") == base) == ("error" in answer)
        assert subprocess.run(check, shell=True, cwd=repo).returncode == 0
    assert {*outcomes} == {"tested", "verify_failed"}


def test_a_pass_among_an_agents_ignored_files_does_not_vouch_for_the_tree(heeler):
    check = "test -e .env"
    step = {"name": "a", "run": f"touch .env; {commits('a')}", "verify": check}
    heeler.run_plan(step, verify=check)
    assert heeler.error("plan", "land", "work", code=1)["code"] == "verify_failed"

    check, checked = counted(heeler, "check", "test -d node_modules")
    check_landings(heeler, check, setup="mkdir node_modules; touch node_modules/x")
    heeler.run_plan(commit_step("b", verify=check), name="set-up")
    assert (heeler("plan", "land", "set-up")["verdict"], runs(checked)) == ("tested", 1)


def test_no_check_passes_by_what_another_has_rewritten(heeler):
    formats, passes = "echo good > a", "grep good a"
    step = heeler.run_plan(commit_step("a", verify=[formats, passes]), verify=[formats, passes])[
        "a"
    ]
    said = "`echo good > a` left changes that are in no commit: a."
    assert said in str(heeler("step", "show", "work/a")["log"]) and step["status"] == "verified"
    error = heeler.error("plan", "land", "work", code=1)
    assert "`grep good a` exited 1" in error["message"] and said in error["message"]

    run = heeler.shell(commits("a"), "--wait")["id"]
    same, builds = "git diff --exit-code", "mkdir node_modules && cp a node_modules/a"
    cached = [formats, f"{builds}; true", "grep good node_modules/a"]
    for checks in ([same, passes], [formats, same], cached):
        check_landings(heeler, *checks)
        assert heeler.error("land", run, code=1)["code"] == "verify_failed"
    check_landings(heeler, formats, builds, "chmod +x README.md", "test -x README.md")
    landed = heeler("land", run)
    assert (landed["verdict"], landed["warnings"]) == ("tested", [said])


def test_a_build_runs_again_for_the_test_that_follows_a_formatter(heeler):
    commit(heeler.repo, {".gitignore": "built\n", "source": "raw\n"})
    heeler.run_plan(commit_step("a"), verify=["touch built", "echo tidy > source", "test -e built"])
    heeler.until(
        lambda: (heeler("plan", "status", "work")["together"] or {}).get("state") == "passed"
    )
    assert heeler("plan", "land", "work")["verdict"] == "tested"


def test_the_checks_see_what_a_sparse_checkout_leaves_out(heeler):
    commit(heeler.repo, {"mine/file": "x", "theirs/file": "x"})
    git(heeler.repo, "sparse-checkout", "set", "--sparse-index", "mine")
    check = "! { test -e a && test -e theirs/file; }"
    heeler.run_plan(commit_step("a", verify=check), verify=check)
    assert heeler.error("plan", "land", "work", code=1)["code"] == "verify_failed"
    assert not (heeler.repo / "theirs").exists()


def test_a_run_that_is_discarded_during_its_checks_does_not_land(heeler):
    check_landings(heeler, (latch := heeler.latch("check")).script)
    run = heeler.shell(commits("a"), "--wait")["id"]
    with heeler.spawn("land", run) as landing:
        latch.reached()
        assert heeler("discard", run, "--yes")["warnings"] == []
        latch.open()
        assert f"{run} has changed meanwhile" in landing.communicate()[1]
    assert landing.returncode == 3 and "a" not in files_on(heeler.repo, "main")


def test_work_with_no_checks_lands_though_the_set_up_has_changed(heeler):
    run = heeler.shell(commits("a"), "--wait")
    commit(heeler.repo, {".heeler.toml": "[worktree]\nsetup = 'false'"})
    assert heeler("land", run["id"])["verdict"] == "untested"


def test_a_partial_landing_outlasts_another_step_and_a_crash_after_the_move(heeler):
    check, slow, moved = (heeler.latch(name) for name in ("check", "slow", "moved"))
    check_landings(heeler, check.script)
    hook(heeler.repo, "post-merge", moved.script)
    heeler.start_plan(commit_step("a"), {"name": "b", "run": slow.script, "workspace": "scratch"})
    heeler.until_step("work/a", status="done")
    heeler("plan", "add", "work", heeler.plan_file(commit_step("c", "b")))
    with heeler.spawn("plan", "land", "work", "--partial") as landing:
        check.reached()
        slow.open()
        heeler.wait_plan()
        check.open()
        moved.reached()
        landing.send_signal(signal.SIGSTOP)
        heeler.kill_supervisor()
        landing.kill()
        moved.open()
    assert files_on(heeler.repo, "main") & {"a", "c"} == {"a"}
    heeler("step", "set", "work/c", "dropped")
    assert [each["tested"] for each in heeler("plan", "land", "work")["landings"]] == [True]


def test_only_the_repository_that_no_check_covers_is_called_untested(heeler):
    other = make_repo(heeler.folder / "library")
    heeler.run_plan(commit_step("a", verify="true"), commit_step("b", project=str(other)))
    assert f"It is untested in {other.resolve()}:" in heeler.cli("plan", "land", "work").stdout
