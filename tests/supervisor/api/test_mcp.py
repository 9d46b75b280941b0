"""The agent tools: who sees which, and what each accepts."""

import pytest

from support.puppets import Puppet
from support.tools import Tools

PARENT = {
    "subagent_start": {"profile", "task", "wait", "timeoutMs", "agent", "model"},
    "subagent_send": {"id", "message", "wait", "timeoutMs"},
    "subagent_status": {"id"},
    "subagent_stop": {"id", "discardIncompleteResult"},
    "subagent_recover": {"parentSessionId", "id", "discardIncompleteResult"},
}
SCOUT = {"profile": "scout", "task": "Look."}


def test_a_parent_is_offered_exactly_the_contracts_arguments(tools):
    schemas = {name: tool["inputSchema"] for name, tool in tools.offered().items()}
    arguments = {name: set(each["properties"]) for name, each in schemas.items()}
    assert {name: arguments[name] for name in arguments if "subagent" in name} == PARENT
    assert "step_done" not in schemas and "$ref" not in str(schemas)
    assert all(schema["additionalProperties"] is False for schema in schemas.values())


def test_arguments_outside_the_contract_are_refused_and_start_nothing(heeler, tools):
    for tool, arguments, cause in [
        ("subagent_start", {**SCOUT, "cwd": "/"}, "unknown field `cwd`"),
        ("subagent_start", {**SCOUT, "timeoutMs": 5}, "only with `wait: true`"),
        ("subagent_start", {**SCOUT, "wait": True, "timeoutMs": 300_001}, "<= 300000"),
        ("subagent_start", {**SCOUT, "wait": "true"}, "Expected `bool`"),
        ("subagent_start", {**SCOUT, "task": " "}, "needs a task"),
        ("subagent_start", {**SCOUT, "profile": "scuot"}, "Did you mean `scout`?"),
        ("subagent_start", {**SCOUT, "profile": "lead"}, "cannot delegate"),
        ("subagent_send", {"id": "r1", "message": "x", "timeoutMs": 5}, "only with `wait: true`"),
        (
            "subagent_stop",
            {"id": "r1", "discardIncompleteResult": False},
            "discardIncompleteResult",
        ),
        ("subagent_stop", {"id": "r1", "discardIncompleteResult": 1}, "discardIncompleteResult"),
        ("subagent_recover", {"id": "r1"}, "needs both"),
        ("subagent_recover", {"discardIncompleteResult": True}, "needs both"),
        ("subagent_wait", {}, "no tool"),
    ]:
        assert cause in tools.error(tool, **arguments)["message"], arguments
    assert len(heeler("status", "--all")["runs"]) == 1


def test_a_subagent_gets_no_tools_and_the_command_line_refuses_it_too(heeler, delegate):
    child = delegate()
    with Tools(heeler, child.run) as tools:
        assert tools.offered() == {}
        assert tools.error("subagent_start", **SCOUT)["code"] == "not_a_parent"
    for command in (["start", "More."], ["stop", child.id], ["send", child.id, "x"]):
        assert child(*command, code=3)["error"]["code"] == "not_a_parent"


def test_a_steps_agent_gets_the_tools_of_its_step(heeler, puppets):
    heeler.start_plan({"name": "a", "prompt": "Think."})
    run = heeler.until_run(heeler.until_step("work/a", phase="running")["run"], state="working")
    with Tools(heeler, run) as tools:
        verbs = ("show", "done", "fail", "block", "log", "heartbeat")
        own = {*(f"step_{verb}" for verb in verbs), "message_send", "message_inbox"}
        assert set(tools.offered()) == own
        assert tools("step_done", summary="Thought.")["handoff"]["summary"] == "Thought."


def test_readers_run_side_by_side_and_workers_one_at_a_time(tools):
    calls = [tools.begin("subagent_start", profile="worker", task="Build.") for _ in range(3)]
    assert sorted(tools.answer(call).get("isError", False) for call in calls) == [False, True, True]
    assert "workers_per_parent" in tools.error("subagent_start", profile="worker", task="x")["next"]
    for profile in ("scout", "scout", "researcher"):
        tools("subagent_start", profile=profile, task="Look.")

    [worker] = [run for run in tools("subagent_status")["runs"] if run["profile"] == "worker"]
    assert tools("subagent_stop", id=worker["id"])["state"] == "retained"
    assert tools("subagent_start", profile="worker", task="Build.")["branch"] != worker["branch"]


@pytest.mark.parametrize("owner", ["operator", "another parent"])
def test_a_parent_sees_only_its_own_runs(owner, heeler, tools, lead):
    starter = heeler if owner == "operator" else Puppet.start(heeler, "--profile", "lead")
    other = starter("start", "--profile", "scout", "Look.")
    assert tools("subagent_status")["runs"] == lead("status")["runs"] == []
    for tool in ("subagent_status", "subagent_stop"):
        assert tools.error(tool, id=other["id"])["code"] == "unknown_run"
    assert tools.error("subagent_recover", id=other["id"], parentSessionId=other["owner"])
    assert heeler("status", other["id"])["state"] == "working"


def test_a_client_that_takes_no_messages_collects_its_results_and_orphans_the_rest(heeler, puppets):
    with Tools(heeler) as tools:
        script = {"profile": "scout", "agent": "shell", "task": "echo found"}
        assert tools("subagent_start", **script, wait=True)["result"] == "found"
        started = tools("subagent_start", **SCOUT)
        assert "subagent_status" in started["next"]
        Puppet(heeler, started).answer("Seen.")
        assert tools("subagent_status", id=started["id"])["result"] == "Seen."
        left = tools("subagent_start", **SCOUT)
    heeler.until_run(left, orphaned=True, state="working")
    heeler.until_run(started, state="closed")
