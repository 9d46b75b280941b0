"""Trial merges among nine worktrees of a large repository: their cost at rest, and their delay."""

import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from .rig import add_many_files, cpu_percent, scratch_heeler
from .rows import Row


def nine_worktrees() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        names = add_many_files(heeler.repo)
        runs = [heeler.shell(f"echo {n} >> {names[n]}; exec sleep 3600") for n in range(9)]
        runs = [heeler.until_run(run, state="working") for run in runs]
        time.sleep(15)
        supervisor = psutil.Process(heeler("info")["supervisor_pid"])
        yield Row("CPU, 9 quiet worktrees of 20,000 files", cpu_percent([supervisor]), "%", most=1)
        began = time.perf_counter()
        Path(runs[0]["worktree"], names[1]).write_text("Another edit.\n")
        heeler.until_run(runs[0], clashes=[{"with": runs[1]["id"], "files": [names[1]]}])
        yield Row("  from an edit there to its clash", time.perf_counter() - began, "s", most=10)
