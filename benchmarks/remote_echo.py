"""A key's echo in the tile of a run on a host."""

import shlex
import subprocess
import time
from collections.abc import Iterator

from support.hosts import Box

from .peers import PANE, READY, Cockpit
from .rig import scratch_heeler
from .rows import Row, milliseconds

_ROUND_TRIP = 0.05


def over_ssh() -> Iterator[Row]:
    """The round trip is that of `cat` over the same link, which is slowed by 50 ms."""
    with scratch_heeler() as heeler:
        box = Box(heeler, round_trip=_ROUND_TRIP, places=9)
        for _ in range(9):
            run = heeler.shell(f"exec {shlex.join(PANE)} busy", "--host", "box")
            heeler.until_screen(run, READY)
        round_trip = milliseconds(_round_trips(box))
        cockpit = Cockpit(heeler)
        with cockpit.open() as terminal:
            terminal.see(READY)
            cockpit.focus(terminal)
            added = [seconds - round_trip / 1000 for seconds in terminal.echoes()]
    yield Row("A round trip to the host, p50", round_trip, "ms")
    yield Row("  a key's echo adds, 9 busy panes, p50", milliseconds(added), "ms", most=15)
    yield Row("  and at p95", milliseconds(added, 95), "ms", most=15)


def _round_trips(box: Box) -> list[float]:
    command, delays = ["ssh", "-F", box.ssh_config, box.name, "cat"], []
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cat:
        assert cat.stdin and cat.stdout
        for _ in range(21):
            began = time.perf_counter()
            cat.stdin.write(b".")
            cat.stdout.read(1)
            delays.append(time.perf_counter() - began)
    return delays[1:]
