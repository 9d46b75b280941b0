"""A request for permission is answered from outside the pane, through each CLI's own channel."""

import pytest

from support.model import Say, Shell, Write
from support.real_agents import needs_permission, yes
from support.receivers import Desktop
from support.terminal import open_heeler

pytestmark = pytest.mark.agents


def test_each_answer_is_for_its_own_request_and_the_dialog_still_works(cli, heeler, script, model):
    in_pane, denied, allowed = (heeler.folder / name for name in ("in-pane", "denied", "allowed"))
    script.on(
        "WORK",
        needs_permission(cli, in_pane),
        Shell(f"touch {denied}", escalate=True),
        # Gemini CLI refuses to edit outside its folder.
        Shell(f"echo x >{allowed}", escalate=True) if cli == "gemini" else Write(allowed, "x\n"),
        Say("Finished."),
    )
    desktop = Desktop(heeler)
    run = heeler("start", "--agent", cli, "WORK")

    def asking_about(file):
        def alert():
            alerts = heeler("alerts")["alerts"]
            return next((a for a in alerts if a["permission"] and str(file) in a["message"]), None)

        return heeler.until(alert, lambda: f"{file} in {heeler('alerts')}")["permission"]["id"]

    def answer(*words, **options):
        return heeler("answer", run["id"], *words, **options)

    first = asking_about(in_pane)
    heeler.until_screen(run := heeler("status", run["id"]), yes(cli))
    heeler.press_until(run, "Enter", in_pane.exists)
    asking_about(denied)
    assert answer("allow", "--request", first, code=3)["error"]["code"] == "request_changed"
    assert (
        answer("allow", env={"HEELER_RUN": run["id"]}, code=3)["error"]["code"] == "operator_only"
    )
    assert answer("deny", "--note", "Not that file.")["decision"] == "deny"

    third = asking_about(allowed)
    assert model.requests[-1].count("Not that file.") == 1
    desktop.hear(third)
    heeler.kill_supervisor()
    heeler.start_plan({"name": "ok", "gate": "human"})
    desktop.hear("work/ok")
    assert "".join(desktop.lines).count(third) == 1
    assert answer("allow", "--request", third)["decision"] == "allow"

    assert heeler("wait", run["id"])["result"] == "Finished."
    assert (denied.exists(), allowed.read_text()) == (False, "x\n")
    assert answer("allow", code=3)["error"]["code"] == "no_request"


def test_one_key_allows_what_a_phone_shows_whole_and_a_long_request_is_shown_first(heeler, script):
    short, long = heeler.folder / "short", heeler.folder / "long"
    script.on("WORK", Write(short, "x\n"), Write(long, "line\n" * 30 + "THE END"), Say("Finished."))
    run = heeler("start", "--agent", "claude", "WORK")
    heeler.until(lambda: heeler("status", run["id"])["permission"])

    with open_heeler(heeler, size=(40, 24), fork=True) as phone:
        phone.see("Allow Write?", "content: x", "a allow", "A deny")
        phone.press("a")
        phone.see("content: line")
        assert short.exists()
        phone.press("a")
        phone.see("enter allow", without=["THE END"])
        phone.until(lambda: phone.press("j") or "THE END" in phone.screen(), "its end")
        assert not long.exists()
        phone.press("Enter")
        assert heeler("wait", run["id"])["result"] == "Finished." and long.exists()
