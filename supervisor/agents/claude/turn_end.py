"""Tells whether a Stop really ended a turn. Hooks import this.

Any other Stop hook may send the model back to work, and that is known only after all of them,
this one too, have returned. So a process stays behind to see, and later hooks wait for it.
"""

import fcntl
import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from ....recovery.files import open_private
from . import status
from .usage import entries_after

_LOCK = "settling.lock"
_PAUSE = 0.01
_FLUSH_SECONDS = 1
# The user's Stop hooks may take minutes, and a prompt that is typed meanwhile must not.
_PATIENCE = 3


def in_background(folder: Path, work: Callable[[], None]) -> None:
    with open_private(folder / _LOCK) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.fork():
            return
        os.setsid()
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        work()


def wait(folder: Path) -> None:
    """Until the last turn's end has been signalled."""
    deadline = time.monotonic() + _PATIENCE
    with open_private(folder / _LOCK) as lock:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(_PAUSE)
    return None


def goes_on(transcript: Path, offset: int, stopped: float, pid: int) -> bool:
    """Waits for what the Stop hooks decided, which follows `offset` in the transcript."""
    status_file = status.file_of(os.environ, pid)
    last_busy = time.monotonic()
    while time.monotonic() - last_busy < _FLUSH_SECONDS:
        entries, offset = entries_after(transcript, offset, b'"stop_hook_summary"')
        for entry in entries:
            summary = entry.get("subtype") == "stop_hook_summary"
            if summary and datetime.fromisoformat(entry["timestamp"]).timestamp() >= stopped:
                return _sends_back(entry)
        if status.read(status_file).doing == "busy":
            with suppress(ProcessLookupError):
                os.kill(pid, 0)
                last_busy = time.monotonic()
        time.sleep(_PAUSE)
    return False


def _sends_back(summary: dict[str, Any]) -> bool:
    # A hook that merely failed is among the errors too.
    objections = len(summary.get("hookErrors", ())) - len(summary.get("failedHookErrorIndexes", ()))
    wanted = objections > 0 or summary.get("hookAdditionalContext")
    return bool(wanted and not summary.get("preventedContinuation"))
