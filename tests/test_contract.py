"""The names that scripts and agents depend on. More may be added, and none may go."""

import pytest

from heeler.supervisor.api.declaration import OPERATIONS
from heeler.tui.cli.commands import heeler as program
from support import workflows
from support.puppets import Puppet
from support.stages import Job
from support.tools import Tools

COMMANDS = {
    "ui": "",
    "demo": "--headless",
    "info": "",
    "doctor": "",
    "events": "--follow",
    "shutdown": "",
    "start": "--task-file --profile --agent --model --name --base --owner-pid --wait --timeout",
    "status": "--all",
    "send": "--wait --timeout",
    "wait": "--timeout",
    **dict.fromkeys(("result", "peek", "diff", "attach", "trash", "trash restore"), ""),
    **dict.fromkeys(("stop", "recover"), "--discard-incomplete"),
    "revive": "--all",
    **dict.fromkeys(("land", "plan land"), "--squash --into --pr"),
    "gc": "--branches",
    "report": "--state --result --result-file",
    "mcp": "",
    "integrate": "--remove",
    "init": "--yes",
    "trust": "",
    "plan run": "--wait --timeout",
    "plan wait": "--timeout",
    "plan export": "--mermaid",
    "plan remove": "--yes",
    **{f"plan {verb}": "" for verb in ("validate", "list", "status", "new", "add", "ready")},
    **{f"plan {verb}": "" for verb in ("check", "pause", "resume", "abandon")},
    **{f"step {verb}": "" for verb in ("show", "update", "cancel", "retry", "release")},
    **{f"step {verb}": "" for verb in ("link", "unlink")},
    **{f"step {verb}": "--note" for verb in ("fail", "unblock", "log")},
    "step claim": "--as --worktree --owner-pid",
    "step done": "--summary --metadata",
    "step block": "--note --kind",
    "step set": "--yes",
    "message send": "--summary",
    "message inbox": "",
    "approve": "",
    "reject": "--note",
    "workflow validate": "--template",
    "workflow start": "--template --params --bindings",
    **{f"workflow {verb}": "" for verb in ("status", "approve", "reconcile", "abandon")},
    "lifecycle start": "--goal --id --pack --profile --profiles --constraints "
    "--constraints-skill --constraints-skill-digest",
    "lifecycle approve": "--digest",
    "lifecycle activate": "--file",
    "lifecycle submit": "--file --verify --decision",
    **{f"lifecycle {verb}": "" for verb in ("status", "packs", "capture", "verify", "deliver")},
    **{f"lifecycle replace-{what}": "" for what in ("plan", "constraints")},
}
RUN = """id name state profile agent owner plan step pid worktree branch artifact locator turn
    result outcome delivery retained next usage"""
PLAN = "id name repo state steps"
STEP = """name stage kind status needs touches holder run branch commit commits opened closed
    reason handoff evidence"""
PARENTS_TOOLS = """subagent_start subagent_status subagent_send subagent_stop subagent_recover
    plan_create plan_status plan_check plan_land step_show step_update step_link step_unlink
    step_cancel step_retry workflow_validate workflow_start workflow_status workflow_reconcile
    workflow_abandon lifecycle_start lifecycle_status message_send message_inbox plan_ready
    plan_claim step_log plan_close step_block step_release"""


def missing(names, found):
    return [name for name in names.split() if name not in found]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_keeps_its_options(name):
    assert not OPERATIONS[name].internal
    command, context, words = program, program.make_context("heeler", []), name.split()
    while words:
        _, command, words = command.resolve_command(context, words)
    options = [option for each in command.params for option in each.opts]
    assert missing(f"{COMMANDS[name]} --json", options) == []


def test_each_answer_keeps_its_fields_even_while_they_are_empty(heeler, puppets):
    run = heeler.shell("touch draft", "--wait")
    plan = heeler.start_plan({"name": "a", "text": "Do it."})
    flow = workflows.start(heeler, workflows.template(workflows.stage("a")), profile="worker")
    for names, answer in [
        ("version home supervisor_pid tmux_socket tmux_pid", heeler("info")),
        (RUN, run),
        (RUN, heeler("status")["runs"][0]),
        (RUN, heeler("stop", run["id"])),
        ("run class reason next", heeler("recover")["residue"][0]),
        (PLAN, plan),
        (PLAN, heeler("plan", "wait", "work", code=5)),
        (STEP, plan["steps"][0]),
        (STEP, heeler("plan", "ready", "work")["steps"][0]),
        (STEP, heeler("step", "show", "work/a")),
        ("checkable closed_without_commits uncounted", heeler("plan", "check", "work")),
        (
            f"{PLAN} stages blocked_stages awaiting_approval review_required",
            heeler("workflow", "status", flow["name"]),
        ),
        (
            f"{PLAN} plan_revision plan_digest policy_revision constraints_digest worktree "
            "delivery",
            Job(heeler).start(),
        ),
        ("code message next", heeler.error("revive", code=2)),
    ]:
        assert missing(names, answer) == []


def test_a_parent_keeps_its_tools(heeler, puppets):
    with Tools(heeler, Puppet.start(heeler, "--profile", "lead").run) as tools:
        assert missing(PARENTS_TOOLS, tools.offered()) == []
