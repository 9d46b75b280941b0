"""Tells which runs' spool files, locators or artifacts have changed on disk."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

import watchfiles

from .files import make_folder
from .home import Home
from .spool import run_of


async def changed_runs(home: Home, stop: asyncio.Event) -> AsyncIterator[set[str]]:
    """It ends when a folder is deleted, since a watch does not pass to the next of that name."""
    folders = [make_folder(folder) for folder in (home.spool, home.locators, home.artifacts)]
    # The default debounce would sit on an event for 1.6 s while any other run keeps writing.
    async for changes in watchfiles.awatch(
        *folders, watch_filter=None, debounce=50, step=50, stop_event=stop
    ):
        if any(Path(path) in folders for change, path in changes if change is change.deleted):
            return
        yield {run_of(Path(path)) for _, path in changes}
