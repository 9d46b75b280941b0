"""What each release stored opens whole in this one. `make release` adds a release's database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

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
    assert len(heeler.events()) > events
