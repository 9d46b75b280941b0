"""Every run is counted once, whatever becomes of it."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor.spending.sums import moment
from support.heeler import by_name
from support.puppets import Puppet


def spend(tokens, usd, partial=False):
    return {"tokens": tokens, "usd": usd, "partial": partial}


def rows(heeler, *arguments):
    return {row.pop("name"): row for row in heeler("usage", *arguments)["rows"]}


def test_retries_reviewers_candidates_and_subagents_count_once_and_outlast_pruning(heeler, puppets):
    heeler.agent("judge", "heeler report --tokens 1 --usd 0.01; heeler step verdict accept")
    heeler.configure('[profiles.judge]\nagent = "judge"\n[prices.big]\ninput = 2\noutput = 8')
    heeler.start_plan(
        {"name": "goal", "goal": "Lead.", "review": "judge"},
        {"name": "two", "run": "heeler report --tokens 10 --usd 0.1", "candidates": 2},
    )
    first = Puppet.of(heeler, "work/goal")
    first("report", "--tokens", 100, "--usd", 1)
    first("report", "--tokens", 100, "--usd", 1)
    first("report", "--tokens", 7, "--usd", 0)
    first("step", "fail", "--note", "No.")
    first.answer()
    between = time.time()
    heeler("step", "retry", "work/goal")
    lead = Puppet.of(heeler, "work/goal", after=first)
    lead("report", "--tokens", 1000, "--state", "working")
    heeler.until(lambda: heeler("usage")["total"]["partial"], "a partial total")
    assert (
        "+" in heeler.cli("usage").stdout
        and "partial" in heeler.cli("plan", "status", "work").stdout
    )
    lead("report", "--usd", 2)
    helper = Puppet(heeler, lead("start", "--profile", "scout", "--model", "big", "Look."))
    helper("report", "--tokens", 500_000, "--result", "Seen.")
    below = {"name": "b", "run": "heeler report --tokens 30 --usd 0.3"}
    lead("plan", "run", heeler.plan_file(below, name="below"), "--wait")
    lead.finish()
    steps = heeler.wait_plan(code=5)

    total = spend(501_151, 4.51)
    assert steps["goal"]["usage"] == spend(501_131, 4.31)
    assert (steps["two"]["usage"], steps["two-1"]["usage"]) == (spend(20, 0.2), spend(10, 0.1))
    assert heeler("plan", "status", "below")["usage"] == spend(30, 0.3)
    assert heeler("plan", "status", "work")["usage"] == total
    assert rows(heeler) == {"work": total}
    assert rows(heeler, "--by", "model") == {"big": spend(500_000, 1), None: spend(1151, 3.51)}
    assert sum(each["tokens"] for each in rows(heeler, "--by", "day").values()) == 501_151
    assert rows(heeler, "--by", "agent", "--since", between)["puppet"] == spend(501_000, 3)
    assert heeler("usage", "--since", time.time())["rows"] == []
    assert heeler("usage", "--here", cwd=heeler.folder)["total"] == spend(0, 0)

    heeler("discard", "work/two-1", "--yes")
    heeler("plan", "abandon", "work")
    heeler("stop", "--all")
    heeler.until(lambda: not heeler("status")["runs"], "every run to close")
    heeler("plan", "remove", "work", "--yes")
    assert heeler("gc", "--older-than", "0", "--yes")["runs"]
    heeler.kill_supervisor()
    assert rows(heeler) == {"work": total}
    assert heeler.start_plan({"name": "goal", "text": ""})["usage"] == spend(0, 0)


def test_what_an_earlier_release_stored_is_counted_once(heeler):
    dump = Path(__file__).parents[2] / "releases/0.1.0.sql"
    usage = json.dumps({"input_tokens": 5, "output_tokens": 2, "cache_read_tokens": 90, "cost": 1})
    heeler.configure("")
    with closing(sqlite3.connect(heeler.home.database)) as database, database:
        database.executescript(dump.read_text("utf-8").replace("/FOLDER", str(heeler.folder)))
        runs = database.execute(
            "UPDATE runs SET body = json_set(body, '$.usage', json(?))", [usage]
        )

    total = spend(7 * runs.rowcount, runs.rowcount)
    assert heeler("usage")["total"] == total
    assert by_name(heeler("plan", "status", "shop"))["api"]["usage"] == spend(7, 1)
    heeler.kill_supervisor()
    heeler.sql("UPDATE accounts SET body = '{' WHERE rowid = 1")
    assert heeler("usage", "--since", "2020-01-01")["total"] == heeler("usage")["total"] == total


def test_a_time_is_an_age_a_day_a_moment_or_an_error():
    midnight = datetime.fromisoformat(str(date.today())).astimezone()
    assert moment("today") == moment(str(date.today())) == moment("00:00") == midnight
    assert moment("yesterday").date() == date.today() - timedelta(1)
    assert moment("2026-03-01T09:30:00Z") == moment("1772357400")
    assert time.time() - moment("1h30m").timestamp() == pytest.approx(5400, abs=60)
    for wrong in ("", "soon", "-1h", "2026-13-01", "9" * 30, "25:00"):
        with pytest.raises(BadInput, match="--since"):
            moment(wrong)
