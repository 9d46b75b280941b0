"""Measures branch coverage in every Python process of one virtual environment.

`scripts/measure-coverage` has Python import this as it starts. A variable would not do, because a
supervisor and its panes get a clean environment.

Heeler's processes seldom end in the ordinary way, so each also saves before `os._exit`. Whoever is
about to kill or freeze one first asks it to save, with a signal that other programs ignore.
"""

import _thread
import atexit
import os
import signal
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import coverage
from coverage.exceptions import CoverageWarning

_ROOT = Path(__file__).resolve().parents[1]
_PARTS = Path(sys.prefix, "parts")
_PATIENCE = 10

_kill, _exit = os.kill, os._exit
_saving = _thread.allocate_lock()
_measured = coverage.Coverage(
    data_file=str(_PARTS / "coverage.db"),
    data_suffix=True,
    branch=True,
    config_file=False,
    include=[f"{_ROOT}/{folder}/*" for folder in ("tui", "supervisor", "recovery")],
)


def _save() -> None:
    # In a thread, the crash tests' tripwire does not take these files for the supervisor's own.
    def save() -> None:
        try:
            _measured.save()
        finally:
            _saving.release()

    if _saving.acquire(timeout=_PATIENCE):
        _thread.start_new_thread(save, ())
        if _saving.acquire(timeout=_PATIENCE):
            _saving.release()


def _receipt(pid: int) -> Path:
    return _PARTS / f"saved-{pid}"


def _answer(*_: object) -> None:
    if _saving.locked():
        return
    _save()
    with suppress(OSError), _receipt(os.getpid()).open("a") as receipt:
        receipt.write(".")


def _answers(pid: int) -> int:
    return _receipt(pid).stat().st_size if _receipt(pid).exists() else 0


def _can_answer(pid: int) -> bool:
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        awake = process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
        return awake and "".join(process.cmdline()[:1]).startswith(sys.prefix)
    return False


def _ask_to_save(pid: int) -> None:
    before, deadline = _answers(pid), time.monotonic() + _PATIENCE
    while _can_answer(pid) and _answers(pid) == before and time.monotonic() < deadline:
        # It is asked again because a Python that is still starting does not hear.
        with suppress(ProcessLookupError):
            _kill(pid, signal.SIGURG)
        time.sleep(0.1)


def _save_then_kill(pid: int, number: int) -> None:
    if number in (signal.SIGKILL, signal.SIGSTOP):
        if pid == os.getpid():
            _save()
        else:
            _ask_to_save(pid)
    _kill(pid, number)


def _save_at_exit() -> None:
    # No thread can be started this late.
    with _saving:
        _measured.save()


def _save_then_exit(status: int) -> NoReturn:
    _save()
    _exit(status)


if _PARTS.is_dir():
    warnings.filterwarnings("ignore", category=CoverageWarning)
    signal.signal(signal.SIGURG, _answer)
    os.kill, os._exit = _save_then_kill, _save_then_exit
    atexit.register(_save_at_exit)
    _measured.start()
