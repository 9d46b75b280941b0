"""What starts when, and who may open a gate."""

import pytest

from support.heeler import by_name, statuses


@pytest.mark.parametrize(
    ("top", "limits"), [({"parallel": 2}, ""), ({}, "live_runs = 2")], ids=["parallel", "live_runs"]
)
def test_steps_work_side_by_side_up_to_the_limit(heeler, top, limits):
    heeler.configure(f"[limits]\n{limits}")
    latches = {name: heeler.latch(name) for name in "abc"}
    steps = ({"name": name, "run": latch.script} for name, latch in latches.items())
    heeler.start_plan(*steps, **top)
    latches["a"].reached()
    latches["b"].reached()
    now = statuses(by_name(heeler("plan", "status", "work")))
    assert now == {"a": "working", "b": "working", "c": "ready"}

    latches["b"].open()
    latches["c"].reached()
    assert heeler("step", "show", "work/a")["status"] == "working"


def test_an_agent_cannot_approve_or_finish_what_is_not_its_own(heeler):
    attempts = [
        "heeler approve work/ok",
        "heeler reject work/ok",
        "heeler step done work/ok",
        "heeler step done work/later",
        "env -u HEELER_RUN heeler approve work/ok",
    ]
    script = "; ".join(f"{attempt} 2>/dev/null; echo $?" for attempt in attempts)
    steps = heeler.run_plan(
        {"name": "ok", "gate": "human"},
        {"name": "later", "needs": "ok", "run": "true"},
        {"name": "eager", "run": script, "verify": attempts[-1]},
        code=5,
    )
    assert steps["eager"]["handoff"]["summary"].split() == ["3"] * len(attempts)
    [proof] = steps["eager"]["evidence"]
    assert proof["exit_code"] == 3
    assert "Only the operator" in proof["output"]
    assert (steps["ok"]["status"], steps["later"]["status"]) == ("ready", "waiting")


def test_a_rejected_gate_holds_its_dependents_until_it_is_armed_again(heeler):
    heeler.run_plan(
        {"name": "first", "gate": "human"},
        {"name": "second", "needs": "first", "gate": "human"},
        code=5,
    )
    assert heeler.error("approve", "work/second", code=3)["code"] == "wrong_status"
    assert heeler("reject", "work/first", "--note", "Too big.")["reason"] == "Rejected: Too big."
    assert statuses(heeler.wait_plan(code=1)) == {"first": "failed", "second": "held"}
    refused = heeler.error("approve", "work/first", code=3)
    assert "heeler step retry work/first" in refused["next"]

    heeler("step", "retry", "work/first")
    heeler("approve", "work/first")
    heeler("approve", "work/second")
    assert heeler("plan", "wait", "work")["state"] == "done"
