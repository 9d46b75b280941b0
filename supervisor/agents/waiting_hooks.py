"""Gives the operator's answer to a hook that waits beside a permission dialog.

The hook reads a named pipe, `.PID.ask`, and then prints `.PID.answer` if that exists. The answer
does not go through the pipe, because a sandbox that forbids writing files still allows that.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...recovery.files import write_whole
from ...recovery.home import Home
from ..model.permissions import Permission
from ..sandbox import untrusted
from .events import Event

WAITS = "HEELER_HOOK_WAITS"
"""The variable that makes `hook.sh` wait."""
LONGEST_WAIT = 24 * 86400
"""In seconds. As milliseconds, it still fits a JavaScript timer."""

_SECONDS_TO_BE_HEARD = 5


def request_of(event: Event, tool: str, arguments: dict[str, Any]) -> Permission | None:
    """None if its hook does not wait, as in a pane that an earlier release started."""
    if not (event.run and _pipe(event.home, event.run.id, event.hook)):
        return None
    return Permission(id=f"{event.hook}-{round(event.at * 1000):x}", tool=tool, arguments=arguments)


def asked_at(request: Permission) -> float:
    return int(request.id.partition("-")[2], 16) / 1000


def reply(home: Home, run: str, request: Permission, answer: bytes) -> bool:
    """Whether its hook was still waiting."""
    pipe = _pipe(home, run, request.id.partition("-")[0])
    # A later hook may have the same pid.
    return bool(pipe and pipe.lstat().st_mtime <= asked_at(request) + 0.001 and _ring(pipe, answer))


def release(event: Event, *, own: bool = False) -> None:
    """Let go of the hooks whose dialogs were answered in the pane, and with `own` of this one."""
    if not (run := event.run):
        return
    awaited = run.permission and run.permission.id.partition("-")[0]
    for pipe in (each for folder in _folders(event.home, run.id) for each in folder.glob(".*.ask")):
        hook = pipe.stem.lstrip(".")
        with suppress(OSError):
            heard = pipe.lstat().st_mtime < event.at - _SECONDS_TO_BE_HEARD
            if (own and hook == event.hook) or (heard and hook != awaited):
                _ring(pipe, None)


def _folders(home: Home, run: str) -> tuple[Path, ...]:
    """The others are for a run that may write only in its `HEELER_SPOOL`, as in a sandbox."""
    return home.run_folder(run), home.spool / run, home.live_sandboxes / run / "spool"


def _pipe(home: Home, run: str, hook: str) -> Path | None:
    pipes = (folder / f".{hook}.ask" for folder in _folders(home, run))
    return next((each for each in pipes if hook.isdigit() and each.is_fifo()), None)


def _ring(pipe: Path, answer: bytes | None) -> bool:
    try:
        descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:  # Nobody reads it.
        pipe.unlink(missing_ok=True)
        return False
    try:
        if not stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            return False
        if answer and untrusted.is_theirs(pipe):
            untrusted.UntrustedFolder(pipe.parent).write(f"{pipe.stem}.answer", answer)
        elif answer:
            write_whole(pipe.with_suffix(".answer"), answer, durable=False)
        os.write(descriptor, b"\n")
    except BrokenPipeError:
        return False
    finally:
        os.close(descriptor)
    pipe.unlink(missing_ok=True)
    return True
