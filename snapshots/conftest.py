"""Keeps the pictures in snapshots/pictures/, and the same on every machine."""

import time
from functools import partial
from pathlib import Path

import pytest
import syrupy.utils
from pytest_textual_snapshot import SVGImageExtension

from support import headless
from support.scenes import PHONE

PICTURES = Path(__file__).parent / "pictures"

syrupy.utils.SNAPSHOT_DIRNAME = PICTURES.name
SVGImageExtension.dirname = classmethod(
    lambda cls, *, test_location: str(PICTURES / test_location.basename)
)


@pytest.fixture(autouse=True)
def plain_surroundings():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NO_COLOR", raising=False)
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def picture(snap_compare):
    def compare(app, size, keys="", showing=()):
        """Each key waits for the answers that are due. Among them, |TEXT| waits for that text."""

        async def prepare(pilot):
            see = partial(headless.see, pilot)
            await see("Cockpit" if size == PHONE else "shop · main")
            for at, part in enumerate(keys.split("|")):
                if at % 2:
                    await see(part)
                    continue
                for key in part.split():
                    await pilot.press(key)
                    await see()
            await see(*showing)
            for field in app.screen.query("Input, TextArea"):
                field.cursor_blink = False

        with headless.surroundings():
            return snap_compare(app, terminal_size=size, run_before=prepare)

    return compare
