"""The database is migrated with a backup, and never overwritten when it cannot be read."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from heeler.recovery import backups, database, notices, schema
from heeler.recovery.errors import HeelerError
from support.repos import commits


def query(file, statement):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def file(tmp_path):
    with closing(database.Database(file := tmp_path / "heeler.db")) as opened:
        opened.put("runs", "r1", b"{}")
    return file


def test_a_migration_keeps_the_data_and_a_backup_of_before(file, monkeypatch):
    version = len(schema.MIGRATIONS)
    later = [*schema.MIGRATIONS, "ALTER TABLE runs ADD COLUMN extra DEFAULT 7;"]
    monkeypatch.setattr(schema, "MIGRATIONS", later)

    database.Database(file).close()

    assert query(file, "SELECT * FROM runs") == [("r1", "{}", 7)]
    assert query(file, "PRAGMA user_version") == [(version + 1,)]
    assert query(f"{file}.v{version}.backup", "SELECT * FROM runs") == [("r1", "{}")]


def test_a_migration_that_fails_changes_nothing(file, monkeypatch):
    version = len(schema.MIGRATIONS)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "DELETE FROM runs; oops;"])
    with pytest.raises(HeelerError):
        database.Database(file)
    assert query(file, "SELECT key FROM runs") == [("r1",)]
    assert query(file, "PRAGMA user_version") == [(version,)]


def test_data_from_a_newer_version_is_refused_untouched(heeler):
    heeler("shutdown")
    heeler.sql("PRAGMA user_version = 999")
    before = heeler.home.database.read_bytes()
    assert heeler.error("status", code=1)["code"] == "newer_data"
    assert heeler.home.database.read_bytes() == before


@pytest.mark.parametrize("start", [0, 4096], ids=["its header", "its tables"])
def test_with_no_sound_backup_it_starts_afresh_and_the_work_is_still_listed(start, heeler):
    done = heeler.shell(commits("work"), "--wait")
    dirty = heeler.shell("echo x >unsaved", "--wait")
    last = heeler.events()[-1]["seq"]
    heeler("shutdown")
    backups.path(heeler.home).write_bytes(b"no database")
    whole = heeler.home.database.read_bytes()
    heeler.home.database.write_bytes(damaged := whole[:start] + b"\xa5" * (len(whole) - start))

    assert "set aside" in heeler("status")["warnings"][0]

    assert heeler.events()[0]["seq"] > last
    [(aside, _)] = notices.read(heeler.home)
    assert aside.read_bytes() == damaged
    residue = {each["run"]: each for each in heeler("recover")["residue"]}
    assert residue[done["id"]]["artifact"] == done["artifact"]
    assert residue[dirty["id"]]["worktree"] == dirty["worktree"]
    heeler.error("recover", dirty["id"], code=3)
    assert Path(dirty["worktree"], "unsaved").exists()
    assert heeler.shell("echo anew", "--wait")["result"] == "anew"
