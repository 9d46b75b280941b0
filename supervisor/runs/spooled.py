"""Reads the spool's files as signals. Whoever uses one deletes its file afterwards."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from ...recovery import spool
from ...recovery.database import insists
from ...recovery.errors import ran_out
from ...recovery.home import Home
from ..agents import catalog, events
from ..engine import Engine
from ..model.runs import Run
from ..model.signals import Ready, Signal

log = logging.getLogger(__name__)

_PAUSE, _TRIES = 0.015, 70


class Spooled(NamedTuple):
    signal: Signal
    at: datetime
    long_text: BinaryIO | None = None
    """The whole of a result that is too long for memory. The signal has its beginning."""


async def of_run(engine: Engine, run_id: str, file: Path) -> Spooled | None:
    """Raises `NotYet` after a second. The sweep then brings the file up again."""
    if not spool.is_event(file):
        found = signal_in(file)
        if found and engine.store.runs[run_id].sandbox and isinstance(found.signal, Ready):
            # Or it could pass for another parent, and have any file read as its transcript.
            return found._replace(signal=Ready())
        return found
    for _ in range(_TRIES):
        run = engine.store.runs[run_id]
        try:
            return await asyncio.to_thread(event_in, engine.home, file, run)
        except events.NotYet:
            if not run.state.live:
                return None
        await asyncio.sleep(_PAUSE)
    raise events.NotYet


def event_in(home: Home, file: Path, run: Run | None) -> Spooled | None:
    """What its agent's adapter makes of a hook's event, if anything."""
    with _set_aside_if_unreadable(file):
        event = events.read(home, file, run)
        [agent] = (each for each in catalog.adapters() if each.name == event.agent)
        if run and run.sandbox:
            event = agent.from_sandbox(event) if agent.name == run.agent else None
        if event and (signal := agent.hear(event)):
            # An adapter passes on fields as it finds them, and the wrong type must not be stored.
            signal = msgspec.convert(msgspec.to_builtins(signal), Signal)
            return Spooled(signal, datetime.fromtimestamp(event.at, UTC))
    return None


def signal_in(file: Path) -> Spooled | None:
    with _set_aside_if_unreadable(file):
        data, long_text = _read(file)
        at = datetime.fromtimestamp(spool.time_of(file), UTC)
        return Spooled(msgspec.json.decode(data, type=Signal), at, long_text)
    return None


def _read(file: Path) -> tuple[str, BinaryIO | None]:
    try:
        return spool.read(file)
    except OSError as error:
        if not (ran_out(error) and insists()):
            raise
        # There is no room for a copy of a long result, and the run must be stopped all the same.
        return file.read_text("utf-8", "replace"), None


@contextmanager
def _set_aside_if_unreadable(file: Path) -> Iterator[None]:
    """Or it would hold up all that comes after it."""
    try:
        yield
    except events.NotYet:
        raise
    except Exception as error:
        if ran_out(error):
            raise
        if file.exists():
            log.warning("unreadable signal %s: %r", file.name, error)
            file.rename(file.with_suffix(".unreadable"))
