"""A real CLI coordinates a plan with a sub-team, changes it, mends it and lands it."""

import pytest

from support.model import Call, Say, Shell
from support.repos import files_on, git

pytestmark = pytest.mark.agents


def tool(name, **arguments):
    return Call(name, arguments, server="heeler")


def work(name):
    commit = Shell(f"echo {name} > {name} && git add {name} && git commit -m {name}")
    return commit, tool("step_done", summary=f"Added {name}."), Say("Finished.")


@pytest.mark.long
@pytest.mark.thorough(but="claude")
def test_a_coordinator_takes_a_plan_from_authoring_to_landing(cli, heeler, script, model):
    nodes = [
        {"name": "1a-seed", "prompt": "DO-SEED", "checkin": True},
        {"name": "2a-alpha", "prompt": "DO-ALPHA"},
        {"name": "2b-beta", "kind": "subcoord", "goal": "LEAD-BETA"},
        {"name": "2c-spare", "prompt": "DO-SPARE"},
        {"name": "3a-final", "prompt": "DO-THE-WRONG-THING"},
    ]
    middle = [node["name"] for node in nodes[1:4]]
    edges = [{"blocked": name, "blocker": "1a-seed"} for name in middle]
    edges += [{"blocked": "3a-final", "blocker": name} for name in middle]
    script.on(
        "COORDINATE", tool("plan_create", orchestrator="shop", agent=cli, nodes=nodes, edges=edges)
    )

    script.on("DO-SEED", tool("message_send", text="MAY-I begin?"))
    script.on(
        "MAY-I",
        tool("step_update", step="3a-final", prompt="DO-FINAL"),
        tool("step_cancel", step="2c-spare"),
        tool("message_send", step="1a-seed", text="GO-AHEAD"),
    )
    script.on("GO-AHEAD", *work("seed"))

    script.on("DO-ALPHA", tool("step_fail", note="No such table."))
    script.on(
        "2a-alpha is failed",
        tool("step_update", step="2a-alpha", prompt="REDO-IT"),
        tool("step_retry", step="2a-alpha"),
    )
    script.on("REDO-IT", *work("alpha"))

    script.on("LEAD-BETA", tool("plan_create", nodes=[{"name": "1a", "prompt": "DO-PART"}]))
    script.on("DO-PART", *work("part"))
    script.on("The plan 2b-beta is done", tool("step_done", summary="My team has finished."))
    script.on("DO-FINAL", Shell("ls"), *work("final"))
    script.on("The plan shop is done", tool("plan_land"), Say("It has landed."))

    lead = heeler("start", "--agent", cli, "--profile", "lead", "COORDINATE")
    last = model.wait_for(lambda r: r.count("The plan shop is done") and r.tool_result, timeout=240)

    heeler.until_run(lead, result="It has landed.")
    assert files_on(heeler.repo, "main") >= {"seed", "alpha", "part", "final"}
    assert git(heeler.repo, "status", "--porcelain") == ""
    assert last.count("<plan_message receipt=") == 3
    final = model.wait_for(lambda request: "DO-FINAL" in request.prompt and request.tool_result)
    assert {"seed", "alpha", "part"} <= set(final.tool_result.split())
    assert not [r for r in model.requests if "DO-SPARE" in r.prompt or "WRONG" in r.prompt]
