"""Every screen's keymap, for the configuration and the reference. This imports every screen."""

from typing import Any

from .board import keys as board
from .cockpit import keys as cockpit
from .keymap import Keymap, ScreenName
from .recovery import keys as recovery
from .review import keys as review

KEYMAPS: dict[ScreenName, Keymap[Any]] = {
    "cockpit": cockpit.KEYMAP,
    "board": board.KEYMAP,
    "review": review.KEYMAP,
    "recovery": recovery.KEYMAP,
}
ACTIONS = {
    action.id: action for keymap in reversed(KEYMAPS.values()) for action in keymap.actions.values()
}
"""An id that several screens have stands for the first screen's."""
