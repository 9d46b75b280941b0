"""Pictures of the Recovery screen."""

import pytest

from heeler.supervisor.api import operations
from heeler.supervisor.api.client import ShutDown
from support import scenes
from support.scenes import LARGE, MEDIUM, SMALL

RECOVERY = "4 |Add POST /orders| "


@pytest.mark.parametrize("size", [SMALL, MEDIUM, LARGE], ids=["80x24", "120x40", "200x50"])
def test_residue(picture, size):
    assert picture(scenes.cockpit(scenes.busy()), size, RECOVERY)


@pytest.mark.parametrize(
    ("keys", "showing"),
    [
        pytest.param("D", "Type r4f21aa", id="discard"),
        pytest.param("j x", "Clean up auth-map?", id="clean"),
    ],
)
def test_after(picture, keys, showing):
    assert picture(scenes.cockpit(scenes.busy()), SMALL, RECOVERY + keys, [showing])


def test_no_residue(picture):
    assert picture(scenes.cockpit(scenes.update()), SMALL, "4", ["Nothing is left over"])


def test_shut_down(picture):
    app = scenes.cockpit(scenes.update(), answers={operations.WatchResidue: ShutDown()})
    assert picture(app, SMALL, "4", ["was shut down"])
