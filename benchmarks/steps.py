"""How soon a step follows its blocker, and what a step costs the supervisor."""

import time
from collections.abc import Iterator, Sequence
from itertools import pairwise

import psutil

from support.heeler import Heeler
from support.repos import commits

from .rig import add_many_files, scratch_heeler, seconds_to_run
from .rows import Row, milliseconds

_SCRATCH_STEPS = 100


def small_repository() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        yield _delay(heeler, "A step's end to its dependent's start, p50", 40, 0, most=5)
    with scratch_heeler() as heeler:
        yield _delay(heeler, "  where the blocker worked for a second", 20, 1, most=5)


def large_repository() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        add_many_files(heeler.repo)
        yield _delay(heeler, "The same with 20,000 files, after 5 s of work", 7, 5, most=0.5)


def sandboxed() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        heeler.configure(f'[sandbox]\nwrite = ["{heeler.folder}/marks"]\nenv = ["MARKS"]')
        delays = [
            milliseconds(chain(heeler, [f"{kind}{n}" for n in range(21)], 0, sandbox=kind == "in"))
            for kind in ("in", "out")
        ]
    yield Row(
        "A sandboxed step's end to its dependent's start, p50",
        delays[0],
        "ms",
        "no sandbox",
        delays[1],
    )


def scratch_steps() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        supervisor = psutil.Process(heeler("info")["supervisor_pid"])
        before = sum(supervisor.cpu_times()[:2])
        steps = (
            {"name": f"s{n}", "run": "true", "workspace": "scratch"} for n in range(_SCRATCH_STEPS)
        )
        heeler.run_plan(*steps, parallel=1)
        used = sum(supervisor.cpu_times()[:2]) - before
    yield Row("The supervisor's CPU for each scratch step", used / _SCRATCH_STEPS * 1000, "ms")


def _delay(heeler: Heeler, measure: str, samples: int, work: int, *, most: float) -> Row:
    names = [f"s{number}" for number in range(samples + 1)]
    ours, bare = chain(heeler, names, work), [_by_hand(heeler, name, work) for name in names]
    return Row(measure, milliseconds(ours), "ms", "git+tmux", milliseconds(bare), most=most)


def chain(
    heeler: Heeler,
    names: list[str],
    work: int,
    *,
    sandbox: bool = False,
    hosts: Sequence[str] = ("local",),
) -> list[float]:
    """From a script's last command to its dependent's first, along a chain of worktree steps."""
    pause = f"sleep {work}; " * bool(work)
    steps = [
        {
            "name": name,
            "host": hosts[number % len(hosts)],
            "needs": names[max(number - 1, 0) : number],
            "run": f': >"$MARKS/{name}.began"; {pause}{commits(name)}; : >"$MARKS/{name}.ended"',
        }
        for number, name in enumerate(names)
    ]
    plan = heeler.plan_file(*steps, sandbox=sandbox)
    (marks := heeler.folder / "marks").mkdir(exist_ok=True)
    heeler.wait_plan(heeler("plan", "run", plan, env={"MARKS": str(marks)})["name"])

    def when(mark: str) -> float:
        return (marks / mark).stat().st_mtime

    return [when(f"{after}.began") - when(f"{before}.ended") for before, after in pairwise(names)]


def _by_hand(heeler: Heeler, name: str, work: int) -> float:
    time.sleep(work)  # The disk gets as long to settle as it did between the steps.
    options = {"cwd": heeler.repo, "env": heeler.environment}
    worktree = ["git", "worktree", "add", "-q", heeler.folder / name]
    window = ["tmux", "-S", heeler.home.tmux_socket, "new-window", "-d", "sleep", "99"]
    return seconds_to_run(worktree, **options) + seconds_to_run(window, **options)
