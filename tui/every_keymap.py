"""Each screen's keymap, by the screen's name."""

from typing import Any

from . import actions, board_actions, residue, review_actions
from .keymap import Keymap

KEYMAPS: dict[str, Keymap[Any]] = {
    "cockpit": actions.KEYMAP,
    "board": board_actions.KEYMAP,
    "review": review_actions.KEYMAP,
    "recovery": residue.KEYMAP,
}

ACTIONS = {
    action.id: action for keymap in reversed(KEYMAPS.values()) for action in keymap.actions.values()
}
"""An id that several screens have stands for the first screen's."""
