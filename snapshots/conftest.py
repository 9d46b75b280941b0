"""Keeps the pictures in snapshots/pictures/, and the same on every machine."""

import time
from pathlib import Path

import pytest
import syrupy.utils
from pytest_textual_snapshot import SVGImageExtension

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
