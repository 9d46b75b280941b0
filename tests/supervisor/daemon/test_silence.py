"""No command waits for ever on a frozen supervisor, and none gives up on a healthy one."""

import fcntl
import signal
import socket
import subprocess
import sys
import time

import msgspec
import psutil
import pytest

from heeler.recovery.home import Home
from heeler.supervisor import peers, startup
from heeler.supervisor.agents.hooks import report
from heeler.supervisor.api.wire import Reply, Request
from support.tools import Tools, is_tool_server
from support.waiting import until


def test_each_command_names_a_frozen_supervisor_and_none_is_done_later(heeler, monkeypatch):
    run = heeler.shell("exec cat")
    heeler.start_plan({"name": "a", "gate": "human"})
    pid = heeler("info")["supervisor_pid"]
    (task := heeler.folder / "task").write_text("# More than a socket holds.\n" * 30_000)

    with heeler.supervisor_frozen(), monkeypatch.context() as patch:
        for waiting in (("wait", run["id"]), ("plan", "wait", "work")):
            error = heeler.error(*waiting, "--timeout", "0", code=4)
            assert (error["code"], f"pid {pid}" in error["message"]) == ("timeout", True)

        patch.setattr(peers, "SILENT_SECONDS", 0.25)
        for command in (
            ("status",),
            ("wait", run["id"]),
            ("plan", "wait", "work"),
            ("events", "--follow"),
            ("start", "--agent", "shell", "true"),
            ("start", "--agent", "shell", "--task-file", task),
            ("shutdown",),
        ):
            assert f"kill -CONT {pid}" in heeler.cli(*command, code=1).stderr
        [fault] = (
            each for each in heeler("doctor", code=1)["checks"] if each["name"] == "supervisor"
        )
        assert not fault["ok"]
        assert fault["detail"] == f"The supervisor (pid {pid}) is suspended, and does not answer."

        heeler.home.socket.unlink()
        assert heeler.error("status", code=1)["code"] == "supervisor_silent"
        report(heeler.home, run["id"], {"signal": "blocked", "reason": "May I?"})

    heeler.until_run(run, state="blocked")
    assert [each["id"] for each in heeler("status", "--all")["runs"]] == [run["id"]]
    assert heeler("info")["supervisor_pid"] == pid


def test_a_long_wait_gets_signs_of_life_that_any_client_reads_past(heeler):
    run = heeler.shell("read -r line")
    arguments = msgspec.Raw(msgspec.json.encode({"run": run["id"]}))
    request = Request(command="wait", arguments=arguments, cwd="/", environment=b"")
    with startup.connect(heeler.home) as connection, connection.makefile("rb") as replies:
        connection.settimeout(40)
        connection.sendall(msgspec.json.encode(request) + b"\n")
        assert (signs := replies.read(2)) == b"  "
        heeler.press(run, "Enter")
        assert not msgspec.json.decode(signs + replies.readline(), type=Reply).failure


def test_time_for_which_the_caller_was_suspended_is_no_silence(tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    patience = peers.Patience(Home.at(tmp_path))

    def wait(seconds, times):
        for _ in range(times):
            clock[0] += seconds
            patience.waited()

    for _ in range(3):
        wait(3600, times=2)
        wait(peers.TICK_SECONDS, times=20)
        patience.heard()
    with pytest.raises(peers.SupervisorSilent):
        wait(peers.TICK_SECONDS, times=40)


def test_a_supervisor_that_is_hard_at_work_gets_longer_but_not_for_ever(tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(peers, "supervisors", lambda _: [psutil.Process()])
    monkeypatch.setattr(peers, "_cpu_seconds", lambda _: clock[0])
    patience = peers.Patience(Home.at(tmp_path))
    with pytest.raises(peers.SupervisorSilent):
        for _ in range(10_000):
            clock[0] += peers.TICK_SECONDS
            patience.waited()
    assert 100 < clock[0] < 150


def test_tools_that_wait_hold_up_no_other_and_name_a_frozen_supervisor(heeler, lead):
    (heeler.folder / "sitecustomize.py").write_text(
        "from heeler.supervisor import peers\npeers.SILENT_SECONDS = 3"
    )
    heeler.environment["PYTHONPATH"] = str(heeler.folder)
    heeler.kill_supervisor()
    pid = heeler("info", real=True)["supervisor_pid"]
    with Tools(heeler, lead.run) as tools, heeler.supervisor_frozen():
        calls = [tools.begin("subagent_status") for _ in range(8)]
        [server] = filter(is_tool_server, psutil.Process(pid).children())
        with heeler.spawn("mcp") as newcomer:
            print('{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}', file=newcomer.stdin)
            newcomer.stdin.flush()
            until(lambda: server.num_threads() > 8, "a thread for each")
            assert f"-CONT {pid}" in newcomer.stdout.readline()
        assert all(f"-CONT {pid}" in tools.finish(c, error=True)["error"]["next"] for c in calls)


def test_a_command_that_froze_with_the_start_up_lock_is_named(heeler, monkeypatch):
    heeler.configure("")
    with heeler.home.lock.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        holder = subprocess.Popen(
            [sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stdout=lock
        )
    with holder, monkeypatch.context() as patch:
        holder.send_signal(signal.SIGSTOP)
        patch.setattr(peers, "SILENT_SECONDS", 0.25)
        try:
            assert f"kill -KILL {holder.pid}" in heeler.error("status", code=1)["next"]
        finally:
            holder.kill()
    assert heeler("status")["runs"] == []


def test_a_hook_does_not_wait_for_room_in_a_full_queue(heeler):
    heeler.home.sockets.mkdir(parents=True, exist_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(heeler.home.socket))
        listener.listen(0)

        def refused():
            return not (connection := startup.connect(heeler.home)) or connection.close()

        until(refused, "the queue to fill")
