import asyncio
import random

import pytest

from heeler.tui import actions, board_actions, residue, review_actions
from heeler.tui.command_actions import BY_ACTION
from heeler.tui.keymap import SCREENS
from heeler.tui.screens.board import BoardScreen
from heeler.tui.screens.cockpit import Cockpit
from heeler.tui.screens.cockpit_moves import CockpitMoves
from heeler.tui.screens.every_order import ORDERS
from heeler.tui.screens.inspecting import Inspecting
from heeler.tui.screens.recovery import RecoveryScreen
from heeler.tui.screens.review import ReviewScreen
from heeler.tui.screens.review_moves import ReviewMoves
from heeler.tui.screens.review_orders import ReviewOrders
from support import scenes


@pytest.mark.parametrize(
    ("keymap", "performers"),
    [
        (actions.KEYMAP, [Cockpit, CockpitMoves, Inspecting, *ORDERS]),
        (board_actions.KEYMAP, [BoardScreen, Inspecting, *ORDERS]),
        (review_actions.KEYMAP, [ReviewScreen, ReviewMoves, ReviewOrders, Inspecting, *ORDERS]),
        (residue.KEYMAP, [RecoveryScreen]),
    ],
)
def test_each_action_has_one_performer_and_each_key_one_action(keymap, performers):
    for action in keymap.actions.values():
        assert sum(hasattr(each, f"action_{action.id}") for each in performers) == 1
        assert all(keymap.by_key[key] is action for key in action.keys)


@pytest.mark.parametrize("key", ["1", "2", "3"])
@pytest.mark.parametrize("scene", [scenes.team, scenes.update], ids=["team", "empty"])
def test_no_order_of_actions_at_any_size_breaks_it(scene, key):
    rng = random.Random(3)
    leaving = {"quit", "attach", "shell", "diff", *SCREENS, *BY_ACTION, *["back"] * (key != "1")}

    async def story():
        app = scenes.cockpit(scene())
        async with app.run_test() as pilot:
            await scenes.see(pilot, "shop · main")
            await pilot.press(key)
            screen = app.screen
            harmless = [each for each in screen.keymap.actions.values() if each.id not in leaving]
            for size in [(1, 1), (12, 4), (30, 8), (60, 12), (250, 70), (80, 24)]:
                await pilot.resize_terminal(*size)
                for action in rng.sample(harmless, len(harmless)):
                    screen.perform(action)
                    await pilot.pause(0)
                    screen.view.typing = None
                    while app.screen is not screen:
                        await pilot.press("escape")
            await scenes.see(pilot, "shop · main")

    asyncio.run(story())


def test_a_narrow_header_keeps_the_name_of_every_screen():
    async def story():
        async with scenes.cockpit(scenes.busy()).run_test(size=scenes.SMALL) as pilot:
            await scenes.see(pilot, "shop", *(f"{k} {name.title()}" for name, k in SCREENS.items()))
            assert "tokens" not in scenes.shown(pilot.app).partition("\n")[0]

    asyncio.run(story())
