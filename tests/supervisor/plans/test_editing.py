"""A plan changes while it runs, and no edit by an agent gets round a gate."""

import pytest

from support.heeler import by_name, statuses
from support.puppets import Puppet
from support.repos import commit, commits, files_on, git, make_repo

pytestmark = pytest.mark.usefixtures("puppets")


def script(name, *needs, **keys):
    return {"name": name, "needs": list(needs), "run": commits(name), **keys}


def text(name, *needs):
    return {"name": name, "needs": list(needs), "text": "Somebody does this."}


def test_nodes_and_edges_make_a_plan_under_its_parent_and_a_second_call_extends_it(
    heeler, lead, tools
):
    nodes = [{"name": name, "prompt": "Work."} for name in ("1a", "2a")]
    edges = [{"blocked": "2a", "blocker": "1a"}]
    plan = tools("plan_create", cwd=str(heeler.repo), nodes=nodes, edges=edges)
    more = [{"name": "2a", "kind": "subcoord", "goal": "Lead."}, {"name": "0a", "prompt": "First."}]
    again = tools(
        "plan_create",
        nodes=more,
        edges=[
            {"blocked": "2a", "blocker": "1a"},
            {"blocked": f"{plan['name']}/2a", "blocker": "0a"},
        ],
    )

    assert (again["name"], again["coordinator"]) == (plan["name"], lead.id)
    assert [(s["name"], s["kind"], s["needs"], s["stage"]) for s in again["steps"]] == [
        ("1a", "prompt", [], 1),
        ("2a-2", "goal", ["1a"], 2),
        ("0a", "prompt", [], 1),
        ("2a", "prompt", ["1a", "0a"], 2),
    ]
    assert "`2a-2`" in again["warnings"][0]


def test_steps_meant_for_another_repository_do_not_extend_the_plan(heeler, lead, tools):
    other = str(make_repo(heeler.folder / "other"))
    first = tools("plan_create", steps=[text("a")])["name"]
    assert tools.error("plan_create", steps=[text("b")], cwd=other)["code"] == "other_repository"
    assert "NUL" in tools.error("plan_create", steps=[text("b")], cwd="a\0")["message"]
    assert tools("plan_create", steps=[text("b")], cwd=other, name="second")["repo"] == other
    again = tools("plan_create", steps=[text("c")], cwd=str(heeler.repo), name=first)
    assert list(by_name(again)) == ["a", "c"]


def test_a_bad_edge_leaves_nothing_behind(heeler, lead, tools):
    heeler.start_plan(text("x"), name="other")
    nodes = [{"name": name, "text": "Work."} for name in "ab"]
    for blocker, cause in [("b", "cycle"), ("other/x", "cross plans"), ("coord", "coordinator")]:
        edges = [{"blocked": "b", "blocker": "a"}, {"blocked": "a", "blocker": blocker}]
        assert cause in tools.error("plan_create", nodes=nodes, edges=edges)["message"]
    assert [plan["name"] for plan in heeler("plan", "list")["plans"]] == ["other"]

    name = tools("plan_create", nodes=nodes, edges=edges[:1])["name"]
    before = heeler("plan", "status", name)
    for blocker, code in [
        ("b", "cycle"),
        ("a", "cycle"),
        ("other/x", "cross_plan"),
        ("coord", "coordinator"),
    ]:
        assert tools.error("step_link", step="a", blocker=blocker)["code"] == code
    tools("plan_claim", step=f"{name}/a")
    late = tools.error("plan_create", steps=[text("c")], edges=[{"blocked": "a", "blocker": "c"}])
    assert late["code"] == "wrong_status"
    assert len(heeler("plan", "status", name)["steps"]) == len(before["steps"])
    assert tools.error("step_cancel", step="other/x")["code"] == "not_yours"


