"""Pictures of the Board screen."""

import pytest

from heeler.supervisor.api.client import ShutDown
from support import scenes
from support.scenes import LARGE, MEDIUM, SMALL

BOARD = "2 |translate| "


@pytest.mark.parametrize("size", [SMALL, MEDIUM, LARGE], ids=["80x24", "120x40", "200x50"])
def test_cards(picture, size):
    assert picture(scenes.cockpit(scenes.team()), size, BOARD + "f" * (size != SMALL))


@pytest.mark.parametrize(
    ("keys", "showing"),
    [
        pytest.param("j enter k", "Write the guide.", id="opened"),
        pytest.param("j enter k ]", "held by", id="opened_facts"),
        pytest.param("j enter k ] ] |step.working|", "refunds", id="opened_log"),
        pytest.param("j enter k s", "Set the status", id="set_status"),
        pytest.param("slash h o t", "hotfix", id="search"),
        pytest.param("slash z enter", "No plan matches", id="no_match"),
        pytest.param("R", "/code/site", id="repositories"),
        pytest.param("C", "Closed with no commit", id="check"),
        pytest.param("D", "for good", id="remove"),
    ],
)
def test_after(picture, keys, showing):
    assert picture(scenes.cockpit(scenes.team()), SMALL, BOARD + keys, [showing])


def test_no_plans(picture):
    assert picture(scenes.cockpit(scenes.update()), SMALL, "2", ["no plans yet"])


def test_shut_down(picture):
    assert picture(scenes.cockpit(scenes.team(), then=ShutDown()), SMALL, BOARD, ["was shut down"])
