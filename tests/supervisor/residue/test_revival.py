"""Lost runs come back in their worktrees, and nothing is rerun unasked."""

from pathlib import Path

import pytest

from support.heeler import statuses
from support.puppets import Puppet
from support.repos import commit, commits, files_on

pytestmark = pytest.mark.usefixtures("puppets")


@pytest.mark.parametrize("end", ["reboot", "shutdown"])
def test_revive_all_brings_agents_back_and_leaves_scripts(end, heeler):
    latch = heeler.latch("script")
    heeler.start_plan(
        {"name": "agent", "prompt": "Build."},
        {"name": "script", "run": f"echo >>{heeler.folder}/ran; {latch.script}"},
        {"name": "join", "needs": ["agent", "script"], "run": commits("joined")},
    )
    latch.reached()
    first = heeler.until_run(heeler.until_step("work/agent", phase="running")["run"], turn=1)
    Puppet(heeler, first)
    Path(first["worktree"], "half").write_text("x")

    heeler.kill_everything() if end == "reboot" else heeler("shutdown")
    [revived] = heeler("revive", "--all")["runs"]

    agent = Puppet(heeler, revived, first["id"])
    agent.hear("Your terminal was closed")
    assert (revived["step"], revived["conversation"]) == ("agent", first["conversation"])
    assert heeler("revive", "--all")["runs"] == []
    assert heeler.error("revive", first["id"], code=3)["code"] == "cannot_revive"
    commit(revived["worktree"], {})
    agent("step", "done", "work/agent")
    waiting = {"agent": "done", "script": "blocked", "join": "waiting"}
    assert statuses(heeler.wait_plan(code=5)) == waiting
    assert (heeler.folder / "ran").read_text() == "\n"

    latch.open()
    heeler("step", "retry", "work/script")
    heeler.wait_plan()
    assert {"half", "joined"} <= files_on(heeler.repo, "heeler/work/join")


def test_a_family_is_revived_parent_first_and_a_missed_result_arrives(heeler):
    lead = Puppet.start(heeler, "--profile", "lead")
    quick, slow = (Puppet(heeler, lead("start", "--profile", "scout", "Look.")) for _ in range(2))
    heeler.kill_supervisor()
    quick.signal("result", text="While nobody listened.")
    heeler.kill_everything()

    revived = heeler("revive", "--all")["runs"]

    assert revived[0]["profile"] == "lead" and not any(run["orphaned"] for run in revived)
    Puppet(heeler, heeler("status", slow.status()["successor"]), slow.id).answer(
        "After the reboot."
    )
    lead.hear("After the reboot.")
    assert lead.results() == ["While nobody listened.", "After the reboot."]


def test_a_revived_run_gets_its_revivers_environment_and_its_worktree_again(heeler):
    heeler.agent("teller", 'echo "colour $COLOUR $(ls)"; sleep 999')
    run = heeler("start", "--agent", "teller", "Tell.", env={"COLOUR": "red"})
    heeler.until_screen(run, "colour red")
    commit(run["worktree"], {"Work": "x"})
    heeler("stop", run["id"])
    assert not Path(run["worktree"]).exists()

    revived = heeler("revive", run["id"], env={"COLOUR": "blue"})

    assert "Work" in heeler.until_screen(revived, "colour blue")
    assert heeler.error("revive", revived["id"], code=3)["code"] == "cannot_revive"