def test_steps_are_edited_until_they_start_and_again_once_they_fail(heeler):
    heeler("plan", "new", "work")
    heeler("plan", "pause", "work")
    heeler(
        "plan", "add", "work", heeler.plan_file({"name": "a", "run": "exit 3"}, script("b", "a"))
    )
    heeler("plan", "add", "work", heeler.plan_file(script("c", "a")))
    heeler("step", "link", "work/b", "c")
    for _ in range(2):
        assert heeler("step", "unlink", "work/b", "a")["needs"] == ["c"]
    assert statuses(heeler.wait_plan(code=5))["a"] == "ready"

    heeler("plan", "resume", "work")
    assert statuses(heeler.wait_plan(code=1)) == {"a": "failed", "c": "held", "b": "held"}
    assert (
        "Did you mean"
        in heeler.error("step", "update", "work/a", "--profile", "scuot", code=2)["message"]
    )
    heeler(
        "step", "update", "work/a", "--run", commits("a"), "--verify", "test -f a", "--verify", "ls"
    )
    heeler("step", "retry", "work/a")

    assert heeler.wait_plan()["a"]["status"] == "verified"
    assert files_on(heeler.repo, "heeler/work/b") >= set("abc")
    for edit in (
        ["update", "work/b", "--title", "x"],
        ["cancel", "work/b"],
        ["link", "work/b", "a"],
    ):
        assert heeler.error("step", *edit, code=3)["code"] == "wrong_status"


def test_a_cancelled_step_stays_visible_and_order_survives(heeler):
    latch = heeler.latch("a")
    heeler.start_plan(
        {"name": "a", "run": f"{latch.script}; {commits('a')}"},
        script("b", "a"),
        script("c", "b"),
        {"name": "bad", "run": "exit 1"},
        script("d", "bad"),
    )
    heeler("step", "cancel", "work/b")
    assert heeler("step", "show", "work/c")["status"] == "waiting"
    heeler.until_step("work/d", status="held")
    heeler("step", "cancel", "work/bad")
    latch.open()

    steps = heeler.wait_plan()
    assert (steps["b"]["status"], steps["d"]["status"]) == ("dropped", "done")
    assert files_on(heeler.repo, "heeler/work/c") & set("abc") == {"a", "c"}
    heeler.until_residue({})


def test_no_edit_by_an_agent_gets_round_a_gate(heeler, lead):
    steps = [
        text("a"),
        {"name": "ok", "needs": "a", "gate": "human"},
        text("b", "ok"),
        text("c", "b", "a"),
    ]
    lead("plan", "run", heeler.plan_file(*steps))
    for edit in (
        ["step", "cancel", "work/ok"],
        ["step", "unlink", "work/b", "ok"],
        ["step", "unlink", "work/c", "b"],
        ["step", "unlink", "work/ok", "a"],
        ["step", "update", "work/ok", "--run", "true"],
        ["step", "set", "work/ok", "done"],
        ["step", "set", "work/b", "done"],
        ["step", "done", "work/ok"],
        ["step", "block", "work/b"],
        ["step", "claim", "work/b"],
        ["approve", "work/ok"],
        ["plan", "remove", "work", "--yes"],
    ):
        lead(*edit, code=3)
    lead("step", "unlink", "work/c", "a")
    lead("step", "cancel", "work/b")
    assert heeler("step", "show", "work/c")["needs"] == ["b", "ok"]
    lead("step", "unlink", "work/c", "ok", code=3)
    assert heeler("step", "unlink", "work/c", "ok")["status"] == "ready"


def test_a_guard_blocks_a_step_before_its_agent_starts(heeler):
    flag = heeler.folder / "flag"
    guard = f"test -f a && cat {flag}"
    step = heeler.run_plan(script("a"), script("b", "a", guard=guard), code=5)["b"]
    assert (step["status"], step["block_kind"], step["run"]) == ("blocked", "dependency", None)
    assert "No such file" in step["evidence"][0]["output"]
    flag.touch()
    heeler("step", "unblock", "work/b")
    assert heeler.wait_plan()["b"]["status"] == "done"


def test_a_step_ends_at_its_time_out(heeler):
    heeler.start_plan({"name": "a", "run": "sleep 999", "timeout": "1h"})
    heeler.until(lambda: heeler("status", "work/a", code=None).get("pid"), "its pane")
    heeler.kill_supervisor()
    heeler.sql("UPDATE steps SET body = json_set(body, '$.prepared_in', 3599.9)")
    step = heeler.wait_plan(code=1)["a"]
    assert step["reason"] == "It timed out after 3600 s."
    assert heeler("status", step["run"])["pid"] is None


