"""Trial merges among nine worktrees of a large repository: their cost at rest, and their delay."""

import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from support.repos import commit

from .rig import cpu_percent, scratch_heeler
from .rows import Row

_FILES, _FILES_A_FOLDER = 20_000, 10


def nine_worktrees() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        names = [f"{n // 500}/{n // _FILES_A_FOLDER}/{n}.txt" for n in range(_FILES)]
        commit(heeler.repo, {name: f"{name}\n" for name in names})
        runs = [heeler.shell(f"echo {n} >> {names[n]}; exec sleep 3600") for n in range(9)]
        runs = [heeler.until_run(run, state="working") for run in runs]
        time.sleep(15)
        supervisor = psutil.Process(heeler("info")["supervisor_pid"])
        yield Row("CPU, 9 quiet worktrees of 20,000 files", cpu_percent([supervisor]), "%", most=1)
        began = time.perf_counter()
        Path(runs[0]["worktree"], names[1]).write_text("Another edit.\n")
        heeler.until_run(runs[0], clashes=[{"with": runs[1]["id"], "files": [names[1]]}])
        yield Row("  from an edit there to its clash", time.perf_counter() - began, "s", most=10)
