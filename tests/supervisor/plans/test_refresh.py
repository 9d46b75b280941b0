"""Steps that are built on older work are brought up to date, and no gate opens on stale work."""

from pathlib import Path

import pytest

from support import workflows
from support.heeler import by_name, statuses
from support.puppets import Puppet
from support.repos import commit, commits, files_on, git, worktrees
from support.tools import Tools
from support.waiting import until


class Agents:
    """An agent that does what the test last gave its step to do, and keeps its prompts."""

    def __init__(self, heeler):
        self._heeler, self._folder = heeler, heeler.folder / "agents"
        self._folder.mkdir()
        own = f"{self._folder}/$HEELER_STEP"
        heeler.agent(
            "doer",
            f'echo $HEELER_STEP >>{self._folder}/starts; cp "$1" {own}.prompt; sh -e {own}.sh && '
            'heeler step done --summary "Did $HEELER_STEP."',
        )

    def step(self, name, *needs, does=None, **keys):
        self.will(name, does or commits(name))
        return {"name": name, "needs": list(needs), "prompt": "Work.", "agent": "doer", **keys}

    def will(self, name, script):
        (self._folder / f"{name}.sh").write_text(script)

    def reopen(self, name, script):
        self.will(name, script)
        self._heeler("message", "send", f"work/{name}", "Again.")

    def prompt(self, name):
        return (self._folder / f"{name}.prompt").read_text()

    def started(self):
        """Since this was last asked."""
        names = (file := self._folder / "starts").read_text().split()
        file.write_text("")
        return sorted(names)


@pytest.fixture
def agents(heeler):
    return Agents(heeler)


def gate(name, *needs):
    return {"name": name, "needs": list(needs), "gate": "human"}


def refresh(heeler, *options, code=0):
    return by_name(heeler("plan", "refresh", "work", "--wait", *options, code=code))


def test_a_gate_stays_shut_on_stale_work_until_that_is_refreshed_with_no_agent(heeler, agents):
    copy = {"name": "copy", "needs": "a", "run": "cp a copy && git add . && git commit -qm Copy"}
    before = heeler.run_plan(
        agents.step("a"),
        agents.step("b", "a", verify="cat a", touches="b"),
        copy,
        {"name": "same", "needs": "a", "run": commits("same")},
        agents.step("read", "b", does="true", workspace="scratch"),
        agents.step("join", "read", "copy", "same"),
        gate("ok", "join"),
        code=5,
    )
    agents.started()
    agents.reopen("a", commits("a", "newer"))

    shown = heeler.cli("plan", "wait", "work", code=5).stdout
    plan = heeler("plan", "status", "work")
    assert "heeler plan refresh work" in shown
    assert (plan["state"], by_name(plan)["ok"]["status"]) == ("needs_operator", "waiting")
    assert "heeler plan refresh work" in by_name(plan)["ok"]["reason"]
    for command in (["approve", "work/ok"], ["step", "set", "work/ok", "done"]):
        assert "plan refresh" in heeler.error(*command, code=3)["next"]
    # The released version left such a gate ready.
    heeler("shutdown")
    heeler.sql("""UPDATE steps SET body = replace(body, '"waiting"', '"ready"')""")
    assert heeler.wait_plan(code=5)["ok"]["status"] == "waiting"

    after = refresh(heeler, code=5)

    assert agents.started() == ["a"]
    assert statuses(after) == statuses(before)
    for name in ("b", "read", "join"):
        for key in ("run", "commits", "outside", "stale"):
            assert after[name][key] == before[name][key], (name, key)
        assert after[name]["handoff"]["summary"] == f"Did {name}."
    [proof] = after["b"]["evidence"]
    assert (proof["output"], proof["commit"]) == ("newer\n", after["b"]["commit"])
    assert worktrees(heeler.repo) == []
    assert "nothing to refresh" in heeler.cli("plan", "refresh", "work").stderr
    heeler("approve", "work/ok")
    heeler("plan", "land", "work")
    assert [(heeler.repo / name).read_text() for name in ("a", "copy")] == ["newer\n"] * 2


@pytest.mark.usefixtures("puppets")
def test_a_conflict_or_a_failure_reopens_the_conversation_with_its_cause(heeler, agents):
    heeler.start_plan(
        agents.step("a"),
        {"name": "clash", "needs": "a", "prompt": "Work."},
        agents.step("broken", "a", verify="cmp a broken"),
        agents.step("last", "clash", "broken"),
    )
    (first := Puppet.of(heeler, "work/clash")).finish(a="mine\n")
    heeler.wait_plan()
    agents.started()
    agents.will("broken", "cp a broken && git commit -qam Follow")
    agents.reopen("a", commits("a", "newer"))
    heeler("plan", "refresh", "work")

    second = Puppet.of(heeler, "work/clash", after=first)
    second.hear("It conflicts with yours in a,")
    assert second.run["conversation"] == first.run["conversation"]
    second.finish(a="settled\n")

    steps = heeler.wait_plan()
    assert agents.started() == ["a", "broken"]
    assert "a broken differ" in agents.prompt("broken")
    assert steps["broken"]["status"] == "verified"
    assert git(heeler.repo, "show", "heeler/work/last:a", "heeler/work/last:broken").split() == [
        "settled",
        "newer",
    ]


