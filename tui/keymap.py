"""Actions and keymaps: what each key can do. The keys, footer, palette and help all read these.

Textual's bindings name their handlers in strings, and cannot say why a key is refused. They also
see a key only after the widgets have, whereas every key must be able to reach an agent's pane.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar

Target = TypeVar("Target", contravariant=True)
"""The kind of screen that an action needs. Any screen that has more will do as well."""
Rebound = Mapping[str, tuple[str, ...]]
"""The operator's own keys, by the id of their action."""
ScreenName = Literal["cockpit", "board", "review", "recovery"]

SCREENS: dict[ScreenName, str] = {"cockpit": "1", "board": "2", "review": "3", "recovery": "4"}


@dataclass(frozen=True)
class Action(Generic[Target]):
    id: str
    """Its name in the palette, and under `[keys]` in the configuration."""
    keys: tuple[str, ...]
    """One with none is found in the palette."""
    description: str
    handler: Callable[[Target], object]
    refusal: Callable[[Target], str | None] = lambda screen: None
    """Why it cannot act just now."""
    hint: str | None = None
    """Its word in the footer, where it appears while it can act."""
    fits: Callable[[Target], bool] = lambda screen: True
    """The footer offers it only while this holds, so that it is clear what is meant."""
    leads: bool = False
    """It answers an alert, so the footer has it first."""
    yields: bool = False
    """Its key was once free, so the operator's `[keys]` may take it without giving it another."""
    hint_now: Callable[[Target], str | None] = lambda screen: None
    """A better word than `hint` for what it would do to the selection."""

    def offered(self, screen: Target) -> bool:
        return bool(self.hint and self.keys) and self.fits(screen) and not self.refusal(screen)


class Keymap(Generic[Target]):
    """One screen's actions, in the groups and the order in which the help lists them."""

    def __init__(self, groups: Mapping[str, Sequence[Action[Target]]]) -> None:
        self.groups = groups
        self.actions = {action.id: action for group in groups.values() for action in group}
        self.by_key = {key: action for action in self.actions.values() for key in action.keys}

    def key(self, action: str) -> str:
        """What to tell the operator to press. It is empty for an action without keys."""
        return "".join(self.actions[action].keys[:1]).replace("escape", "esc")

    def rebound(self, keys: Rebound) -> "Keymap[Target]":
        """A key that is given to one action is taken from any other."""
        taken = {key for action in keys.keys() & self.actions for key in keys[action]}

        def changed(action: Action[Target]) -> Action[Target]:
            left = tuple(key for key in action.keys if key not in taken)
            return replace(action, keys=keys.get(action.id, left))

        return Keymap({name: tuple(map(changed, group)) for name, group in self.groups.items()})
