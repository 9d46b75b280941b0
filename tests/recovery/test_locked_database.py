"""A database that cannot be written is still read, and a write is refused with the true cause."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from heeler.recovery import faults
from heeler.recovery.database import Database, insisting
from heeler.recovery.home import Home
from heeler.recovery.journal import Journal
from heeler.recovery.results import Results
from heeler.supervisor.api import tools
from heeler.supervisor.daemon.storage import Storage, open_store
from heeler.supervisor.engine import Engine
from heeler.supervisor.system.tmux import Tmux
from support.heeler import alive, by_name, statuses
from support.hosts import Box
from support.repos import commit_step
from support.waiting import until

_HOLD = """
import sqlite3, sys
(database := sqlite3.connect(sys.argv[1])).executescript(sys.argv[2])
print(flush=True)
sys.stdin.read()
"""


@contextmanager
def locked(file, script="BEGIN IMMEDIATE"):
    command = [sys.executable, "-c", _HOLD, file, script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield


def test_reads_answer_and_what_was_due_is_done_once_the_lock_goes(heeler):
    latch = heeler.latch("end")
    unread = heeler.until_run(heeler.shell("echo unread"), state="closed")
    ending = [heeler.shell(f"{latch.script}; echo {word}") for word in ("one", "two")]
    endless = heeler.shell("sleep 999")

    with locked(heeler.home.database):
        latch.open()
        until(lambda: "locked" in str(heeler("status")["warnings"]), "a warning")
        heeler.kill_supervisor()
        assert len(heeler("status")["runs"]) == 3
        assert heeler.residue() == {}
        assert heeler("result", unread["id"])["result"] == "unread"
        refusal = str(heeler.error("start", "--agent", "shell", "true", code=1))
        assert "locked" in refusal and "space" not in refusal
        assert "memory" in heeler("stop", endless["id"])["warnings"][0]
        assert not alive(endless["pid"])

    assert [heeler("wait", run["id"])["result"] for run in ending] == ["one", "two"]
    heeler.kill_supervisor()
    assert [run["state"] for run in heeler("status", "--all")["runs"]] == ["closed"] * 4
    assert not heeler("status", unread["id"])["unread"]


def test_steps_are_stopped_with_their_reviewers(heeler, puppets):
    heeler.start_plan(
        {"name": "script", "run": "sleep 999"},
        commit_step("stopped", review="scout"),
        commit_step("abandoned", review="scout"),
    )

    def at_work(name, role):
        run = heeler.until(lambda: heeler("step", "show", f"work/{name}")[role])
        return heeler.until(lambda: heeler("status", run)["pid"])

    pids = {name: at_work(name, "reviewer") for name in ("stopped", "abandoned")}
    pids["script"] = at_work("script", "run")
    with locked(heeler.home.database):
        for name in ("script", "stopped"):
            assert heeler("step", "stop", f"work/{name}")["status"] == "failed"
            assert not alive(pids[name])
        heeler("plan", "abandon", "work")
        until(lambda: not alive(pids["abandoned"]), "the reviewer's end")

    until(lambda: "locked" not in str(heeler("status")["warnings"]), "it to be saved")
    heeler.kill_supervisor()
    assert {*statuses(by_name(heeler("plan", "status", "work"))).values()} == {"dropped"}


def test_a_run_is_stopped_on_a_host_that_cannot_write(heeler):
    box, latch = Box(heeler), heeler.latch("there")
    run = heeler.shell(f"echo so far; {latch.script}", "--host", "box")
    latch.reached()
    pid = box.heeler.until_run(run, state="working")["pid"]
    with locked(box.heeler.home.database):
        assert heeler("stop", run["id"])["state"] == "closed"
        assert not alive(pid)
    box.heeler.until_run(run, state="closed")


def test_a_tool_waits_out_a_brief_lock(tmp_path):
    home = Home.at(tmp_path)

    async def story():
        engine = Engine(home, open_store(home), Tmux(tmp_path / "unused"))
        storage = Storage(engine)

        async def act():
            engine.store.note("begun")

        with closing(engine.store), closing(sqlite3.connect(home.database)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            asyncio.get_running_loop().call_soon(holder.rollback)
            await storage.perform(tools.SubagentStart(profile="scout", task="Look."), act)
            assert engine.store.journal.last().kind == "begun"

    asyncio.run(story())


def test_a_shutdown_that_cannot_be_saved_stops_all_and_says_so(heeler):
    run, supervisor = heeler.shell("echo so far; sleep 999"), heeler("info")["supervisor_pid"]
    heeler.until_screen(run, "so far")
    with locked(heeler.home.database):
        assert "locked" in heeler.error("shutdown", code=1)["message"]
        assert alive(supervisor) and not alive(run["pid"])
    until(lambda: not alive(supervisor), "the supervisor's end")
    assert heeler("result", run["id"])["result"] == "so far"


@pytest.mark.parametrize(
    "script",
    ["BEGIN EXCLUSIVE", "PRAGMA locking_mode = EXCLUSIVE; DELETE FROM runs; BEGIN EXCLUSIVE"],
    ids=["writers", "readers too"],
)
def test_one_from_an_earlier_release_is_read_at_once_and_migrated_later(script, tmp_path):
    dump = Path(__file__).parents[1] / "releases/0.1.0.sql"
    with closing(sqlite3.connect(file := tmp_path / "heeler.db")) as old:
        old.executescript(f"{dump.read_text('utf-8')}; PRAGMA journal_mode = WAL")
        (key,) = old.execute("SELECT key FROM turns WHERE body LIKE '%Found it.%'").fetchone()

    with locked(file, script):
        database = Database(file)
        assert Results(database).get(*key.split("/")).whole() == "Found it."
        assert bool(list(database.all("runs"))) == ("DELETE" not in script)
        with pytest.raises(faults.Unwritable, match="locked"):
            database.put("messages", "refused", b"{}")
        with insisting():
            database.put("messages", "held", b"{}")
            Journal(database).append("held", None, None, None, {})
        assert database.get("messages", "held") == b"{}"
        assert not database.try_again()

    assert database.try_again()
    database.close()
    with closing(Database(file)) as database:
        assert (database.get("messages", "refused"), database.get("messages", "held")) == (
            None,
            b"{}",
        )
        assert Journal(database).last().kind == "held"


@pytest.mark.parametrize(
    ("fault", "cause", "remedy"),
    [
        ("PRAGMA query_only = ON", "read-only", "permissions"),
        ("PRAGMA max_page_count = 1", "full", "Free some space"),
    ],
)
def test_each_cause_has_its_own_remedy(fault, cause, remedy, tmp_path):
    with closing(Database(tmp_path / "heeler.db")) as database:
        database.connection.execute(fault)
        with pytest.raises(faults.Unwritable, match=cause) as raised:
            database.put("runs", "r1", b"x" * 50_000)
        assert remedy in raised.value.next
        assert database.get("runs", "r1") is None


def test_an_io_error_is_not_taken_for_a_full_disk(tmp_path):
    script = """
import pathlib, resource, sys
from heeler.recovery.database import Database
database = Database(pathlib.Path(sys.argv[1]))
resource.setrlimit(resource.RLIMIT_FSIZE, (2**18, 2**18))
database.put("runs", "r1", b"x" * 2**19)
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "db"], capture_output=True)
    assert b"there was an I/O error" in done.stderr
