"""What keys can do on one screen. The keys, footer, palette and help all read this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

State = TypeVar("State")
Outer = TypeVar("Outer")

Rebound = Mapping[str, tuple[str, ...]]
"""The operator's own keys, by the id of their action."""

SCREENS = {"cockpit": "1", "board": "2", "review": "3", "recovery": "4"}


@dataclass(frozen=True)
class Action(Generic[State]):
    id: str
    """The screen's `action_<id>` performs it."""
    keys: tuple[str, ...]
    """One with none is found in the palette."""
    description: str
    refusal: Callable[[State], str | None] = lambda state: None
    """Why it cannot act just now."""
    hint: str | None = None
    """Its word in the footer, where it appears while it can act."""
    fits: Callable[[State], bool] = lambda state: True
    """The footer offers it only while this holds, so that it is clear what is meant."""
    leads: bool = False
    """It answers an alert, so the cockpit's footer has it first."""

    def offered(self, state: State) -> bool:
        return bool(self.hint and self.keys) and self.fits(state) and not self.refusal(state)

    def within(self, part: Callable[[Outer], State]) -> "Action[Outer]":
        """For a screen whose state holds this action's."""
        return Action(
            self.id,
            self.keys,
            self.description,
            lambda state: self.refusal(part(state)),
            self.hint,
            lambda state: self.fits(part(state)),
        )


_EVERYWHERE: tuple[Action[Any], ...] = (
    *(Action(name, (key,), f"Show the {name.title()} screen.") for name, key in SCREENS.items()),
    Action("help", ("?",), "Show the keys and glyphs."),
    Action("palette", ("ctrl+p", ":"), "Find an action, a step or a run by name."),
    Action("quit", ("q", "ctrl+q", "ctrl+c"), "Close the cockpit. The agents go on."),
)


class Keymap(Generic[State]):
    def __init__(self, groups: Mapping[str, tuple[Action[State], ...]]) -> None:
        self.groups = {**groups, "Heeler": groups.get("Heeler", _EVERYWHERE)}
        self.actions = {action.id: action for group in self.groups.values() for action in group}
        self.by_key = {key: action for action in self.actions.values() for key in action.keys}

    def key(self, action: str) -> str:
        """What to tell the operator to press. It is empty for an action without keys."""
        return "".join(self.actions[action].keys[:1]).replace("escape", "esc")

    def rebound(self, keys: Rebound) -> "Keymap[State]":
        """A key that is given to one action is taken from any other."""
        taken = {key for action in keys.keys() & self.actions for key in keys[action]}

        def changed(action: Action[State]) -> Action[State]:
            left = tuple(key for key in action.keys if key not in taken)
            return replace(action, keys=keys.get(action.id, left))

        return Keymap({name: tuple(map(changed, group)) for name, group in self.groups.items()})
