"""Claude Code, Codex and Pi carry out one plan, through limits and a budget, with no cockpit."""

import time
from collections import Counter

import pytest

from heeler.supervisor.plans.usage_limits import GO_ON
from support.heeler import statuses
from support.model import INPUT_TOKENS, OUTPUT_TOKENS, Call, Hold, Limited, Say, Shell
from support.receivers import Desktop
from support.repos import files_on

pytestmark = pytest.mark.agents

EACH = INPUT_TOKENS + OUTPUT_TOKENS
FINISH = (
    Shell("git add . && git commit -m Work"),
    Call("step_done", {"summary": "Done."}, server="heeler"),
)


def test_one_is_waited_for_one_hands_over_one_meets_its_budget_and_each_alert_comes_once(
    heeler, user, script, model
):
    user.subscribe_to_claude()
    heeler.environment |= user.env
    desktop = Desktop(heeler)
    heeler.configure('[profiles.first]\nagent = "codex"\nfallback = ["spare"]')
    heeler.configure('[profiles.spare]\nagent = "pi"')

    def soon(_request):
        return Limited(int(time.time()) + 4)

    def after_the_reset(request):
        """On a slow machine a limit may be over before it is announced. Then there is another."""
        return FINISH[0] if "`claude` is at" in "".join(desktop.lines) else soon(request)

    script.on("CUE-WAIT", Shell("echo > waited"), soon)
    script.on("limit has reset", after_the_reset, FINISH[1])
    script.on("CUE-RELAY", Shell("echo > relayed"), Limited(int(time.time()) + 3600))
    script.on("takes the step over", *FINISH)
    nearly = Hold(Shell("true"))
    script.on("CUE-DEAR", Shell("echo > paid"), *[Shell("true")] * 3, nearly, Hold(Say("No.")))
    script.on("is open again", *FINISH)

    heeler.start_plan(
        {"name": "wait", "prompt": "CUE-WAIT", "agent": "claude"},
        {"name": "relay", "prompt": "CUE-RELAY", "profile": "first"},
        {"name": "dear", "prompt": "CUE-DEAR", "agent": "pi", "budget": {"tokens": 5 * EACH}},
        {"name": "all", "run": "cat waited relayed paid", "needs": ["wait", "relay", "dear"]},
    )
    desktop.hear("80% spent")
    nearly.release()
    steps = heeler.wait_plan(code=5)
    for alert in ("`claude` is at", "`codex` is at", "takes the step over", "Blocked"):
        desktop.hear(alert)

    assert [*statuses(steps).values()] == ["done", "done", "blocked", "waiting"]
    assert steps["dear"]["block_kind"] == "needs_input"
    assert heeler("status", steps["relay"]["run"])["agent"] == "pi"
    assert not steps["wait"]["attempts"]
    last = [request for request in model.requests if request.cli == "claude"][-1]
    limits = [each for each in heeler.events("run.limited") if each["run"] == steps["wait"]["run"]]
    # The answer to `step_done`, which may have been sent by now, has the cue with no line's end.
    assert (last.count("CUE-WAIT\n"), last.count(GO_ON)) == (1, len(limits))

    heeler.kill_supervisor()
    heeler("budget", "work/dear", "--tokens", 100 * EACH)
    heeler.wait_plan()
    desktop.hear("Done: 4 steps")

    assert {"waited", "relayed", "paid"} <= files_on(heeler.repo, "heeler/work/all")
    assert Counter(tuple(line.split("|")[1:3]) for line in desktop.lines) == {
        ("limit", "Heeler: work/wait"): 1,
        ("limit", "Heeler: work/relay"): 2,  # The agent's limit, and the step's hand-over.
        ("budget", "Heeler: work/dear"): 2,  # At 80%, and at the limit.
        ("unread", "Heeler: work"): 1,
    }, desktop.lines
    usage = heeler("usage", "--by", "agent")
    assert {row["name"]: row["partial"] for row in usage["rows"]} == {
        "claude": False,
        "codex": True,
        "pi": False,
    }
    assert usage["total"] == heeler("plan", "status", "work")["usage"]
