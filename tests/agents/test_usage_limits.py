"""Each real CLI tells a used-up allowance from a passing 429, and its step goes on."""

import time
from datetime import datetime

import pytest

from heeler.supervisor.plans.usage_limits import GO_ON
from support.heeler import statuses
from support.model import Call, Hold, Limited, Say, Throttled

pytestmark = pytest.mark.agents

DONE = Call("step_done", {"summary": "Done."}, server="heeler")


@pytest.fixture(autouse=True)
def _subscribed(user, heeler):
    user.subscribe_to_claude()
    heeler.environment |= user.env


def test_a_step_is_waited_for_at_a_limit_and_reminded_after_a_passing_429(
    cli, heeler, script, model
):
    resets = []

    def limited(_request):
        resets.append(resets[0] if resets else int(time.time()) + 2)
        return Limited(resets[0])

    script.on("TASK", Throttled())
    script.on("is still open", limited)
    script.on("limit has reset", DONE, last := Hold(Say("Finished.")))
    model.allowance = (42, int(time.time()) + 9000)

    heeler.start_plan({"name": "a", "prompt": "TASK"}, agent=cli)
    heeler.until_step("work/a", status="done")

    def shown():
        told = heeler("status")["allowances"]
        return [(each["agent"], each["window"], round(each["used_percent"])) for each in told]

    if cli != "opencode":  # It tells only of one that is used up.
        heeler.until(lambda: shown() == [(cli, "5h", 42)] * (cli != "gemini"), shown)
    last.release()
    steps = heeler.wait_plan()
    assert statuses(steps) == {"a": "done"}
    (met,) = heeler.events("run.limited")
    # On a slow machine the reset may have passed by the time that the turn has ended.
    assert 0 <= datetime.fromisoformat(met["detail"]["until"]).timestamp() - resets[0] < 10
    assert not met["detail"]["guessed"]
    heeler.until_run(steps["a"]["run"], state="closed", result="Finished.", limited_until=None)
    assert [model.requests[-1].count(each) for each in (GO_ON, "How this step ends")] == [1, 1]
    # Or Claude Code would go on a second time, a minute later.
    assert "Continuing" not in heeler("peek", steps["a"]["run"])["screen"]


def test_claudes_menu_at_a_distant_reset_is_closed_when_the_step_goes_on(heeler, script):
    script.on("TASK", Limited(int(time.time()) + 200_000))
    script.on("limit has reset", DONE, Say("Finished."))
    heeler.start_plan({"name": "a", "prompt": "TASK"}, agent="claude")
    heeler.until_event("run.limited")
    heeler.until_screen("work/a", "What do you want to do?")
    run = heeler.until_run("work/a", state="idle", waits_for_reset=True)

    # Two days later.
    heeler("report", "--state", "limited", "--until", 1, env={"HEELER_RUN": run["id"]})

    assert statuses(heeler.wait_plan()) == {"a": "done"}
