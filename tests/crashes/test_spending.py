"""A budget counts, stops and continues once, wherever the supervisor is killed."""

from pathlib import Path

import pytest

from support.waiting import until


@pytest.mark.long
def test_a_crash_neither_counts_twice_nor_lets_a_run_past_its_budget(heeler):
    began = heeler.folder / "began"
    heeler.agent("dear", f"echo >> {began}; heeler report --tokens 9 --usd 1; sleep 999")
    (boundaries := heeler.folder / "boundaries").touch()
    boundaries.with_suffix(".only").write_text(r"budget|step\.blocked|signals\.apply")
    heeler.environment["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))
    plan = heeler.plan_file({"name": "a", "prompt": "Work.", "agent": "dear"}, budget={"usd": 1})

    def insist(*command):
        return until(
            lambda: "error" not in (said := heeler(*command, code=None)) and said, timeout=300
        )

    def stopped_after(runs):
        found = insist("status", "--all")["runs"]
        return [run["state"] for run in found] == [*["closed"] * (runs - 1), "retained"]

    insist("plan", "run", plan)
    until(lambda: stopped_after(1), "the first stop", timeout=300)
    insist("budget", "work", "--usd", 2)
    until(lambda: stopped_after(2), "the second stop", timeout=300)

    step = insist("step", "show", "work/a")
    assert (step["status"], step["block_kind"]) == ("blocked", "needs_input")
    total = {"tokens": 18, "usd": 2, "partial": False}
    assert step["usage"] == insist("usage", "--since", "1d")["total"] == total
    assert len(began.read_text()) == 2
    assert all(each in boundaries.read_text() for each in ("run.over_budget", "plan.budget"))
