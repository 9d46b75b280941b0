"""A remote step starts once and brings its commit home, wherever either supervisor is killed."""

from pathlib import Path

import pytest

from support.hosts import Box
from support.repos import git
from support.waiting import until


@pytest.mark.long
def test_a_crash_at_either_end_neither_starts_twice_nor_loses_a_commit(heeler):
    tripwire = str(Path(__file__).with_name("tripwire"))
    box = Box(heeler, variables={"PYTHONPATH": tripwire})
    at_home, there = heeler.folder / "boundaries", box.folder / "boundaries"
    at_home.touch()
    there.touch()
    at_home.with_suffix(".only").write_text(
        r"before run\.(sent|exited|collected)|git branch|after (step\.log|message\.sent)"
    )
    there.with_suffix(".only").write_text(r"^(before|after) run\.starting")
    heeler.environment["PYTHONPATH"] = tripwire
    began = heeler.folder / "began"
    script = f"echo >> {began}; touch a; git add a; git commit -qm a"
    script += "; heeler step log --note Once.; heeler message send Once."
    plan = heeler.plan_file({"name": "a", "run": script, "host": "box"})

    def insist(*command):
        return until(
            lambda: "error" not in (said := heeler(*command, code=None)) and said, timeout=300
        )

    insist("plan", "run", plan)
    [step] = insist("plan", "wait", "work")["steps"]

    assert (step["status"], began.read_text()) == ("done", "\n")
    assert git(heeler.repo, "log", "-1", "--format=%s", step["branch"]) == "a"
    assert [each["text"] for each in heeler("step", "show", "work/a")["log"]].count("Once.") == 1
    assert [each["body"] for each in heeler("message", "inbox")["messages"]] == ["Once."]
    assert all(each in at_home.read_text() for each in ("run.sent", "step.log", "message.sent"))
    assert len(there.read_text().splitlines()) == 2
