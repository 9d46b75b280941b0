"""The cockpit shows the ledger's total, and raises the budget that has stopped a step."""

from support.puppets import Puppet
from support.scenes import PHONE


def test_the_total_outlasts_a_reconnect_and_a_key_raises_the_plans_budget(heeler, puppets, cockpit):
    heeler.shell("heeler report --tokens 500", "--wait")
    heeler.start_plan({"name": "a", "prompt": "Work."}, budget={"usd": 1})
    (first := Puppet.of(heeler, "work/a"))("report", "--tokens", 1000, "--usd", 1.25)
    first.until(state="retained")
    terminal = cockpit("ui", first.id, size=(160, 40))
    terminal.see("1.5k tokens  $1.25+ partial", "$ budget", "is spent: $1.25 of $1.00")

    terminal.press("$")
    terminal.see("Budget of work", "now 1")
    terminal.type("5")
    terminal.press("Enter")
    terminal.see("work: $1.25 of $5.00.")
    second = Puppet.of(heeler, "work/a", after=first)
    heeler.kill_supervisor()
    second("report", "--usd", 1)
    terminal.see("$2.25+")

    second("report", "--usd", 4)
    second.until(state="retained")
    cockpit("ui", second.id, size=PHONE).see("$ budget")
