"""All of a run's processes end with it, and nobody else's."""

import asyncio
import json
import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from heeler.supervisor import environments
from heeler.supervisor.system import process_trees, processes
from support.heeler import alive, freeze
from support.waiting import until


def stubborn_children(pids):
    """A script that leaves processes which ignore HUP and TERM, and lists them in a file."""
    stay = f"sh -c 'echo $$ >>{pids}; exec sleep 600'"
    leave = (
        f"{sys.executable} -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"
    )
    # Only Linux can trace a process that has left its parent and dropped its environment too.
    bare = "env -i" if sys.platform == "linux" else ""
    return f"""trap '' HUP TERM; : >{pids}
        {stay} &
        ({leave} {stay} &)
        ({leave} {bare} {stay} &)
        until [ $(wc -l <{pids}) -eq 3 ]; do sleep 0.05; done
    """


def listed(pids):
    return [int(pid) for pid in pids.read_text().split()]


def test_stop_ends_children_that_ignore_signals_or_left_the_group(heeler):
    pids = heeler.folder / "pids"
    run = heeler.shell(stubborn_children(pids) + "echo Ready; exec cat")
    heeler.until_screen(run, "Ready")
    assert [alive(pid) for pid in listed(pids)] == [True] * 3
    assert heeler("stop", run["id"])["state"] == "closed"
    assert not any(map(alive, listed(pids)))


def test_a_retry_begins_only_when_the_last_attempts_children_are_dead(heeler):
    pids = heeler.folder / "pids"
    heeler.agent(
        "messy",
        f"""if [ -e {pids} ]; then
            for pid in $(cat {pids}); do kill -0 $pid && exit 1; done; exec heeler step done
        fi
        {stubborn_children(pids)}
        heeler step fail; exec cat""",
    )
    heeler.start_plan({"name": "a", "agent": "messy", "prompt": "Go."})
    heeler.until_step("work/a", status="failed")
    assert [alive(pid) for pid in listed(pids)] == [True] * 3
    heeler("step", "retry", "work/a")
    assert heeler.wait_plan()["a"]["status"] == "done"


def test_a_stranger_with_a_runs_name_pane_id_and_pid_is_left_alone(heeler):
    run = heeler.shell("echo Ready; exec cat")
    heeler.until_screen(run, "Ready")
    server = heeler("info")["tmux_pid"]
    heeler.kill_supervisor()
    os.kill(run["pid"], signal.SIGKILL)
    heeler.tmux("kill-server")
    until(lambda: not alive(server), "tmux to end")

    heeler.tmux("-f", os.devnull, "new-session", "-d", "-s", "heeler", "cat", "-")
    opened = ("new-window", "-n", run["id"], "-P", "-F", "#{pane_id} #{pane_pid}")
    pane, pid = heeler.tmux(*opened, "sh", "-c", "echo Stranger; exec cat").split()
    assert pane == run["pane"]
    # No test can make the system hand out a pid again, so the record is given the stranger's.
    with closing(sqlite3.connect(heeler.home.database)) as database, database:
        database.execute(
            "UPDATE runs SET body = json_set(body, '$.pane.process.pid', ?)", [int(pid)]
        )

    heeler.until_run(run, state="lost")
    assert "Stranger" not in heeler("peek", run["id"])["screen"]
    assert heeler("stop", run["id"])["state"] == "closed"
    assert alive(int(pid))
    assert heeler.tmux("capture-pane", "-p", "-t", pane) == "Stranger"


def test_each_wait_names_a_frozen_tmux_and_nothing_is_reaped_or_lost_meanwhile(heeler):
    heeler.expects_faults = True
    latch = heeler.latch("script")
    doomed, other = heeler.shell("exec cat"), heeler.shell("exec cat")
    ending = heeler.shell(f"{latch.script}; echo Printed")
    server = heeler("info")["tmux_pid"]
    latch.reached()
    freeze(server)
    latch.open()
    asked = [("stop", doomed["id"]), ("peek", other["id"]), ("wait", ending["id"])]
    asked += [("start", "--agent", "shell", "--name", "later", "true"), ("doctor",), ("shutdown",)]
    try:
        for command in [heeler.spawn(*each) for each in asked]:
            with command:
                assert f"kill -CONT {server}" in "".join(command.communicate())
                assert command.returncode == 1
        states = [heeler("status", run["id"])["state"] for run in (doomed, other)]
        assert states == ["stopping", "working"]
        assert alive(doomed["pid"])
        assert Path(doomed["worktree"]).is_dir()
    finally:
        os.kill(server, signal.SIGCONT)
    heeler.until_run(doomed, state="closed")
    assert heeler("wait", ending["id"])["result"] == "Printed"
    assert heeler("wait", "later")["outcome"] == "ok"
    assert heeler("peek", other["id"])["live"]


