"""Where hooks and launchers leave word for the supervisor, whether or not it is running.

The folder is flat, with the run in each file's name: a watch on a new subfolder begins too late
to see a file that is written at once.
"""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path

from .files import write_whole
from .home import Home


def post(home: Home, run: str, signal: Mapping[str, object], at: float | None = None) -> None:
    """`at` is when it happened, if that was earlier than now."""
    name = f"{run}.{round(at * 1e9) if at else time.time_ns():020}.{os.getpid()}.json"
    write_whole(home.spool / name, json.dumps(signal).encode())


def pending(home: Home, run: str = "*") -> list[Path]:
    """A run's unread files, oldest first."""
    return sorted(home.spool.glob(f"{run}.{'[0-9]' * 20}.*.json"))


def run_of(path: Path) -> str:
    """The run that a spool file, locator or artifact is named after."""
    return path.name.partition(".")[0]


def time_of(file: Path) -> float:
    return int(file.name.split(".")[1]) / 1e9
