"""Parts of the state folder are deleted under live runs."""

import fcntl
import shutil
import subprocess

import pytest

from heeler.recovery import spool
from heeler.supervisor import startup
from support.heeler import alive, statuses
from support.waiting import until


def faults(heeler, code):
    return [each["name"] for each in heeler("doctor", code=code)["checks"] if not each["ok"]]


def test_runtime_files_come_back_and_the_work_goes_on(heeler):
    home, latch, other = heeler.home, heeler.latch("step"), heeler.latch("lone")
    heeler.start_plan(
        {"name": "a", "run": f"{latch.script}; heeler step done --summary Said"},
        {"name": "b", "needs": ["a"], "run": "true"},
    )
    lone = heeler.shell(f"{other.script}; echo Printed")
    latch.reached()
    other.reached()
    before = heeler("info")

    with heeler.spawn("wait", lone["id"]) as waiting:
        with heeler.supervisor_frozen():
            for name in ("spool", "runs", "bin", "environments", "marks", "recovery"):
                shutil.rmtree(home.state / name)
            shutil.rmtree(home.sockets)
            home.lock.unlink()
            home.log.unlink()
        until((home.bin / "heeler").exists, "the runs' own `heeler`")
        until(home.tmux_socket.exists, "tmux's socket")
        assert heeler("info") == before
        assert faults(heeler, 0) == []
        latch.open()
        other.open()
        assert waiting.communicate()[0].endswith("\nPrinted\n")

    assert statuses(heeler.wait_plan()) == {"a": "done", "b": "done"}
    with home.lock.open() as lock, pytest.raises(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    home.tmux_socket.unlink()
    heeler("shutdown")
    assert not alive(before["tmux_pid"])


def test_a_supervisor_replaces_the_socket_that_another_caller_made_while_it_loaded(heeler):
    home = heeler.home
    heeler("info")
    heeler.kill_supervisor()
    with home.lock.open() as lock, startup.listen(home) as listener:
        home.lock.unlink()
        home.lock.touch()
        startup.listen(home).close()
        handed = (lock.fileno(), listener.fileno())
        command = [*startup.python_module("supervisor.daemon"), *map(str, handed)]
        subprocess.run(command, env=heeler.environment, cwd="/", pass_fds=handed, check=True)
    until(lambda: startup.connect(home), "a socket that somebody listens on").close()
    assert heeler.shell("echo Back", "--wait")["result"] == "Back"


def test_files_that_cannot_be_removed_stop_nothing_and_the_log_is_bounded(heeler):
    home = heeler.home
    (home.environments / "stuck").mkdir(parents=True)
    (home.contacts / "stuck.json").mkdir(parents=True)
    home.log.write_text("An old fault.\n" * 500_000)

    run = heeler.shell("exec cat", "--profile", "scout")
    heeler.until_run(run, state="working")
    spool.bell(home).unlink()

    until(spool.bell(home).exists, "the sweep")
    until(lambda: home.log.with_suffix(".log.old").exists() and home.log.exists(), "a new log")
    assert "old fault" not in home.log.read_text()
    assert heeler("stop", run["id"])["state"] == "closed"


def test_the_next_supervisor_finds_a_tmux_without_its_socket_or_says_what_was_lost(heeler):
    def ends_unwatched(name, mishap):
        latch = heeler.latch(name)
        run = heeler.shell(f"{latch.script}; echo Printed")
        latch.reached()
        tmux = heeler("info")["tmux_pid"]
        heeler.home.shutdown_marker.touch()  # So that the script's end starts no supervisor.
        heeler.kill_supervisor()
        latch.open()
        until(lambda: not alive(run["pid"]), "the script's end")
        mishap(tmux)
        return heeler("wait", run["id"], code=None)

    def delete_sockets(_):
        shutil.rmtree(heeler.home.sockets)
        assert faults(heeler, 1) == ["tmux socket"]

    def end_tmux(pid):
        heeler.tmux("kill-server")
        until(lambda: not alive(pid), "tmux's end")

    found = ends_unwatched("first", delete_sockets)
    assert (found["outcome"], found["result"]) == ("ok", "Printed")
    lost = ends_unwatched("second", end_tmux)
    assert (lost["outcome"], lost["exit_code"]) == ("failed", 0)
    assert "lost with its pane" in lost["result"]


@pytest.mark.parametrize("suffix", ["", "-wal"])
def test_a_deleted_database_is_put_back_with_all_that_it_held(heeler, suffix):
    run = heeler.shell("read -r line; echo Printed")
    first = heeler("info")["supervisor_pid"]
    heeler.home.database.with_name(f"heeler.db{suffix}").unlink()

    assert heeler("status", run["id"])["state"] == "working"
    until(lambda: not alive(first), "the first supervisor's end")
    heeler.press(run, "Enter")
    assert heeler("wait", run["id"])["result"] == "Printed"


def test_a_supervisor_ends_with_its_state_folder_and_the_next_finds_its_tmux(heeler):
    run = heeler.shell("exec cat", "--profile", "scout")
    before = heeler("info")
    with heeler.supervisor_frozen():
        shutil.rmtree(heeler.home.state)
    until(lambda: not alive(before["supervisor_pid"]), "the supervisor's end")
    until(lambda: not heeler.supervisor_listens(), "its socket to close")

    assert heeler("status")["runs"] == []
    assert [each["class"] for each in heeler("recover")["residue"]] == ["unknown"]
    heeler("shutdown")
    assert not alive(before["tmux_pid"])
    until(lambda: not alive(run["pid"]), "the pane's end")