def test_steps_that_are_reopened_together_find_their_work_and_settle_their_conflict(heeler, agents):
    heeler.run_plan(agents.step("a"), agents.step("b", "a", does=commits("a", "mine")))
    heeler("plan", "land", "work")
    heeler("gc", "--branches", "--yes")
    heeler("plan", "pause", "work")
    agents.reopen("b", f"grep mine a && {commits('a', 'settled')}")
    agents.reopen("a", f"grep x a && {commits('a', 'newer')}")
    heeler("plan", "refresh", "work")
    heeler("plan", "resume", "work")

    assert git(heeler.repo, "show", f"{heeler.wait_plan()['b']['commit']}:a") == "settled"


def test_a_step_that_is_handed_back_while_its_blocker_is_reopened_stays_stale(heeler, agents):
    check, again = heeler.latch("check"), heeler.latch("again")
    checked = agents.step("b", "a", verify=f"{check.script}; test -e mended", retries=1)
    heeler("plan", "run", heeler.plan_file(agents.step("a"), checked))
    check.reached()
    agents.will("b", commits("mended"))
    agents.reopen("a", f"{again.script}; {commits('a', 'newer')}")
    again.reached()
    check.open()
    heeler.until(lambda: by_name(heeler("plan", "status", "work"))["b"]["status"] == "verified")
    again.open()

    assert heeler.wait_plan(code=None)["b"]["stale"] == ["a"]
    assert git(heeler.repo, "show", f"{refresh(heeler)['b']['commit']}:a") == "newer"


def test_a_request_outlasts_a_crash_a_pause_and_a_gate(heeler, agents):
    again, slow = heeler.latch("again"), heeler.latch("slow")
    heeler.start_plan(
        agents.step("a"),
        gate("first", "a"),
        agents.step("b", "first"),
        agents.step("slow", "b", does=f"{slow.script}; {commits('slow')}"),
        gate("second", "slow"),
    )
    heeler.wait_plan(code=5)
    heeler("approve", "work/first")
    slow.reached()
    agents.reopen("a", f"{again.script}; {commits('more')}")
    again.reached()
    assert heeler("plan", "refresh", "work")["state"] == "running"
    slow.open()
    heeler.until_step("work/slow", status="done")
    assert heeler("step", "show", "work/second")["reason"] == "Waits for a, first."
    heeler.kill_supervisor()
    again.open()

    assert statuses(heeler.wait_plan(code=5))["first"] == "ready"
    heeler("plan", "pause", "work")
    heeler("approve", "work/first")
    assert heeler.wait_plan(code=5)["b"]["stale"] == ["a", "first"]
    heeler("plan", "resume", "work")

    assert statuses(heeler.wait_plan(code=5))["second"] == "ready"
    assert agents.started() == ["a", "a", "b", "slow"]
    assert "more" in files_on(heeler.repo, "heeler/work/slow")
    assert not heeler("plan", "status", "work")["refreshing"]

    # What ends with the commits that it had leaves nothing to do.
    heeler("plan", "pause", "work")
    agents.reopen("b", "true")
    heeler("plan", "refresh", "work")
    heeler("plan", "resume", "work")
    assert statuses(heeler.wait_plan(code=5))["second"] == "ready"
    assert [each["step"] for each in heeler.events("step.refreshed")] == ["b", "slow"]


def test_the_moved_base_is_taken_in_and_is_nobodys_own_work(heeler, agents):
    before = heeler.run_plan(
        agents.step("a"),
        agents.step("b", "a", does=commits("a", "later"), touches="a", verify="ls"),
        gate("ok", "b"),
        {"name": "next", "needs": "ok", "run": "test -f theirs"},
        code=5,
    )
    assert "nothing to refresh" in heeler.cli("plan", "refresh", "work", "--base").stderr
    git(heeler.repo, "merge", "--squash", "heeler/work/a")
    git(heeler.repo, "commit", "-qm", "Squash a")
    tip = commit(heeler.repo, {"theirs": "x"})
    heeler("plan", "pause", "work")
    heeler("approve", "work/ok")
    until(lambda: not worktrees(heeler.repo), "the removal of the worktrees")
    git(heeler.repo, "branch", "-D", "heeler/work/b")
    heeler("plan", "refresh", "work", "--base")
    heeler("plan", "resume", "work")

    after = heeler.wait_plan(code=5)

    assert agents.started() == ["a", "b"]
    assert (after["ok"]["status"], after["a"]["commit"]) == ("ready", before["a"]["commit"])
    assert (after["b"]["commits"], after["b"]["outside"]) == (before["b"]["commits"], [])
    assert "theirs" in after["b"]["evidence"][0]["output"]
    heeler("approve", "work/ok")
    heeler.wait_plan()
    heeler("plan", "land", "work")
    assert git(heeler.repo, "diff", "--name-only", tip, "main") == "a"


