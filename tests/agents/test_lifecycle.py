"""Each real CLI takes a lifecycle through all its stages, by its tools alone."""

import pytest

from support.model import Call, Shell
from support.repos import git
from support.stages import decision

pytestmark = pytest.mark.agents


def tool(name, **arguments):
    return Call(name, arguments, server="heeler")


@pytest.mark.long
@pytest.mark.thorough(but="codex")
def test_a_whole_lifecycle(cli, heeler, script, model):
    heeler.configure(f'default_agent = "{cli}"')
    evidence = {
        "define": [tool("lifecycle_submit", content="What is wanted.")],
        "plan": [tool("lifecycle_submit", content="Add a note.", verify=["grep woof note"])],
        "implement": [Shell("echo woof > note"), tool("lifecycle_capture")],
        "verify": [tool("lifecycle_verify")],
        "review": [tool("lifecycle_submit", content="Good.", decision="accepted")],
        "deliver": [tool("lifecycle_deliver")],
    }
    for stage, calls in evidence.items():
        activate = tool("lifecycle_activate", decisions=[decision(f"heeler-{stage}", rank=1)])
        script.on(f"the stage `{stage}` of", tool("step_show"), activate, *calls, tool("step_done"))

    heeler(
        "lifecycle",
        "start",
        "--goal",
        "Bark.",
        "--id",
        "job",
        "--profile",
        "worker",
        "--profiles",
        '{"review": "scout"}',
    )
    heeler.wait_plan("job", code=5)
    heeler(
        "lifecycle",
        "approve",
        "job",
        "--digest",
        heeler("lifecycle", "status", "job")["plan_digest"],
    )
    heeler.wait_plan("job")

    assert heeler("lifecycle", "status", "job")["delivery"]["changed_paths"] == ["note"]
    assert git(heeler.repo, "status", "--porcelain") == ""
    implementing = model.wait_for(lambda request: "the stage `implement`" in request.prompt)
    assert "Add a note." in implementing.prompt and implementing.offered(
        "lifecycle_capture", "heeler"
    )
