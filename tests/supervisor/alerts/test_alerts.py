"""Alerts are listed, counted and sent with no cockpit open."""

import json

from support.puppets import Puppet
from support.receivers import Desktop, Phone
from support.waiting import until


def alerts(heeler, *flags):
    return [(each["kind"], each["title"]) for each in heeler("alerts", *flags)["alerts"]]


def count(heeler):
    return heeler.cli("alerts", "--count", cwd="/").stdout


def test_they_follow_their_causes_and_are_counted_without_a_supervisor(heeler, puppets):
    assert count(heeler) == "0\n" and not heeler.supervisor_listens()
    heeler.run_plan({"name": "ok", "gate": "human"}, {"name": "bad", "run": "exit 3"}, code=5)
    heeler.until_run(heeler.shell("echo hello", "--name", "lone"), state="closed")
    (asker := Puppet.start(heeler, "--name", "asker"))("report", "--state", "blocked")
    asker.until(state="blocked")
    lasting = [("question", "asker"), ("approval", "work/ok"), ("failure", "work/bad")]
    assert alerts(heeler) == [*lasting, ("unread", "lone")]
    assert heeler("alerts")["alerts"][2]["next"] == "heeler step retry work/bad"
    assert asker("alerts", "--clear", code=3)["error"]["code"] == "operator_only"
    with heeler.supervisor_frozen():
        assert heeler("alerts", "--count") == {"count": 4}
    heeler.kill_supervisor()
    assert count(heeler) == "4\n" and not heeler.supervisor_listens()

    assert alerts(heeler, "--clear") == lasting
    heeler("stop", asker.id, "--discard-incomplete")
    heeler("approve", "work/ok")
    heeler("step", "cancel", "work/bad")
    assert alerts(heeler) == [("unread", "work")]
    heeler("alerts", "--clear")
    heeler.kill_supervisor()
    assert heeler("alerts") == {"alerts": []}


def test_each_is_sent_once_with_the_newest_environment_though_the_receiver_hangs(heeler, puppets):
    desktop = Desktop(heeler, then="sleep 999", more='quiet = ["unread"]')
    heeler.environment["DESK"] = "old"
    asker = Puppet.start(heeler, "--name", "asker")
    heeler.start_plan({"name": "ok", "gate": "human"})
    desktop.hear("old|approval|Heeler: work/ok|Waits for your approval.|heeler approve work/ok")

    heeler.environment["DESK"] = "new"
    heeler("approve", "work/ok")
    heeler.kill_supervisor()
    heeler.environment["DESK"] = "an agent's, or a status line's"
    asker("status")
    question = "new|question|Heeler: asker|Needs you: $(touch x) {kind}|heeler attach"
    for asked in (1, 2):
        asker("report", "--state", "working")
        asker("report", "--state", "blocked", "--note", "$(touch x) {kind}")
        count(heeler)
        until(lambda asked=asked: "".join(desktop.lines).count(question) == asked, "the question")
    heeler("shutdown")
    assert len(desktop.lines) == 3 and not [*heeler.home.environments.glob("operator")]


def test_apprise_reaches_each_url_and_its_secret_stays_in_the_configuration(heeler):
    assert "no receiver" in heeler.cli("doctor", "--notify", code=1).stdout
    with Phone() as phone:
        urls = [f"{phone.url}/broken-s3cret", "nonsense://s3cret", f"{phone.url}/s3cret"]
        heeler.configure(f'[notify]\ncommand = ["false"]\nurls = {json.dumps(urls)}')
        heeler.start_plan({"name": "ok", "gate": "human"})
        heeler.until_event("alert.unsent")
        until(lambda: len(heeler.events("alert.unsent")) == 2, "both failures")
        said = heeler.cli("doctor", "--notify", code=1).stdout
    gate, test = phone.taken
    assert gate[0] == "Heeler: work/ok" and gate[1].endswith("heeler approve work/ok")
    assert test[0] == "Heeler: test" and "exited with 1" in said
    assert "Entry 1 of" in said and "Entry 2 of" in said and "Entry 3" not in said
    files = (each for each in heeler.home.state.rglob("*") if each.is_file())
    assert [each.name for each in files if b"s3cret" in each.read_bytes()] == ["config.toml"]
    assert "s3cret" not in said


def test_an_answer_is_refused_for_a_request_that_the_operator_cannot_have_seen(heeler, puppets):
    asker = Puppet.start(heeler)

    def ask(name, command):
        arguments = {"command": command, "timeout": 5}
        asker.signal("blocked", permission={"id": name, "tool": "Bash", "arguments": arguments})

    def refusal():
        return heeler.error("answer", asker.id, "allow", code=3)

    ask("a", "ls")
    heeler.until(lambda: asker.status()["permission"])
    ask("b", 'echo "hi"\nrm x\x1b[8m')
    exactly = 'Allow Bash? command: echo "hi"↵rm x␛[8m · timeout: 5'
    asker("status", asker.id)
    assert (changed := refusal())["code"] == "request_changed" and exactly in changed["message"]
    assert changed["next"].endswith("allow --request b")
    assert [each["message"] for each in heeler("alerts")["alerts"]] == [exactly]
    heeler.kill_supervisor()
    # Now it has been shown, and only this agent's lack of a channel stands in the way.
    assert refusal()["code"] == "no_request"
    ask("c", "pwd")
    assert refusal()["code"] == "request_changed"
    assert "pwd" in heeler.cli("status", asker.id, real=True).stdout
    heeler.kill_supervisor()
    assert refusal()["code"] == "no_request"
