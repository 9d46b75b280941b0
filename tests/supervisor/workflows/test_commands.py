"""Starting, following and ending a workflow, and who may."""

import json
from pathlib import Path

from support.heeler import by_name
from support.puppets import Puppet
from support.tools import Tools
from support.workflows import ISOLATED, fan_out, gate, listing, source, stage, start, template

EXAMPLES = Path(__file__).parents[3] / "examples/workflows"


def starting(heeler, text, params, bindings, **options):
    given = ["--params", json.dumps(params), "--bindings", json.dumps(bindings)]
    return heeler("workflow", "start", "--template", "-", *given, input=text, **options)


def test_validate_warns_and_needs_no_supervisor(heeler):
    text = template(source(), fan_out(titel="Mend"))
    done = heeler.cli("workflow", "validate", "--template", "-", input=text)
    assert "for each of scan.items" in done.stdout and "Did you mean `title`?" in done.stderr
    heeler.cli("workflow", "validate", "--template", "-", input="[]", code=2)
    assert "--template" in heeler.error("workflow", "validate", code=2)["message"]
    assert not heeler.supervisor_listens()


def test_the_pre_flight_names_every_fault_with_its_remedy_and_creates_nothing(heeler):
    heeler.configure('[profiles.script]\nagent = "shell"')
    roles = {"doer": {}, "a": {"lane": "codex"}, "b": {}, "c": {}}
    params = {"repo": {"required": True}, "n": {"type": "integer"}}
    text = template(source(), fan_out(body="${it.name} now"), roles=roles, params=params)
    bindings = {"doer": "script", "a": "worker", "b": "wroker"}

    error = starting(heeler, text, {"rep": ".", "n": 1.5}, bindings, code=2)["error"]

    causes = ["`repo` is required. `rep` is given", "`n` must be an integer"]
    causes += ["[profiles.worker]", "Did you mean `worker`?", "`c`: It has no binding. Bind it"]
    causes += ["`${it.name}` is data, and cannot be run as a command"]
    assert all(c in line for c, line in zip(causes, error["message"].split("\n"), strict=True))
    assert not heeler.events("plan.created")


def test_a_later_fan_outs_repository_is_checked_at_the_start(heeler):
    text = template(source(), fan_out(workspace=ISOLATED))
    for folder, cause in [
        ("../user", "not a git repository"),
        ("../gone", "no folder"),
        ("", "empty"),
    ]:
        assert cause in start(heeler, text, params={"repo": folder}, code=2)["error"]["message"]
    assert not heeler.events("plan.created")


def test_a_lane_picks_the_agent_where_the_profile_names_none(heeler):
    heeler.configure('[profiles.script]\nagent = "shell"')
    for program in ("codex", "claude"):
        (heeler.folder / "programs" / program).symlink_to("/bin/sh")
    roles = {"a": {"lane": "codex"}, "b": {"lane": "claude-code"}, "c": {"lane": "codex"}}
    text = template(gate("ok"), *(stage(name, "ok", role=name) for name in roles), roles=roles)

    plan = starting(heeler, text, {"other": 1}, {"a": "worker", "b": "scout", "c": "script"})

    assert [step["agent"] for step in plan["steps"]] == [None, "codex", "claude", "shell"]
    assert plan["warnings"] == ["The template has no param `other`."]


def test_the_example_without_a_model_runs(heeler):
    heeler.configure('[profiles.script]\nagent = "shell"')
    starting(heeler, (EXAMPLES / "count-lines.workflow.yaml").read_text(), {}, {"script": "script"})
    steps = heeler.wait_plan("count-lines")
    assert [steps[f"count-{at}"]["handoff"]["summary"].strip() for at in (0, 1)] == ["1", "0"]
    assert "choose done, count done (2)" in heeler.cli("workflow", "status", "count-lines").stdout


def test_status_lists_a_review_and_abandon_keeps_its_worktree(heeler, puppets):
    start(heeler, template(stage("a", workspace=ISOLATED)), "--board", "night", profile="worker")
    worker = Puppet.of(heeler, "work/a")
    worker("step", "block", "--kind", "needs_input", "--note", "review-required: see the diff")

    status = heeler("workflow", "status", "work")
    assert (status["review_required"], status["blocked_stages"]) == (["work/a"], ["a"])
    assert (status["board"], status["root_id"]) == ("night", "work")
    assert "Branches: heeler/work/a" in heeler.cli("workflow", "abandon", "work").stdout
    assert Path(worker.run["worktree"]).is_dir()


def test_a_worker_cannot_start_approve_reconcile_or_abandon(heeler, puppets):
    start(heeler, template(stage("a"), gate("ok")), profile="worker")
    worker = Puppet.of(heeler, "work/a")
    worker("workflow", "start", "--template", heeler.folder / "work.workflow.yaml", code=3)
    for command in (("approve", "work/ok"), ("reconcile", "work"), ("abandon", "work")):
        worker("workflow", *command, code=3)
    with Tools(heeler, worker.run) as tools:
        assert not [name for name in tools.offered() if name.startswith("workflow")]
    assert worker("workflow", "status", "work")["awaiting_approval"] == ["work/ok"]


def test_a_parent_runs_its_own_workflow_with_tools_but_cannot_approve(heeler, lead, tools):
    text = template(source(), fan_out("ok", gate="human"))
    (heeler.repo / "own.yaml").write_text(text)
    assert tools("workflow_validate", template="own.yaml")["valid"]
    assert tools.error("workflow_validate", template="gone.yaml")["code"] == "unreadable_file"

    tools("workflow_start", template_text=text, bindings={"doer": "worker"})
    Puppet.of(heeler, "work/scan")("step", "done", "--metadata", listing("a"))

    assert tools("workflow_status", root_id="work")["awaiting_approval"] == ["work/ok-0"]
    assert "workflow_approve" not in tools.offered()
    lead("workflow", "approve", "work/ok-0", code=3)
    assert tools.error("step_cancel", step="work/ok-0")["code"] == "gate"
    assert tools("workflow_reconcile", plan="work")["relinked"] == []
    assert by_name(tools("workflow_abandon", plan="work"))["ok-0"]["status"] == "dropped"
    other = start(heeler, template(gate("ok")))["name"]
    assert tools.error("workflow_abandon", plan=other)["code"] == "not_yours"


def test_a_plain_plan_is_no_workflow(heeler):
    heeler("plan", "new", "plain")
    assert heeler.error("workflow", "abandon", "plain", code=3)["code"] == "not_a_workflow"
