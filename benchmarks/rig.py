"""What the measurements share: a scratch Heeler, a bare terminal, and meters."""

import fcntl
import os
import random
import struct
import subprocess
import tempfile
import termios
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil

from support.heeler import Heeler
from support.repos import commit


@contextmanager
def scratch_heeler() -> Iterator[Heeler]:
    with tempfile.TemporaryDirectory() as folder:
        heeler = Heeler(Path(folder).resolve())
        try:
            yield heeler
        finally:
            heeler.close()


def add_many_files(repo: Path) -> list[str]:
    """20,000 of them, ten to a folder."""
    names = [f"{n // 500}/{n // 10}/{n}.txt" for n in range(20_000)]
    commit(repo, {name: f"{name}\n" for name in names})
    return names


class Terminal:
    """A 200x50 pseudo-terminal that draws nothing, so that it adds no delay of its own."""

    def __init__(self, command: Sequence[str], cwd: Path, environment: Mapping[str, str]) -> None:
        self._ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        self._seen = bytearray()
        self._arrived = threading.Condition()
        self._letters = map(chr, range(0x100, 0x250))
        self.opened = time.perf_counter()
        self.process = psutil.Popen(
            command,
            cwd=cwd,
            env={**environment, "TERM": "xterm-256color", "COLORTERM": "truecolor"},
            preexec_fn=lambda: os.login_tty(theirs),
        )
        os.close(theirs)
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def _read(self) -> None:
        with suppress(OSError):
            while data := os.read(self._ours, 2**16):
                with self._arrived:
                    self._seen += data
                    del self._seen[: -(2**20)]
                    self._arrived.notify()

    def see(self, text: str, times: int = 1) -> float:
        """When the text came, since the last key."""
        with self._arrived:
            if not self._arrived.wait_for(lambda: self._seen.count(text.encode()) >= times, 60):
                raise TimeoutError(f"no {text!r} in {bytes(self._seen[-3000:])!r}")
        return time.perf_counter()

    def press(self, key: str, answer: str) -> float:
        """Seconds from a key to its answer."""
        with self._arrived:
            self._seen.clear()
        began = time.perf_counter()
        os.write(self._ours, key.encode())
        return self.see(answer) - began

    def echoes(self, samples: int = 200) -> list[float]:
        """Each key is a letter that has not been on the screen, typed at a person's pace."""
        pace, delays = random.Random(1), []
        for _, letter in zip(range(samples), self._letters, strict=False):
            time.sleep(pace.uniform(0.06, 0.2))
            delays.append(self.press(letter, letter))
        return delays


def cpu_percent(processes: Sequence[psutil.Process], seconds: float = 20) -> float:
    """Of one core, with the commands that they ran meanwhile."""

    def used() -> float:
        return sum(sum(process.cpu_times()[:4]) for process in processes)

    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds * 100


def megabytes(*processes: psutil.Process) -> float:
    return sum(process.memory_info().rss for process in processes) / 2**20


def seconds_to_run(command: Sequence[str | Path], **options: object) -> float:
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, **options)
    return time.perf_counter() - began
