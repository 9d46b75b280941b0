"""Work in a guest's workspace that goes on when its caller hangs up: one job at a time in each."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ....recovery.errors import HeelerError
from ...api.wire import RESTARTING
from ...system import interruptions
from .sites import Site

_T = TypeVar("_T")

Halted = Callable[[], bool]


@dataclass
class _Job:
    name: str
    halted: bool = False
    task: asyncio.Task[Any] = field(init=False)


_jobs: dict[Path, _Job] = {}


async def do(site: Site, name: str, work: Callable[[Halted], Coroutine[Any, Any, _T | None]]) -> _T:
    """Join the job of this name, or begin it in place of any other. `work` gives way as None."""
    while (job := _jobs.get(site.folder)) and (job.name != name or job.halted):
        await halt(site, job.name)
    if not job:
        job = _jobs[site.folder] = _Job(name)
        job.task = site.engine.track(_work(site, job, work))
        job.task.add_done_callback(lambda task: task.cancelled() or task.exception())
    if (answer := await asyncio.shield(job.task)) is None:
        raise HeelerError(RESTARTING, "It was broken off, and can be asked for again.")
    return answer


async def _work(
    site: Site, job: _Job, work: Callable[[Halted], Coroutine[Any, Any, _T | None]]
) -> _T | None:
    def halted() -> bool:
        return job.halted or site.engine.shutting_down

    try:
        with interruptions.scope(halted):
            return await work(halted)
    except (HeelerError, OSError):
        if not halted():
            raise
        return None
    finally:
        del _jobs[site.folder]


async def halt(site: Site, name: str) -> None:
    if (job := _jobs.get(site.folder)) and job.name == name:
        job.halted = True
        site.engine.store.touch()
        with suppress(HeelerError, OSError):
            await asyncio.shield(job.task)
