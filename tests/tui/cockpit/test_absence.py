"""Coming back to the cockpit, on a phone."""

import time

from support.heeler import alive
from support.puppets import Puppet
from support.scenes import PHONE


def test_it_says_what_happened_since_the_last_visit_and_a_gate_can_be_approved(
    heeler, cockpit, puppets
):
    heeler.start_plan(
        {"name": "db", "run": "true"},
        {"name": "web", "run": "exit 2"},
        {"name": "ok", "gate": "human", "needs": ["db"]},
        {"name": "api", "prompt": "Build it."},
    )
    (api := Puppet.of(heeler, "work/api")).signal("spent", usage={"input_tokens": 1200, "cost": 1})
    heeler.until(lambda: len(heeler("alerts")["alerts"]) == 2 and api.status()["usage"])
    terminal = cockpit(size=PHONE)
    terminal.see(
        *("While you were away", "Finished: work/db.", "Failed: work/web."),
        *("Waiting: work/ok.", "Cost: $1.00, 1.2k tokens."),
    )
    terminal.press("Tab")
    terminal.see("Waits for your approval.", "a approve", without=["away"])
    terminal.fill("a", "Approve work/ok?", "\r")
    heeler.until_step("work/ok", status="done")
    terminal.press("q")
    terminal.until(lambda: not alive(terminal.process.pid))

    api.signal("spent", usage={"input_tokens": 1500, "cost": 1.25})
    heeler.until(lambda: api.status()["usage"]["cost"] == 1.25)
    api("report", "--state", "limited", "--until", time.time() + 3600)
    api.until(waits_for_reset=True)
    heeler("alerts", "--clear")
    cockpit(size=PHONE).see(
        *("Waiting: work/web and work/api.", "Cost: $0.25, 300 tokens."),
        without=["Finished", "Failed: work"],
    )
