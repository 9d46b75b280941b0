"""Many runs and steps, each measured at full size and at a tenth of it."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing

import msgspec
from msgspec.structs import replace

from heeler.supervisor.model.runs import Run
from support.heeler import Heeler
from support.waiting import until

from .peers import Cockpit
from .rig import megabytes, scratch_heeler
from .rows import Row, milliseconds


def _sleepers(heeler: Heeler, count: int) -> None:
    heeler.configure(f"[limits]\nlive_runs = {count}")
    steps = ({"name": f"s{number}", "run": "exec sleep 9999"} for number in range(count))
    heeler.start_plan(*steps, parallel=count)
    until(lambda: _working(heeler) == count, timeout=300)


def _working(heeler: Heeler) -> int:
    return sum(run["state"] == "working" for run in heeler("status")["runs"])


def _ladder(heeler: Heeler, count: int) -> None:
    """Ten columns, in which each step waits for two of the row above."""
    steps = (
        {
            "name": f"s{at}",
            "text": "Do it.",
            "needs": [f"s{n}" for n in (at - 10, at - 9) if n >= 0],
        }
        for at in range(count)
    )
    heeler.start_plan(*steps)


def _history(heeler: Heeler, count: int) -> None:
    """One real closed run, copied in the database: as many real ones would take half an hour."""
    heeler.until_run(heeler.shell("true"), state="closed")
    heeler.start_plan(*({"name": f"s{number}", "text": "Do it."} for number in range(30)))
    heeler("shutdown")
    with closing(sqlite3.connect(heeler.home.database)) as database, database:
        run = msgspec.json.decode(database.execute("SELECT body FROM runs").fetchone()[0], type=Run)
        turn = database.execute("SELECT body FROM turns").fetchone()[0]
        copies = [replace(run, id=f"r{number:07}") for number in range(count - 1)]
        rows = ((copy.id, msgspec.json.encode(copy)) for copy in copies)
        database.executemany("INSERT INTO runs VALUES (?, ?)", rows)
        turns = ((f"{copy.id}/1", turn) for copy in copies)
        database.executemany("INSERT INTO turns VALUES (?, ?)", turns)


def _measure(fill: Callable[[Heeler, int], None], count: int) -> tuple[float, float, float]:
    """Seconds to fill and open the cockpit, its and the supervisor's memory, and a key's p95."""
    with scratch_heeler() as heeler:
        began = time.perf_counter()
        fill(heeler, count)
        with (cockpit := Cockpit(heeler)).open() as terminal:
            seconds = terminal.see("Facts") - began
            time.sleep(2)
            terminal.press("gj", "Facts")
            delays = []
            for key in ("j" * 15 + "k" * 15) * 3:
                time.sleep(0.1)
                # The inspector's heading names the selection, and so is drawn again.
                delays.append(terminal.press(key, "Facts"))
            memory = megabytes(terminal.process, cockpit.supervisor())
    return seconds, memory, milliseconds(delays, 95)


def _rows(what: str, fill: Callable[[Heeler, int], None], count: int) -> Iterator[Row]:
    tenth, whole = _measure(fill, count // 10), _measure(fill, count)
    yield Row(f"{what}: a key's answer, p95", whole[2], "ms", most=50)
    yield Row("  time to set up and show", whole[0], "s", "a tenth", tenth[0], most=10)
    yield Row("  memory", whole[1], "MB", "a tenth", tenth[1], most=10)


def live_runs() -> Iterator[Row]:
    return _rows("200 live runs", _sleepers, 200)


def large_plan() -> Iterator[Row]:
    return _rows("A 5,000-step plan", _ladder, 5000)


def closed_runs() -> Iterator[Row]:
    return _rows("10,000 closed runs", _history, 10_000)


def restart() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        _sleepers(heeler, 100)
        delays = []
        for _ in range(5):
            heeler.kill_supervisor()
            began = time.perf_counter()
            until(lambda: _working(heeler) == 100 and not heeler.residue())
            delays.append(time.perf_counter() - began)
    yield Row("Supervisor restart with 100 live runs", milliseconds(delays), "ms", most=2000)
