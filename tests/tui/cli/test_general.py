import json

from heeler.supervisor.version import VERSION
from support.heeler import alive
from support.waiting import until


def test_info_names_the_home_and_its_processes(heeler):
    info = until(lambda: (info := heeler("info"))["tmux_pid"] and info, "tmux to start")
    assert (info["version"], info["home"]) == (VERSION, heeler.environment["HEELER_HOME"])
    assert alive(info["supervisor_pid"])
    assert info["tmux_socket"] == str(heeler.home.tmux_socket)
    assert heeler.tmux("display", "-p", "#{pid}") == str(info["tmux_pid"])


def test_a_module_in_the_users_repository_shadows_none_of_heelers(heeler):
    script = "for name in json click heeler; do echo 'exit(9)' >$name.py; done; heeler --version"
    run = heeler.shell(script, "--profile", "scout", "--wait")
    assert run["result"] == f"heeler {VERSION}"
    heeler("shutdown")
    heeler.shell("true", "--profile", "scout", "--wait")


def test_doctor_finds_what_is_wrong_without_a_supervisor(heeler):
    def faults(code):
        checks = heeler("doctor", code=code)["checks"]
        return {check["name"]: check["detail"] for check in checks if not check["ok"]}

    assert faults(0) == {}
    heeler.configure('[agents.gone]\ncommand = ["no-such-program"]')
    old = heeler.folder / "programs/tmux"
    old.unlink()
    old.write_text(
        "#!/bin/sh\necho tmux 3.2a; [ $1 = -V ] || { echo no server running >&2; exit 1; }"
    )
    old.chmod(0o700)
    assert faults(1) == {
        "tmux": "3.2a is too old.",
        "gone": "Not installed: `no-such-program` is not on PATH.",
    }
    heeler.configure("comand = 1")
    assert "config.toml:3: Unknown key `comand`" in faults(1)["configuration"]
    assert not heeler.supervisor_listens()


def test_a_slip_in_the_configuration_refuses_new_work_and_stops_none(heeler):
    heeler.agent("mine", "heeler step done")
    heeler.start_plan(
        {"name": "ok", "gate": "human"},
        {"name": "a", "needs": "ok", "agent": "mine", "prompt": "Go"},
    )
    heeler.configure("[limits")
    assert heeler.error("start", "--agent", "shell", code=2)["code"] == "bad_config"
    heeler("approve", "work/ok")
    heeler.wait_plan()


def test_events_are_followed_without_gap_or_repeat_across_a_crash_until_shutdown(heeler):
    heeler("info")
    with heeler.spawn("events", "--follow") as follower:
        try:
            lines = [follower.stdout.readline()]
            first = heeler.shell("true", "--wait")
            heeler.kill_supervisor()
            second = heeler.shell("true", "--wait")
            while (last := json.loads(lines[-1]))["kind"] != "run.closed" or last["run"] == first[
                "id"
            ]:
                lines.append(follower.stdout.readline())
            assert heeler.cli("events").stdout == "".join(lines)
            own = heeler("events", "--run", second["id"])["events"]
            heeler("shutdown")
            assert follower.wait(40) == 0
        finally:
            follower.kill()
    assert not heeler.supervisor_listens()
    assert {event["run"] for event in own} == {second["id"]}
    kinds = [event["kind"] for event in own]
    assert kinds.index("run.starting") < kinds.index("turn.archived") < kinds.index("run.closed")