def test_steps_with_no_agent_or_no_worktree_of_their_own(heeler, agents):
    heeler.start_plan(
        agents.step("a"),
        agents.step("here", "a", does="true", workspace="dir:."),
        {"name": "claimed", "needs": "here", "text": "Do it.", "verify": "grep x a"},
        {"name": "skipped", "needs": "claimed", "text": "Never mind."},
        agents.step("last", "skipped", verify="true"),
    )
    heeler.wait_plan(code=5)
    folder = heeler("step", "claim", "work/claimed", "--as", "me", "--worktree")["worktree"]
    commit(folder, {"claimed": "x"})
    heeler("step", "done", "work/claimed")
    heeler.wait_plan(code=5)
    heeler("step", "set", "work/skipped", "done")
    heeler.wait_plan()
    commit(heeler.repo, {"unrelated": "x"})
    agents.reopen("a", commits("a", "other"))

    steps = refresh(heeler, code=5)
    assert (steps["here"]["status"], steps["here"]["commits"]) == ("done", [])
    assert steps["claimed"]["status"] == "ready" and "verify failed" in steps["claimed"]["reason"]
    commit(heeler("step", "claim", "work/claimed", "--as", "me")["worktree"], {"a": "x, other"})
    heeler("step", "done", "work/claimed")

    heeler.wait_plan()
    assert agents.started() == ["a", "a", "here", "last"]
    assert git(heeler.repo, "show", "heeler/work/last:a") == "x, other"
    assert "unrelated" not in files_on(heeler.repo, "heeler/work/last")


def test_edits_in_a_retained_worktree_block_the_refresh_and_a_retry_goes_on_with_it(heeler, agents):
    heeler.run_plan(agents.step("a"), agents.step("b", "a", verify="test -f more || echo y >b"))
    agents.reopen("a", commits("more"))

    blocked = refresh(heeler, code=5)["b"]
    assert "uncommitted changes: b" in blocked["reason"]
    git(blocked["worktree"], "checkout", "b")
    heeler("step", "retry", "work/b")

    assert heeler.wait_plan()["b"]["handoff"]["summary"] == "Did b."
    assert agents.started() == ["a", "a", "b"]


@pytest.mark.parametrize("script", [False, True], ids=["agent", "script"])
def test_an_edit_to_what_the_base_changes_is_kept_and_blocks_the_refresh(heeler, agents, script):
    step = {"name": "a", "run": commits("a")} if script else agents.step("a")
    step = heeler.run_plan(step | {"verify": "touch built"})["a"]
    heeler.until_run(step["run"], state="retained")
    (file := Path(step["worktree"], "README.md")).write_text("Mine.\n")
    commit(heeler.repo, {"README.md": "Newer.\n"})

    blocked = refresh(heeler, "--base", code=5)["a"]

    assert (blocked["block_kind"], file.read_text()) == ("needs_input", "Mine.\n")
    assert f"README.md. Commit, move or undo them in {file.parent}," in blocked["reason"]
    git(file.parent, "stash", "--include-untracked")
    heeler("step", "retry", "work/a")
    heeler.wait_plan()
    assert file.read_text() == "Newer.\n"


@pytest.mark.usefixtures("puppets")
def test_a_coordinator_refreshes_its_sub_plan_and_its_goal_is_refreshed_whole(heeler, agents):
    heeler.start_plan(agents.step("a"), {"name": "team", "needs": "a", "goal": "Build it."})
    boss = Puppet.of(heeler, "work/team")
    with Tools(heeler, boss.run) as tools:
        tools("plan_create", steps=[agents.step("x"), agents.step("y", "x")])
        boss.hear("The plan team is done.")
        agents.will("x", commits("more"))
        tools("message_send", step="x", text="Again.")
        boss.hear("The plan team has stale work.")
        assert "plan_refresh" in tools.error("step_done")["next"]
        assert tools.error("plan_refresh", plan="work")["code"] == "not_yours"
        tools("plan_refresh")
    heeler.wait_plan("team")
    boss.finish()
    heeler.wait_plan()
    agents.reopen("a", commits("newer"))

    team = refresh(heeler)["team"]

    assert (team["run"], team["commits"]) == (boss.id, [])
    assert agents.started() == ["a", "a", "x", "x", "y"]
    assert files_on(heeler.repo, team["commit"]) >= {"newer", "more", "y"}


def test_a_fan_out_runs_again_on_its_sources_newer_work(heeler):
    scan = workflows.source("scan", "one", "two", workspace=workflows.ISOLATED)
    scan["body"] = f"git commit -q --allow-empty -m $HEELER_RUN; {scan['body']}"
    fix = workflows.fan_out(body="true", workspace=workflows.ISOLATED)
    workflows.run(heeler, scan, fix)
    heeler("step", "set", "work/scan", "ready")

    steps = refresh(heeler)

    assert len(steps) == 3 and len({step["commit"] for step in steps.values()}) == 1
