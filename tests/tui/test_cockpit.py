import asyncio
import random

import pytest

from heeler.tui.actions import ACTIONS, BY_KEY
from heeler.tui.screens.cockpit import Cockpit
from heeler.tui.screens.orders import Orders
from support import scenes


def test_each_action_has_one_performer_and_each_key_one_action():
    for action in ACTIONS.values():
        name = f"action_{action.id}"
        assert (name in vars(Cockpit)) != (name in vars(Orders))
        assert all(BY_KEY[key] is action for key in action.keys)


@pytest.mark.parametrize("scene", [scenes.busy, scenes.update], ids=["busy", "empty"])
def test_no_order_of_actions_at_any_size_breaks_it(scene):
    rng = random.Random(3)
    actions = [action for action in ACTIONS.values() if action.id not in ("quit", "attach")]

    async def story():
        app = scenes.cockpit(scene())
        async with app.run_test() as pilot:
            await scenes.see(pilot, "shop · main")
            cockpit = app.screen
            for size in [(1, 1), (12, 4), (30, 8), (60, 12), (250, 70), (80, 24)]:
                await pilot.resize_terminal(*size)
                for action in rng.sample(actions, len(actions)):
                    cockpit.perform(action)
                    await pilot.pause(0)
                    cockpit.view.typing = None
                    while app.screen is not cockpit:
                        await pilot.press("escape")
            await scenes.see(pilot, "shop · main")

    asyncio.run(story())
