"""One bad row is set aside while all else goes on, and a damaged file is restored with care."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from heeler.recovery import backups, notices
from heeler.recovery.home import Home
from heeler.supervisor.daemon import plan_views, run_views, storage
from heeler.supervisor.delegation import subagents
from heeler.supervisor.engine import Engine
from heeler.supervisor.residue import storage_checks
from support.heeler import alive, by_name, statuses
from support.puppets import Puppet
from support.repos import commits
from support.waiting import until

_TABLES = ("runs", "plans", "steps", "parents", "deliveries", "messages", "turns", "results")
_GARBAGE = ("'{'", "x'ff00fe'", "'[]'", "CAST(x'7b22ff223a' AS TEXT)", "7", "'{\"id\": 1}'")


def opened(home):
    engine = Engine(home, storage.open_store(home), None)
    storage.Storage(engine)
    return engine


def test_any_one_row_may_be_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(storage.reserve, "keep", lambda _: None)
    (whole := Home.at(tmp_path / "whole")).state.mkdir()
    with closing(sqlite3.connect(whole.database)) as database:
        database.executescript((Path(__file__).parents[1] / "releases/0.1.0.sql").read_text())
    with closing((engine := opened(whole)).store):
        assert engine.warnings == ()
        rows = [(t, key.decode()) for t in _TABLES for key, _ in engine.store.database.all(t)]
        runs, plans = {*engine.store.runs}, {*engine.store.plans}

    async def damage(number, table, key):
        (home := Home.at(tmp_path / str(number))).state.mkdir()
        shutil.copy(whole.database, home.database)
        garbage = "7" if table == "results" else _GARBAGE[number % len(_GARBAGE)]
        with closing(sqlite3.connect(home.database)) as database, database:
            database.execute(f"UPDATE {table} SET body = {garbage} WHERE key = ?", (key,))
        for _ in ("mended", "and stays so"):
            with closing(store := (engine := opened(home)).store):
                [warning] = engine.warnings
                assert f"`{key}` in {table}" in warning
                assert ({*store.runs}, {*store.plans}) == (runs - {key}, plans - {key})
                for run in store.runs.values():
                    run_views.run_view(engine, run)
                    subagents.post(store, run)
                for plan in store.plans.values():
                    plan_views.plan_view(store, plan)
                assert not [each for each in store.deliveries.values() if each.state == "queued"]
                assert table != "steps" or store.step(key).status == "failed"
                assert sum(e.kind == "record.set_aside" for e in store.journal.read()) == 1

    for number, row in enumerate(rows):
        asyncio.run(damage(number, *row))


def test_a_stored_cycle_is_broken_at_its_earliest_step(heeler):
    heeler.start_plan({"name": "a", "gate": "human"}, {"name": "b", "needs": "a", "run": "true"})
    heeler("shutdown")
    cyclic = """json_set(body, '$.spec.needs', json('["b"]'))"""
    heeler.sql(f"UPDATE steps SET body = {cyclic} WHERE key = 'work/a'")

    plan = heeler("plan", "status", "work")
    assert "a → b → a" in plan["warnings"][0]
    assert statuses(by_name(plan)) == {"a": "failed", "b": "held"}


def test_the_rest_goes_on_around_bad_rows(heeler):
    latch = heeler.latch("go")
    bad = heeler.shell("echo bad >unsaved", "--wait")
    heeler.start_plan(
        {"name": "a", "run": commits("a")},
        {"name": "slow", "run": latch.script},
        {"name": "b", "needs": ["a", "slow"], "run": "test -e a"},
    )
    heeler.until_step("work/a", status="done")
    heeler.until_run("work/a", state="closed")
    latch.reached()
    heeler.kill_supervisor()
    heeler.sql(f"UPDATE runs SET body = 'not JSON' WHERE key = '{bad['id']}'")
    heeler.sql("UPDATE steps SET body = json_set(body, '$.status', 'odd') WHERE key = 'work/a'")
    heeler.sql("INSERT INTO journal VALUES (NULL, 'never', 'odd', NULL, NULL, NULL, '{')")

    warnings = heeler("status")["warnings"]
    assert len(warnings) == 3 and bad["id"] in str(warnings) and "work/a" in str(warnings)
    assert len(heeler.events("event.unreadable")) == 1
    kept = next(each.file for each in notices.read(heeler.home) if bad["id"] in each.text)
    assert json.loads(kept.read_text().splitlines()[1])["body"] == "not JSON"
    assert {kept.name, bad["id"]} <= heeler.residue().keys()
    assert Path(bad["worktree"], "unsaved").exists()
    latch.open()
    assert statuses(heeler.wait_plan(code=1)) == {"a": "failed", "slow": "done", "b": "held"}

    heeler("step", "update", "work/a", "--run", "true")
    heeler("step", "retry", "work/a")
    assert heeler.wait_plan()["b"]["status"] == "done"
    shutil.rmtree(kept.parent)
    heeler.kill_supervisor()
    assert heeler("status")["warnings"] == []


def test_a_step_whose_run_is_set_aside_is_blocked_and_shutdown_ends_that_run(heeler):
    heeler.start_plan({"name": "a", "run": "trap '' HUP; echo begun; sleep 999"})
    heeler.until_screen("work/a", "begun")
    run = heeler.until_run("work/a", state="working")
    heeler.kill_supervisor()
    heeler.sql("UPDATE runs SET body = ''")
    assert run["id"] in heeler.until_step("work/a", status="blocked")["reason"]
    assert alive(run["pid"])
    heeler("shutdown")
    assert not alive(run["pid"])


def test_damage_under_a_running_supervisor_is_restored_too(heeler):
    run = heeler.shell("echo kept", "--wait")
    until(lambda: backups.row(heeler.home, "results", f"{run['id']}/1"), "a backup with its result")
    heeler.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    with heeler.home.database.open("r+b") as file:
        file.write(b"\xa5" * heeler.home.database.stat().st_size)

    heeler("start", "--agent", "shell", "true", code=None)
    until(lambda: "restored its backup" in str(heeler("status", code=None)), "the restore")
    assert heeler("result", run["id"])["result"] == "kept"


def test_after_a_restore_nothing_is_started_resent_or_removed(heeler, puppets):
    latch, ledger = heeler.latch("go"), heeler.folder / "ledger"
    lead = Puppet.start(heeler, "--profile", "lead")
    child = Puppet(heeler, lead("start", "--profile", "worker", "Work."))
    lead.deaf.touch()
    child.answer("first")
    heeler.until(lambda: child.status()["trouble"])
    heeler.start_plan(
        {"name": "a", "run": f"echo a >>{ledger}; {latch.script}"},
        {"name": "b", "needs": "a", "run": f"echo b >>{ledger}"},
    )
    latch.reached()
    heeler.until_run("work/a", state="working")
    with heeler.supervisor_frozen(), closing(sqlite3.connect(heeler.home.database)) as live:
        live.execute("VACUUM INTO ?", (str(earlier := heeler.folder / "backup"),))

    lead.deaf.unlink()
    latch.open()
    heeler.wait_plan()
    child.until(delivery="delivered")
    child.answer("second")
    lead.hear("second")
    last = heeler.events()[-1]["seq"]
    heeler.kill_supervisor()
    shutil.copy(earlier, backups.path(heeler.home))
    Path(f"{heeler.home.database}-wal").unlink()
    heeler.home.database.write_bytes(b"\xa5" * 8192)

    [warning] = heeler("status")["warnings"]
    assert "restored its backup" in warning and " old" in warning
    assert heeler("events", "--after", last)["events"][0]["kind"] == "database.restored"
    plan = heeler("plan", "status", "work")
    assert (plan["state"], statuses(by_name(plan))) == ("paused", {"a": "blocked", "b": "waiting"})
    heeler.kill_supervisor()
    heeler("stop", lead.id)
    assert child.until(state="retained")["retained"][0]["kind"] == "worktree"
    assert (lead.results(), ledger.read_text()) == (["first", "second"], "a\nb\n")
    artifacts = Path(child.run["artifact"]).parent.glob(f"{child.id}.*")
    assert any("second" in file.read_text() for file in artifacts)
    assert len(heeler.events("database.settled")) == 1

    heeler("step", "cancel", "work/a")
    heeler("plan", "resume", "work")
    assert heeler.wait_plan()["b"]["status"] == "done"


@pytest.mark.parametrize("damage", [b"", b"\xa5" * 8192], ids=["emptied", "overwritten"])
def test_the_backup_has_all_that_came_before_a_shutdown(damage, heeler):
    run = heeler.shell("echo kept", "--wait")
    heeler("shutdown")
    heeler.home.database.write_bytes(damage)
    assert heeler("result", run["id"])["result"] == "kept"


def test_the_doctor_refuses_a_network_file_system(tmp_path, monkeypatch):
    def verdict(*mounts):
        found = [SimpleNamespace(mountpoint=str(at), fstype=kind) for at, kind in mounts]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: found)
        return {check.name: check.ok for check in storage_checks.checks(Home.at(tmp_path / "a"))}

    assert not verdict(("/", "ext4"), (tmp_path, "nfs4"))["file system"]
    assert not verdict((tmp_path, "autofs"), (tmp_path, "fuse.sshfs"))["file system"]
    assert verdict(("/", "nfs"), (tmp_path, "xfs"), (tmp_path / "ab", "cifs"))["file system"]
