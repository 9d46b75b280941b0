"""The supervisor is killed at every boundary between recording and doing. See `tripwire`."""

from pathlib import Path

import pytest

from support.workload import Workload

pytestmark = pytest.mark.long


@pytest.fixture
def work(heeler):
    heeler.environment["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))
    (heeler.folder / "boundaries").touch()
    work = Workload(heeler)
    yield work
    work.end_owners()


def finish(work, events, effects):
    work.finish(seconds=900)
    work.check_finally()
    boundaries = (work.heeler.folder / "boundaries").read_text().splitlines()
    wanted = [(when, f" {event}(") for event in events for when in ("before", "after")]
    for start, text in [*wanted, *(("", effect) for effect in effects)]:
        assert any(line.startswith(start) and text in line for line in boundaries), (start, text)


def test_a_plan_with_a_merge_and_a_gate(work):
    steps = {"a": ([], "verified"), "b": ([], "prompt"), "ok": (["b"], "gate")}
    work.add_plan("work", steps | {"join": (["a", "ok"], "run")})
    events = ["plan.created", "step.working", "step.started", "run.launched", "turn.closed"]
    events += ["turn.archived", "step.done", "step.verified", "run.ended", "run.closed"]
    finish(work, events, ["merging.merge_all", "trash.move", "worktrees.remove"])


def test_a_parent_with_a_subagent_and_an_orphan(work):
    work.add_lead("lead", children=1)
    work.add_owned_run("orphan")
    events = ["run.starting", "turn.closed", "turn.archived", "parent.gone", "run.stopping"]
    events += ["delivery.queued", "delivery.sent", "delivery.delivered", "run.closed"]
    finish(work, events, ["configured.send", "artifacts.write", "archive.drop_locator"])
