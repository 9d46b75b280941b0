"""A fan-out is whole or absent, at whichever boundary the supervisor is killed. See `tripwire`."""

from collections import Counter
from pathlib import Path

import pytest

from support.heeler import by_name, statuses
from support.waiting import until
from support.workflows import fan_out, gate, needs, source, start, template


@pytest.mark.long
def test_a_crash_leaves_no_missing_or_double_step(heeler):
    # From the start, since the first step's launcher may be what brings a supervisor back.
    (boundaries := heeler.folder / "boundaries").touch()
    (none_yet := heeler.folder / "boundaries.only").write_text("^$")
    heeler.environment["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))
    latch, scan = heeler.latch("scan"), source("scan", "a", "b", "c")
    scan["body"] = f"{scan['body']}; {latch.script}"
    start(heeler, template(scan, fan_out(body="echo ${it.name} >> log"), gate("ok", "fix")))
    latch.reached()
    none_yet.unlink()
    heeler.kill_supervisor()
    until(lambda: "error" not in heeler("info", code=None), "a supervisor", timeout=300)
    latch.open()

    def at_the_gate():
        if "steps" not in (plan := heeler("workflow", "status", "work", code=None)):
            return False
        steps = by_name(plan)
        fanned = ["fix-0", "fix-1", "fix-2"] if steps["scan"]["status"] == "done" else []
        assert list(steps) == ["scan", *fanned, "ok"]
        assert steps["ok"]["needs"] == (fanned or ["scan"])
        assert "failed" not in statuses(steps).values()
        return plan["awaiting_approval"]

    heeler.until(at_the_gate, "the gate", timeout=600)
    del heeler.environment["PYTHONPATH"]
    heeler.kill_everything()

    kills = [line for line in boundaries.read_text().splitlines() if "plan.fanned" in line]
    assert [line.split()[0] for line in kills] == ["before", "after"]
    assert all("(fix-2)" in line and "step.linked(ok)" in line for line in kills)
    assert sorted((heeler.repo / "log").read_text().split()) == ["a", "b", "c"]
    assert needs(heeler)["ok"] == "fix-0 fix-1 fix-2"
    events = Counter(event["kind"] for event in heeler.events())
    assert (events["plan.fanned"], events["step.started"]) == (1, 4)
