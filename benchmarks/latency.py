"""How soon a step follows its blocker, and how soon a result reaches its parent."""

import time
from collections.abc import Iterator
from itertools import pairwise

from support import puppets
from support.heeler import Heeler
from support.puppets import Puppet
from support.repos import commits

from .rig import scratch_heeler, seconds_to_run
from .rows import Row, milliseconds

_SAMPLES = 40


def result_to_parent() -> Iterator[Row]:
    """From before a subagent's signal is written, until its parent has recorded the message."""
    with scratch_heeler() as heeler:
        puppets.install(heeler)
        lead = Puppet.start(heeler, "--profile", "lead")
        child = Puppet(heeler, lead("start", "--profile", "scout", "Look."))
        delays = []
        for number in range(_SAMPLES):
            began = time.time()
            child.signal("result", text=f"Answer {number}.")
            lead.hear(f"Answer {number}.")
            child.until(delivery="delivered")
            delays.append(lead.transcript.stat().st_mtime - began)
            lead("send", child.id, f"Question {number}.")
            child.hear(f"Question {number}.")
    yield Row("A result written to delivered, p50", milliseconds(delays), "ms", most=100)


def step_to_dependent() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        ours, bare = milliseconds(_chain(heeler)), milliseconds(_by_hand(heeler))
    yield Row("A step's end to its dependent's start, p50", ours, "ms", "git+tmux", bare, most=8)


def _chain(heeler: Heeler) -> list[float]:
    """From a script's last command to its dependent's first, along a chain of worktree steps."""
    names = [f"s{number}" for number in range(_SAMPLES + 1)]
    steps = [
        {
            "name": name,
            "needs": names[max(number - 1, 0) : number],
            "run": f': >"$MARKS/{name}.began"; {commits(name)}; : >"$MARKS/{name}.ended"',
        }
        for number, name in enumerate(names)
    ]
    heeler("plan", "run", heeler.plan_file(*steps), env={"MARKS": str(heeler.folder)})
    heeler.wait_plan()

    def when(mark: str) -> float:
        return (heeler.folder / mark).stat().st_mtime

    return [when(f"{after}.began") - when(f"{before}.ended") for before, after in pairwise(names)]


def _by_hand(heeler: Heeler) -> list[float]:
    options = {"cwd": heeler.repo, "env": heeler.environment}
    window = ["tmux", "-S", heeler.home.tmux_socket, "new-window", "-d", "sleep", "99"]
    return [
        seconds_to_run(["git", "worktree", "add", "-q", heeler.folder / f"w{number}"], **options)
        + seconds_to_run(window, **options)
        for number in range(_SAMPLES)
    ]
