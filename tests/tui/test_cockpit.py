import asyncio
import random

import pytest

from heeler.tui import actions, residue
from heeler.tui.screens.cockpit import Cockpit
from heeler.tui.screens.orders import Orders
from heeler.tui.screens.recovery import RecoveryScreen
from support import scenes


@pytest.mark.parametrize(
    ("keymap", "performers"),
    [(actions.KEYMAP, [Cockpit, Orders]), (residue.KEYMAP, [RecoveryScreen])],
)
def test_each_action_has_one_performer_and_each_key_one_action(keymap, performers):
    for action in keymap.actions.values():
        assert sum(hasattr(each, f"action_{action.id}") for each in performers) == 1
        assert all(keymap.by_key[key] is action for key in action.keys)


@pytest.mark.parametrize("scene", [scenes.busy, scenes.update], ids=["busy", "empty"])
def test_no_order_of_actions_at_any_size_breaks_it(scene):
    rng = random.Random(3)
    harmless = [
        each for each in actions.KEYMAP.actions.values() if each.id not in ("quit", "attach")
    ]

    async def story():
        app = scenes.cockpit(scene())
        async with app.run_test() as pilot:
            await scenes.see(pilot, "shop · main")
            cockpit = app.screen
            for size in [(1, 1), (12, 4), (30, 8), (60, 12), (250, 70), (80, 24)]:
                await pilot.resize_terminal(*size)
                for action in rng.sample(harmless, len(harmless)):
                    cockpit.perform(action)
                    await pilot.pause(0)
                    cockpit.view.typing = None
                    while app.screen is not cockpit:
                        await pilot.press("escape")
            await scenes.see(pilot, "shop · main")

    asyncio.run(story())
