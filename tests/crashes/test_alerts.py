"""No alert is sent twice, wherever the supervisor is killed."""

from pathlib import Path

from support.receivers import Desktop
from support.waiting import until


def test_an_alert_is_marked_before_it_is_sent(heeler):
    desktop = Desktop(heeler)
    (boundaries := heeler.folder / "boundaries").touch()
    boundaries.with_suffix(".only").write_text(r"alerts\._tell")
    heeler.environment["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))
    heeler.start_plan({"name": "ok", "gate": "human"}, name="first")

    def killed_on_both_sides_of_the_mark():
        heeler("status", code=None)
        return len(boundaries.read_text().splitlines()) >= 2

    until(killed_on_both_sides_of_the_mark)
    del heeler.environment["PYTHONPATH"]
    for name in ("second", "third"):
        heeler.kill_supervisor()
        heeler.start_plan({"name": "ok", "gate": "human"}, name=name)
        desktop.hear(f"{name}/ok")

    # The first was marked, and the crash came before it was sent. It is listed all the same.
    assert [line.split("|")[2] for line in desktop.lines] == [
        "Heeler: second/ok",
        "Heeler: third/ok",
    ]
    assert len(heeler("alerts")["alerts"]) == 3
