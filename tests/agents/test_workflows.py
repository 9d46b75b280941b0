"""Each real CLI takes a template with a fan-out to its end."""

import pytest

from support.heeler import by_name, statuses
from support.model import Call, Say, Shell
from support.real_agents import MODELS, until_tools_connect
from support.repos import commits, files_on
from support.terminal import Terminal
from support.workflows import HERE, ISOLATED, fan_out, gate, source, stage, start, template

pytestmark = pytest.mark.agents


def done(summary, **more):
    return Call("step_done", {"summary": summary, **more}, server="heeler")


@pytest.mark.long
@pytest.mark.thorough(but="codex")
def test_a_source_mends_its_list_and_the_join_gets_every_commit(cli, heeler, script, model):
    heeler.configure(f'[profiles.real]\nagent = "{cli}"')
    wrong, right = {"items": [{"nme": "a"}]}, {"items": [{"name": "a"}, {"name": "b"}]}
    script.on("SCAN", done("", metadata=wrong), done("Two.", metadata=right), Say("Finished."))
    for name in "ab":
        script.on(f"MEND-{name}", Shell(commits(name)), done(f"Mended {name}."), Say("Finished."))
    script.on("REPORT", done("Reported."), Say("Finished."))
    text = template(
        source(body="SCAN", workspace=HERE),
        fan_out(body="MEND-${it.name}", workspace=ISOLATED),
        gate("ok", "fix"),
        stage("report", "ok", body="REPORT", workspace=ISOLATED),
    )

    assert by_name(start(heeler, text, "--wait", profile="real", code=5))["ok"]["status"] == "ready"
    heeler("workflow", "approve", "work/ok")

    steps = heeler.wait_plan()
    assert statuses(steps) == dict.fromkeys(["scan", "fix-0", "fix-1", "ok", "report"], "done")
    assert {"a", "b"} <= files_on(heeler.repo, "heeler/work/report")
    assert model.wait_for(lambda request: request.count("`items[0]` lacks `name`."))
    last = model.wait_for(lambda request: "REPORT" in request.prompt)
    assert "Mended a." in last.prompt and "Mended b." in last.prompt


@pytest.mark.parametrize("cli", ["claude", "pi", "opencode"])
@pytest.mark.thorough(but="claude pi")
def test_the_slash_command_starts_a_workflow_once_integrated(cli, heeler, script):
    heeler("integrate", cli, "--yes")
    (heeler.repo / "own.yaml").write_text(template(gate("ok"), roles={}))
    starting = Call("workflow_start", {"template": "own.yaml"}, server="heeler")
    script.on("Heeler command: workflow start --template own.yaml", starting, Say("It has begun."))

    with Terminal([cli], cwd=heeler.repo, env=heeler.environment, size=(160, 40)) as terminal:
        terminal.see("❯" if cli == "claude" else MODELS[cli])
        until_tools_connect(heeler)
        terminal.type("/workflow start --template own.yaml")
        terminal.see("own.yaml")
        terminal.press("Enter")
        terminal.see("It has begun.")

    assert heeler("workflow", "status", "work")["awaiting_approval"] == ["work/ok"]
