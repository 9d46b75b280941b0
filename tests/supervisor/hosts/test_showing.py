"""What the operator is shown of hosts: in texts, in completion and in alerts."""

from support.hosts import Box
from support.receivers import Desktop


def test_a_silent_host_with_work_raises_one_alert_for_as_long_as_that_lasts(heeler):
    heeler.configure("[limits]\nsilent_host_seconds = 1")
    box, idle = Box(heeler, labels=["big"]), Box(heeler, "idle", installed=False)
    desktop, latch = Desktop(heeler), heeler.latch("step")
    heeler.start_plan({"name": "a", "run": latch.script}, host="big")
    latch.reached()
    run = heeler.until_step("work/a", phase="running")["run"]
    assert "shell on box" in heeler.cli("status").stdout
    for command in (("status", run), ("step", "show", "work/a"), ("plan", "status", "work")):
        assert " box" in heeler.cli(*command).stdout

    def completed(words):
        asking = {"COMP_WORDS": f"heeler {words}", "COMP_CWORD": str(len(words.split()))}
        lines = heeler.cli(env=asking | {"_HEELER_COMPLETE": "bash_complete"}).stdout.split()
        return [line.removeprefix("plain,") for line in lines]

    assert (completed("start --host b"), completed("hosts give-up b")) == (["box", "big"], ["box"])

    box.cut()
    idle.cut()
    heeler("hosts")
    desktop.hear("The host box")
    heeler.kill_supervisor()
    [alert] = heeler("alerts")["alerts"]
    assert (alert["kind"], alert["next"]) == ("failure", "heeler hosts give-up box")

    box.mend()
    heeler.until(lambda: heeler("hosts") and not heeler("alerts")["alerts"], "the alert's end")
    latch.open()
    heeler.wait_plan()
    desktop.hear("Done")
    assert "".join(desktop.lines).count("The host box") == 1
