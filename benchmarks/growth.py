"""What grows with use: large results and patches, and branches."""

import shlex
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from support.heeler import Heeler
from support.repos import commit, git

from .peers import Cockpit
from .rig import scratch_heeler
from .rows import Row


@contextmanager
def _peak(pid: int) -> Iterator[list[float]]:
    """Its one entry is the process's largest size so far, in MB."""
    peak, done = [0.0], threading.Event()

    def sample() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while not done.wait(0.002):
                peak[0] = max(peak[0], process.memory_info().rss / 2**20)

    (thread := threading.Thread(target=sample)).start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()


def _command(heeler: Heeler, *words: str) -> float:
    options = {"cwd": heeler.repo, "env": heeler.environment, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([heeler.program, *words], **options) as done, _peak(done.pid) as peak:
        assert done.wait() == 0
    return peak[0]


def _memory(megabytes: int) -> dict[str, float]:
    with scratch_heeler() as heeler:
        line = "A line of a result, which is also a file in the worktree.\n"
        (file := heeler.folder / "result").write_text(line * (megabytes * 2**20 // len(line) + 1))
        name = shlex.quote(str(file))
        heeler.agent("large", f"cp {name} .; heeler report --result-file {name}; sleep 9999")
        with _peak(heeler("info")["supervisor_pid"]) as supervisor:
            heeler("start", "--agent", "large", "--name", "large", "Say much.")
            heeler.until_event("turn.archived")
            asked = (
                "status",
                "status --json",
                "result large",
                "diff large",
                "peek large --history",
            )
            found = {f"heeler {words}": _command(heeler, *words.split()) for words in asked}
            with Cockpit(heeler).open() as terminal, _peak(terminal.process.pid) as cockpit:
                terminal.see("Facts")
                for key in "]]]]":
                    terminal.press(key, "Facts")
                    time.sleep(1)
        return found | {
            "the cockpit, through each tab": cockpit[0],
            "the supervisor": supervisor[0],
        }


def large_result() -> Iterator[Row]:
    small = _memory(0)
    for what, peak in _memory(50).items():
        yield Row(f"50 MB result: {what}", peak, "MB", "one line", small[what], most=2)


def _clearing(count: int) -> float:
    """All change one file. A third are merged, a third squashed by hand, and a third left."""
    with scratch_heeler() as heeler:
        repo = heeler.repo
        commit(repo, {"shared": "".join(f"line {number}\n" for number in range(count * 4))})
        first = (repo / "shared").read_text()
        for number in range(count):
            git(repo, "switch", "--create", f"heeler/runs/b{number}", "main")
            commit(repo, {"shared": first.replace(f"line {number * 4}\n", f"changed {number}\n")})
        git(repo, "switch", "main")
        for number in range(count):
            if number % 3:
                how = "--squash" if number % 3 == 1 else "--no-ff"
                git(repo, "merge", "--no-commit", how, f"heeler/runs/b{number}")
                git(repo, "commit", "--message", f"Take {number}")
        heeler("info")
        began = time.perf_counter()
        deleted = heeler("gc", "--branches", "--yes")["branches"]
        assert len(deleted) == count - len(range(0, count, 3))
        return time.perf_counter() - began


def branches() -> Iterator[Row]:
    yield Row("gc --branches with 200 branches", _clearing(200), "s", "a tenth", _clearing(20), 10)
