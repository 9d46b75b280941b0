"""What holds for all four screens, whatever their keys and size."""

import random

import pytest

from heeler.tui.actions.commands import BY_ACTION
from heeler.tui.all_keys import KEYMAPS
from heeler.tui.keymap import SCREENS
from support import headless, scenes


async def paint_and_close(pilot):
    app, dialog = pilot.app, pilot.app.screen
    await headless.until(pilot, lambda: dialog.size.area, "the dialog's layout")
    assert headless.shown(app).count("\n") == app.size.height - 1
    app.simulate_key("escape")
    await headless.until(pilot, lambda: app.screen is not dialog, "the dialog to close")


@pytest.mark.parametrize("name", SCREENS)
def test_no_two_actions_of_a_screen_share_an_id_or_a_key(name):
    keymap = KEYMAPS[name]
    for action in (each for group in keymap.groups.values() for each in group):
        assert keymap.actions[action.id] is action
        assert all(keymap.by_key[key] is action for key in action.keys)


SIZES = {"usual": [(1, 1), (30, 8), (80, 24)], "more": [(12, 4), (60, 12), (250, 70), (80, 24)]}


@pytest.mark.long
@pytest.mark.thorough(but="usual")
@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("key", ["1", "2", "3"])
@pytest.mark.parametrize("scene", [scenes.team, scenes.update], ids=["team", "empty"])
def test_no_order_of_actions_at_any_size_breaks_it(scene, key, sizes):
    rng = random.Random(3)
    leaving = {"quit", "attach", "shell", "diff", *SCREENS, *BY_ACTION, *["back"] * (key != "1")}

    async def story(pilot):
        app = pilot.app
        await headless.see(pilot, "shop · main")
        await pilot.press(key)
        screen = app.screen
        harmless = [each for each in screen.keymap.actions.values() if each.id not in leaving]
        for size in SIZES[sizes]:
            await pilot.resize_terminal(*size)
            for action in rng.sample(harmless, len(harmless)):
                screen.perform(action)
                await headless.until(pilot)
                screen.shared.selection.typing = None
                while app.screen is not screen:
                    await paint_and_close(pilot)
            assert headless.shown(app).count("\n") == size[1] - 1
        await headless.see(pilot, "1 Cockpit", "4 Recovery")

    headless.drive(scenes.cockpit(scene()), story)


def test_a_narrow_header_keeps_the_name_of_every_screen():
    async def story(pilot):
        await headless.see(pilot, "shop", *(f"{k} {name.title()}" for name, k in SCREENS.items()))
        assert "tokens" not in headless.shown(pilot.app).partition("\n")[0]

    headless.drive(scenes.cockpit(scenes.busy()), story)
