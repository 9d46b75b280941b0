"""What is long goes in parts, and comes out whole."""

import json
import shlex
from pathlib import Path

from heeler.supervisor.api import operations
from heeler.supervisor.api.client import Client

LONG = "".join(f'{number} "犬" \\ ``` \x9b\n' for number in range(60_000)) + "the end"


def test_a_long_result_and_patch_are_whole_wherever_they_are_shown(heeler):
    (file := heeler.folder / "long").write_text(LONG, "utf-8")
    name, latch = shlex.quote(str(file)), heeler.latch("second")
    turns = f"heeler report --result-file {name}; {latch.script}; heeler report --result again"
    heeler.agent("long", f"cp {name} .; {turns}; sleep 600")

    run = heeler("start", "--agent", "long", "--name", "long", "--wait", "Say much.")

    assert run["result"] == LONG and "cut" not in run
    assert heeler("status")["runs"][0]["result"] == heeler("result", "long")["result"] == LONG
    assert heeler.cli("result", "long").stdout == f"{LONG}\n"
    assert heeler.cli("status", "long").stdout.endswith(LONG.replace("\x9b", "\ufffd") + "\n")
    assert "\x9b" not in heeler.cli("--json", "status", "long").stdout
    diff = heeler("diff", "long")
    assert diff["files"] == [{"path": "long", "added": 60_001, "removed": 0}] and "more" not in diff
    assert LONG.replace("\n", "\n+") in diff["diff"]
    assert LONG in (history := heeler("peek", "long", "--history")["screen"])
    assert heeler("peek", "long", "--history", "--last", 99)["screen"] == f"…{history[-99:]}"
    [listed] = Client(heeler.home, heeler.repo).call(operations.Status()).runs
    assert listed.result == LONG[:4000]

    before, inode = (artifact := Path(run["artifact"])).read_bytes(), artifact.stat().st_ino
    latch.open()
    heeler.until(lambda: len(heeler.events("turn.archived")) == 2)
    assert artifact.stat().st_ino == inode
    assert artifact.read_bytes().startswith(before) and b"\nagain\n" in artifact.read_bytes()


def test_a_long_journal_is_listed_whole_and_in_order(heeler):
    heeler("shutdown")
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1500)"
    row = "NULL, '2026-01-01T00:00:00+00:00', 'filler', NULL, NULL, NULL, json_object('i', i)"
    heeler.sql(f"{numbers} INSERT INTO journal SELECT {row} FROM n")

    assert [event["detail"]["i"] for event in heeler.events("filler")] == [*range(1, 1501)]
    lines = [json.loads(line) for line in heeler.cli("events").stdout.splitlines()]
    assert [each["seq"] for each in lines] == [*range(1, len(lines) + 1)] and len(lines) > 1500
    assert heeler("events", "--last", 700)["events"] == lines[-700:]
    assert heeler("events", "--after", 10**6) == {"events": []}