def test_an_agents_own_tmux_commands_do_not_reach_heelers_server(heeler):
    # tmux's default socket moves to this folder, which must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        heeler.shell("exec cat")
        server = heeler("info")["tmux_pid"]
        script = f"""export TMUX_TMPDIR={folder}
            tmux -f /dev/null new-session -dP -F '#{{socket_path}}' cat && tmux kill-server"""
        run = heeler.shell(script, "--wait")
        assert Path(run["result"]).is_relative_to(Path(folder).resolve())
    assert heeler("info")["tmux_pid"] == server
    assert [run["state"] for run in heeler("status")["runs"]] == ["working"]


# After a sleep the wall clock is ahead, and the monotonic one is not.
WAKING_CLOCK = """
import datetime, os, time
from heeler.recovery import journal

real = time.time
time.time = lambda: real() + 86400 * os.path.exists({slept!r})

class Clock:
    fromisoformat = datetime.datetime.fromisoformat
    now = lambda zone: datetime.datetime.fromtimestamp(time.time(), zone)

journal.datetime = Clock
"""


@pytest.mark.real_processes
def test_a_day_asleep_counts_towards_no_time_out(heeler):
    slept, latch = heeler.folder / "slept", heeler.latch("verify")
    (heeler.folder / "sitecustomize.py").write_text(WAKING_CLOCK.format(slept=str(slept)))
    heeler.environment["PYTHONPATH"] = str(heeler.folder)
    plan = heeler.plan_file({"name": "a", "run": "true", "verify": latch.script})
    with heeler.spawn("plan", "run", plan, "--wait", "--timeout", "600") as waiting:
        try:
            latch.reached()
            slept.touch()
            heeler.shell("true", "--wait")
        finally:
            latch.open()
        assert waiting.wait() == 0
    first, *_, last = heeler.events()
    assert first["time"][:10] < last["time"][:10]


def test_ten_racing_commands_start_one_supervisor(heeler):
    racers = [heeler.spawn("info", "--json") for _ in range(10)]
    answers = [json.loads(racer.communicate()[0]) for racer in racers]
    [started] = heeler.events("supervisor.started")
    assert {answer["supervisor_pid"] for answer in answers} == {started["detail"]["pid"]}


def test_what_an_earlier_supervisor_started_is_no_part_of_the_pane_that_it_descends_from(
    heeler, monkeypatch
):
    heeler.shell("true", "--wait")
    inherited = psutil.Process(heeler("info")["tmux_pid"]).environ()
    monkeypatch.setenv(environments.MARK, str(heeler.home.state))
    server = shlex.join(["env", "-i", *map("=".join, inherited.items()), "sleep", "998"])
    script = f"sleep 999 & {server} & wait"
    command = ["sh", "-c", script]
    with subprocess.Popen(command, env=heeler.environment, start_new_session=True) as pane:
        root = psutil.Process(pane.pid)
        until(lambda: [child.name() for child in root.children()] == ["sleep"] * 2, "both children")
        family = [
            each.cmdline()[-1] for each in process_trees.family("x", processes.identify(pane.pid))
        ]
        heeler.kill_everything()
    assert family == [script, "999"]


def test_a_shell_is_asked_to_end_before_the_command_that_it_waits_for(monkeypatch):
    script, asked = "sh -c 'sleep 99; :' & " * 4 + "wait", []

    def send(process, *signals, really=process_trees._send):
        asked.append(process.pid)
        really(process, *signals)

    monkeypatch.setattr(process_trees, "_send", send)
    with subprocess.Popen(["sh", "-c", script], start_new_session=True) as top:
        below = psutil.Process(top.pid).children
        until(lambda: len(below(recursive=True)) == 8, "four shells and their commands")
        pairs = [(shell.pid, shell.children()[0].pid) for shell in below()]
        root = processes.identify(top.pid)
        assert asyncio.run(process_trees.end_family(os.urandom(8).hex(), root)) == []
    assert all(asked.index(shell) < asked.index(command) for shell, command in pairs)
