"""`gc --older-than` removes what is over and has landed, and nothing else."""

import sqlite3
from contextlib import closing
from pathlib import Path

from support.puppets import Puppet
from support.repos import commit_step, commits, git


def stored(heeler):
    return sum(file.stat().st_size for file in heeler.home.state.glob("heeler.*"))


def test_it_asks_keeps_unlanded_work_and_gives_the_space_back(heeler):
    heeler.run_plan(commit_step("a"), {"name": "b", "needs": "a", "run": "true"}, name="landed")
    heeler("plan", "land", "landed", "--squash")
    heeler.run_plan(commit_step("c"), name="unlanded")
    heeler.run_plan({"name": "d", "text": "Some day."}, name="open", code=5)
    heeler.agent("large", "seq 400000 | heeler report --result-file -")
    large = heeler("start", "--agent", "large", "--profile", "scout", "--wait", "Count.")
    unlanded = heeler.shell(commits("mine"), "--wait")
    git(heeler.repo, "branch", "--delete", "--force", unlanded["branch"])
    added_to = heeler.shell("true", "--wait")
    git(heeler.repo, "branch", "--force", added_to["branch"], "heeler/unlanded/c")
    dirty = heeler.shell("echo x >unsaved", "--wait")
    heeler.until(lambda: [run["state"] for run in heeler("status")["runs"]] == ["retained"])
    last, size = heeler.events()[-1]["seq"], stored(heeler)

    assert "30d" in heeler.error("gc", "--older-than", "soon", code=2)["message"]
    assert "nothing of that age" in heeler.cli("gc", "--older-than", "999999999w").stdout
    asked = heeler.cli("gc", "--older-than", "0s", input="n\n", code=3).stderr
    assert "3 closed runs and 1 finished plan" in asked and Path(large["artifact"]).exists()
    pruned = heeler("gc", "--older-than", "0s", "--yes")

    assert (pruned["plans"], len(pruned["runs"])) == (["landed"], 3)
    assert pruned["kept"].keys() == {"unlanded", unlanded["id"], added_to["id"]}
    assert stored(heeler) < min(size, 2**20) and not Path(large["artifact"]).exists()
    assert not heeler.home.run_folder(large["id"]).exists()
    heeler.kill_supervisor()
    assert [plan["name"] for plan in heeler("plan", "list")["plans"]] == ["unlanded", "open"]
    assert len((status := heeler("status", "--all"))["runs"]) == 4 and not status["warnings"]
    assert heeler.residue() == {dirty["id"]: "retained"}
    events = heeler.events()
    assert {each["plan"] for each in events} == {None, "unlanded", "open"}
    assert not {each["run"] for each in events} & {*pruned["runs"]}
    assert heeler.events("history.pruned")[0]["seq"] > last


def test_a_parent_and_its_subagent_leave_no_record_behind(heeler, puppets):
    lead = Puppet.start(heeler, "--profile", "lead", "--name", "lead")
    child = Puppet(heeler, lead("start", "--profile", "scout", "--name", "scout", "Look."))
    child.answer("Found it.")
    child.until(delivery="delivered")
    assert lead("gc", "--older-than", "0s", "--yes", code=3)["error"]["code"] == "operator_only"
    for name in ("scout", "lead"):
        heeler("stop", name, "--discard-incomplete")
    assert len(heeler("gc", "--older-than", "0s", "--yes")["runs"]) == 2

    heeler.kill_supervisor()
    assert not heeler("status", "--all")["warnings"]
    assert heeler.residue() == {}
    with closing(sqlite3.connect(heeler.home.database)) as database:
        for table in ("runs", "turns", "results", "parents", "deliveries"):
            assert database.execute(f"SELECT * FROM {table}").fetchall() == []
