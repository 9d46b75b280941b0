"""What each release stored opens whole in this one. `make release` adds a release's database."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from heeler.recovery.database import Database
from heeler.recovery.journal import Journal
from heeler.recovery.results import Results
from support.heeler import by_name, statuses


@pytest.mark.parametrize("dump", sorted(Path(__file__).parent.glob("*.sql")), ids=lambda f: f.stem)
def test_its_plans_runs_and_journal_are_all_there(heeler, puppets, dump):
    with closing(sqlite3.connect(heeler.home.database)) as database:
        database.executescript(dump.read_text("utf-8").replace("/FOLDER", str(heeler.folder)))
        (events,) = database.execute("SELECT count(*) FROM journal").fetchone()

    steps = by_name(plan := heeler("plan", "status", "shop"))
    assert statuses(steps) == {"api": "verified", "web": "failed", "ok": "held", "docs": "working"}
    assert steps["api"]["evidence"][0]["output"] == "checked\n"
    assert steps["docs"]["holder"] == "writer"
    assert plan["landings"][0]["work"] == [steps["api"]["commit"]]
    assert heeler("message", "inbox", "shop/docs")["messages"][0]["body"] == "Keep them short."
    assert heeler("workflow", "status", "work")["stages"]["fix"]["steps"] == ["fix-0"]
    assert "README.md" in heeler("lifecycle", "status", "job")["delivery"]["changed_paths"]
    scout = heeler("status", "scout")
    assert (scout["result"], scout["delivery"]) == ("Found it.", "delivered")
    assert scout["owner"] == heeler("status", "lead")["conversation"]
    assert [m["run"] for m in heeler("search", "found it.", "--all")["matches"]] == [scout["id"]]
    assert len(heeler.events()) > events
    if dump.stem != "0.1.0":
        costly = by_name(heeler("plan", "status", "capped"))["costly"]
        assert (costly["status"], costly["sandbox"]) == ("blocked", True)
        assert heeler("usage")["total"]["usd"] == 1.5
        assert "budget" in [alert["kind"] for alert in heeler("alerts")["alerts"]]


def test_the_first_release_keeps_its_results_whole_and_its_journal_can_be_pruned(tmp_path):
    odd = "a NUL \0 and a 犬 " * 30_000
    with closing(sqlite3.connect(file := tmp_path / "heeler.db")) as old, old:
        old.executescript(Path(__file__).with_name("0.1.0.sql").read_text("utf-8"))
        turns = [("odd/1", json.dumps({"prompt": "\0!", "result": odd})), ("bad/1", "{")]
        old.executemany("INSERT INTO turns VALUES (?, ?)", turns)
        (last,) = old.execute("SELECT max(seq) FROM journal").fetchone()

    with closing(database := Database(file)):
        result = Results(database).get("odd", 1)
        assert result.whole() == "".join(result.pieces()) == odd
        assert (result.head(15), result.tail(3)) == (odd[:15], odd[-3:])
        assert json.loads(database.get("turns", "odd/1")) == {"prompt": "\0!"}
        execute, journal = database.connection.execute, Journal(database)
        assert execute("PRAGMA auto_vacuum").fetchone() == (2,)
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            execute("DELETE FROM journal WHERE seq = 1")
        journal.append("history.pruned", None, None, None, {})
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            execute("DELETE FROM journal")
        execute("DELETE FROM journal WHERE seq <= ?", (last,))
        journal.append("later", None, None, None, {})
        assert [entry.seq for entry in journal.read()] == [last + 1, last + 2]