def test_an_archetype_picks_its_profile_and_is_exported(heeler):
    heeler.configure('[profiles.review]\nenv = { ROLE = "strict" }')
    tell = "echo $HEELER_ARCHETYPE $ROLE"
    steps = heeler.run_plan(
        *({"name": n, "run": tell, "archetype": n} for n in ("review", "other"))
    )
    assert [step["handoff"]["summary"] for step in steps.values()] == ["review strict", "other"]


def test_commits_pass_through_a_step_in_another_repository(heeler):
    library = make_repo(heeler.folder / "library", "trunk")
    heeler.run_plan(
        script("a"), script("b", "a", project="../library"), script("c", "b"),
        script("d", "c", project=str(library)),
    )  # fmt: skip
    assert files_on(heeler.repo, "heeler/work/c") & set("abcd") == {"a", "c"}
    assert files_on(library, "heeler/work/d") & set("abcd") == {"b", "d"}


def test_a_step_that_resolves_starts_in_the_conflict_and_must_merge_everything(heeler):
    sides = [{"name": name, "run": commits("same", name)} for name in "ab"]
    join = {"name": "j", "needs": ["a", "b", "c"], "prompt": "Join.", "on_conflict": "resolve"}
    heeler.start_plan(*sides, script("c"), join)
    agent = Puppet.of(heeler, "work/j")
    agent.hear("conflicts in same")
    assert agent("step", "done", code=3)["error"]["code"] == "dirty_worktree"
    commit(agent.run["worktree"], {"same": "both"})
    refusal = agent("step", "done", code=3)["error"]
    git(agent.run["worktree"], "merge", refusal["next"].split("`")[1].split()[-1])
    assert agent.finish()["status"] == "done"


def test_an_exported_plan_runs_again_and_draws(heeler):
    odd = 'echo "no: #1 犬" >odd\n  git add odd; git commit -qm odd\n'
    first = heeler.run_plan(
        {
            "name": "no",
            "run": odd,
            "touches": "odd",
            "timeout": "1h30m",
            "verify": "true",
            "retries": 2,
        },
        {"name": 'a "b"', "needs": "no", "gate": "human"},
        text("t", 'a "b"'),
        code=5,
    )
    (file := heeler.folder / "out.yaml").write_text(heeler.cli("plan", "export", "work").stdout)
    second = by_name(heeler("plan", "run", file, "--wait", code=5))

    keys = ("kind", "text", "needs", "touches", "verify", "status")
    assert [[s[key] for key in keys] for s in second.values()] == [
        [s[key] for key in keys] for s in first.values()
    ]
    assert heeler.cli("plan", "export", "work-2").stdout == file.read_text().replace(
        "work", "work-2"
    )
    diagram = heeler("plan", "export", "work", "--mermaid")["text"]
    assert 's1{{"a #34;b#34;<br>ready"}}' in diagram and "s0 --> s1" in diagram


def test_abandoning_keeps_worktrees_and_removing_asks_first(heeler):
    heeler.start_plan(
        {"name": "a", "prompt": "Work."}, {"name": "b", "prompt": "Work."}, text("c", "a")
    )
    clean, dirty = Puppet.of(heeler, "work/a"), Puppet.of(heeler, "work/b")
    commit(clean.run["worktree"], {"a": "x"})
    (heeler.folder / dirty.run["worktree"] / "unsaved").touch()

    plan = heeler("plan", "abandon", "work")
    assert (plan["state"], set(statuses(by_name(plan)).values())) == ("abandoned", {"dropped"})
    assert heeler.residue() == {clean.id: "retained", dirty.id: "retained"}

    assert "for good" in heeler.cli("plan", "remove", "work", code=3, input="n\n").stderr
    heeler("plan", "remove", "work", input="y\n")
    heeler.kill_supervisor()
    assert heeler("plan", "list")["plans"] == []
    assert heeler.residue() == {dirty.id: "retained"} and "a" in files_on(
        heeler.repo, "heeler/work/a"
    )
