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


def test_a_parent_that_was_shut_down_while_it_waited_comes_back_with_its_subagent(heeler):
    lead, unneeded = (Puppet.start(heeler, "--profile", "lead") for _ in range(2))
    child = Puppet(heeler, lead("start", "--profile", "scout", "Look."))
    lead.answer("I will wait for it.")
    unneeded.answer()
    heeler("shutdown")

    revived = heeler("revive", "--all")["runs"]

    assert [run["id"] for run in revived] == [each.status()["successor"] for each in (lead, child)]
    Puppet(heeler, revived[1], child.id).answer("Seen.")
    lead.hear("Seen.")


def test_a_conversation_that_was_cleaned_away_is_not_passed_off_as_revived(heeler):
    lead = Puppet.start(heeler, "--profile", "lead")
    child = Puppet(heeler, lead("start", "--profile", "scout", "Look."))
    child.answer()
    assert heeler("stop", child.id)["state"] == "closed"

    assert "cleaned away" in heeler.error("revive", child.id, code=3)["message"]


def test_a_refused_follow_up_suggests_reviving_only_where_that_continues_a_conversation(heeler):
    kept, discarded = Puppet.start(heeler), Puppet.start(heeler)
    heeler("stop", kept.id)
    heeler("stop", discarded.id, "--discard-incomplete")
    script = heeler.shell("true", "--wait")["id"]

    def advice(run):
        return heeler.error("send", run, "More.", code=3)["next"]

    assert f"heeler revive {kept.id}" in advice(kept.id)
    assert advice(discarded.id) == advice(script) == "Start a new run."
    revived = heeler("revive", kept.id)["id"]
    assert advice(kept.id) == f"It goes on as {revived}."
