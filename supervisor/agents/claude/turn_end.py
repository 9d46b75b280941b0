"""Tells whether a Stop really ended a turn.

Any other Stop hook may send the model back to work. That is known only after all of them have
returned, when Claude Code writes a summary of them in the transcript.
"""

import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...system import processes
from ..events import Event, NotYet
from ..json_lines import newest_first
from . import status

_FLUSH_SECONDS = 1


class _Line(Struct, rename="camel"):
    type: str
    timestamp: datetime
    subtype: str | None = None
    hook_errors: list[Any] | None = None
    failed_hook_error_indexes: list[Any] | None = None
    hook_additional_context: Any = None
    prevented_continuation: bool | None = None

    @property
    def sends_back(self) -> bool:
        # A hook that merely failed is among the errors too.
        objections = len(self.hook_errors or ()) - len(self.failed_hook_error_indexes or ())
        wanted = objections > 0 or self.hook_additional_context
        return bool(wanted and not self.prevented_continuation)


def goes_on(stop: Event, transcript: Path, status_file: Path) -> bool:
    """Raises `NotYet` while the summary may still come."""
    may_come = not stop.final and _may_write(stop, status_file)  # Asked first, so none is missed.
    if summary := _summary(transcript, stop.at):
        return summary.sends_back
    if may_come:
        raise NotYet
    return False


def _may_write(stop: Event, status_file: Path) -> bool:
    if not processes.began_before(stop.pid, stop.at):
        return False
    busy, changed = status.read(status_file).doing == "busy", stop.at
    with suppress(OSError):
        changed = max(changed, status_file.stat().st_mtime)
    return busy or abs(time.time() - changed) < _FLUSH_SECONDS


def _summary(transcript: Path, stopped: float) -> _Line | None:
    """The first since that moment. Later turns may have followed it."""
    found = None
    for line in newest_first(transcript, _Line):
        summary = line.subtype == "stop_hook_summary"
        # Its times are cut to milliseconds. A queued prompt has the time when it was typed.
        if line.timestamp.timestamp() < stopped - 0.001:
            if summary or line.type == "assistant":
                break
        elif summary:
            found = line
    return found
