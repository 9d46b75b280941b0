"""Drives a cockpit inside the test's process, without a terminal."""

import asyncio
import gc
import time
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

from textual._compositor import Compositor

from heeler.tui.app import GARBAGE_BETWEEN_COLLECTIONS
from heeler.tui.connection import Connection
from support.scenes import SMALL

_PATIENCE = 60
_unanswered = set()
"""What the screens have asked for and not yet taken in."""


@contextmanager
def surroundings():
    """Run the app within this.

    Textual paints each change, even for no terminal. Here only `shown` and a picture paint. The
    collector is set as the real cockpit sets it.
    """
    in_thread, thresholds = Connection._in_thread, gc.get_threshold()

    def counted(connection, ask, *takers):
        def take(taker, answer):
            taker(answer)
            _unanswered.discard(ask)

        _unanswered.add(ask)
        in_thread(connection, ask, *(partial(take, taker) for taker in takers))

    def paint_if_asked(compositor, full=False, *, paint=Compositor.render_update, **options):
        compositor._dirty_regions.clear()
        return paint(compositor, full, **options) if full else None

    gc.set_threshold(GARBAGE_BETWEEN_COLLECTIONS)
    try:
        with (
            patch.object(Compositor, "render_update", paint_if_asked),
            patch.object(Connection, "_in_thread", counted),
        ):
            yield
    finally:
        gc.set_threshold(*thresholds)
        _unanswered.clear()


def drive(app, story, size=SMALL):
    """Run the app, and `story` with its pilot."""

    async def run():
        async with app.run_test(size=size) as pilot:
            await story(pilot)

    with surroundings():
        asyncio.run(run())


def shown(app):
    """The text of the whole screen, painted as for a picture."""
    painted = app.screen._compositor.render_update(True, screen_stack=app._background_screens)
    return "\n".join("".join(strip.text for strip in row) for row in painted.strips)


async def until(pilot, condition=lambda: True, what="the condition", pause=0.001):
    """Wait until every answer has been taken in and the condition holds.

    Between looks it waits `pause` seconds, or with None until the process is idle.
    """
    deadline = time.monotonic() + _PATIENCE
    await pilot.pause(pause)
    while _unanswered or not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{shown(pilot.app)}"
        await pilot.pause(pause)


async def see(pilot, *texts):
    """Wait until the app is at rest, and shows these texts."""

    def showing():
        screen = shown(pilot.app) if texts else ""
        return all(text in screen for text in texts)

    await until(pilot, showing, texts, pause=None)
