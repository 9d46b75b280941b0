"""Each real CLI carries out a plan's steps."""

from pathlib import Path

import pytest

from support.heeler import statuses
from support.model import Call, Hold, Say, Shell
from support.real_agents import escape, submit
from support.repos import git
from support.terminal import open_heeler

pytestmark = pytest.mark.agents


def done(summary):
    return Call("step_done", {"summary": summary}, server="heeler")


@pytest.mark.long
@pytest.mark.thorough(but="claude")
def test_a_diamond_ends_with_every_steps_commit(cli, heeler, script, model):
    needs = {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"]}
    for name in needs:
        commit = Shell(f"echo {name} > {name} && git add {name} && git commit -m {name}")
        script.on(f"TASK-{name}", commit, done(f"Handoff of {name}."), Say("Finished."))

    steps = heeler.run_plan(
        *({"name": name, "needs": needs[name], "prompt": f"TASK-{name}"} for name in needs),
        agent=cli,
    )

    assert statuses(steps) == dict.fromkeys(needs, "done")
    history = git(heeler.repo, "rev-list", "heeler/work/d").split()
    assert all(step["commit"] in history and step["commits"] for step in steps.values())
    last = model.wait_for(lambda request: "TASK-d" in request.prompt)
    assert "Handoff of b." in last.prompt and "Handoff of c." in last.prompt
    assert not last.offered("subagent_start", "heeler")
    for step in steps.values():
        heeler.until_run(step["run"], state="closed", result="Finished.")


@pytest.mark.thorough(but="claude")
def test_a_scratch_step_raises_no_dialog_and_an_idle_agent_finishes_nothing(cli, heeler, script):
    script.on("THINK", Say("I believe that I am done."))
    heeler.start_plan({"name": "a", "prompt": "THINK", "workspace": "scratch"}, agent=cli)

    run = heeler.until_step("work/a", phase="running")["run"]
    heeler.until_run(run, state="idle", outcome="ok")

    assert heeler("step", "show", "work/a")["status"] == "working"


@pytest.mark.thorough(but="codex")
def test_without_a_task_waits_for_typing_and_is_usable_in_a_tile(cli, heeler, script, model):
    script.on("HELLO", Say("Good morning from the mock."))
    script.on("SLOW", Hold(Say("Too late.")))
    run = heeler.until_run(heeler("start", "--agent", cli), state="idle")

    with open_heeler(heeler, "ui", run["id"], size=(160, 45)) as terminal:
        terminal.see(f"{cli} ·")
        terminal.press("Enter")
        terminal.see("ctrl+]")
        terminal.type("HELLO 犬")
        submit(cli, terminal, model, "HELLO 犬")
        terminal.see("Good morning from the mock.")
        heeler.until_run(run, state="idle", turn=1)
        assert heeler("wait", run["id"])["result"] == "Good morning from the mock."
        assert "HELLO 犬" in Path(run["artifact"]).read_text()
        terminal.type("SLOW")
        submit(cli, terminal, model, "SLOW")
        heeler.until_run(run, state="working", turn=2)
        escape(cli, terminal.press, terminal.see)
        heeler.until_run(run, outcome="aborted")
