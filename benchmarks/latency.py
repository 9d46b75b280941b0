"""Measures how soon a result reaches its parent, and how soon a step follows its blocker.

Usage: python benchmarks/latency.py [SAMPLES]
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import puppets
from support.heeler import Heeler
from support.puppets import Puppet
from support.repos import commits


def result_to_parent(heeler: Heeler, samples: int) -> list[float]:
    """From before a subagent's signal is written, until its parent has recorded the message."""
    puppets.install(heeler)
    lead = Puppet.start(heeler, "--profile", "lead")
    child = Puppet(heeler, lead("start", "--profile", "scout", "Look."))
    delays = []
    for number in range(samples):
        began = time.time()
        child.signal("result", text=f"Answer {number}.")
        lead.hear(f"Answer {number}.")
        child.until(delivery="delivered")
        delays.append(lead.transcript.stat().st_mtime - began)
        lead("send", child.id, f"Question {number}.")
        child.hear(f"Question {number}.")
    return delays


def step_to_dependent(heeler: Heeler, samples: int) -> list[float]:
    """From a script's last command to its dependent's first, along a chain of worktree steps."""
    names = [f"s{number}" for number in range(samples + 1)]
    steps = [
        {
            "name": name,
            "needs": names[max(number - 1, 0) : number],
            "run": f': >"$MARKS/{name}.began"; {commits(name)}; : >"$MARKS/{name}.ended"',
        }
        for number, name in enumerate(names)
    ]
    heeler("plan", "run", heeler.plan_file(*steps), env={"MARKS": str(heeler.folder)})
    while heeler.cli("plan", "wait", "work", "--timeout", 60, "--json", code=None).returncode == 4:
        pass
    heeler.wait_plan()

    def when(mark: str) -> float:
        return (heeler.folder / mark).stat().st_mtime

    return [when(f"{after}.began") - when(f"{before}.ended") for before, after in pairwise(names)]


def report(title: str, measure: Callable[[Heeler, int], list[float]], samples: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        heeler = Heeler(Path(folder).resolve())
        try:
            delays = measure(heeler, samples)
        finally:
            heeler.close()
    cuts = statistics.quantiles(delays, n=100, method="inclusive")
    print(f"{title:<20} p50 {cuts[49] * 1000:5.0f} ms   p95 {cuts[94] * 1000:5.0f} ms", flush=True)


def main() -> None:
    samples = int(sys.argv[1]) if sys.argv[1:] else 50
    print(f"{samples} samples each, {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    report("Result to parent", result_to_parent, samples)
    report("Step to dependent", step_to_dependent, samples)


if __name__ == "__main__":
    main()
