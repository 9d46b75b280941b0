"""Keys as people write them: `x`, `G`, `/`, `enter`, `ctrl+]`, `alt+left`."""

from textual import events
from textual.keys import format_key

from ...supervisor.text import nearest

_MODIFIERS = ("alt", "ctrl", "shift")
_NAMED = (
    *("enter", "escape", "tab", "space", "backspace", "delete", "insert", "home", "end"),
    *("up", "down", "left", "right", "pageup", "pagedown"),
    *(f"f{number}" for number in range(1, 13)),
)
_SHORT = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown", " ": "space"}
_SENT_AS = {
    "ctrl+i": "tab",
    "ctrl+m": "enter",
    "ctrl+[": "escape",
    "ctrl+h": "backspace",
    "ctrl+/": "ctrl+_",
    "ctrl+-": "ctrl+_",
    "ctrl+space": "ctrl+@",
}


def pressed(event: events.Key, sequence: str) -> str:
    if len(sequence) == 2 and sequence[0] == "\x1b" and sequence[1].isprintable():
        # Textual takes alt+b and alt+f for arrows.
        return f"alt+{_SHORT.get(sequence[1], sequence[1])}"
    if event.is_printable and event.character:
        return _SHORT.get(event.character, event.character)
    modifiers, plus, key = event.key.rpartition("+")
    return modifiers + plus + (key if key in _NAMED else format_key(key))


def written(name: str) -> str:
    """The name that `pressed` gives this key. Raises ValueError if no terminal sends it."""
    head, plus, _ = name[:-1].rpartition("+")
    key = name[len(head + plus) :]
    modifiers = sorted({*head.lower().split("+")}) if plus else []
    key = key.lower() if key[1:] or "ctrl" in modifiers else key
    key = _SHORT.get(key, key)
    if unknown := [each for each in modifiers if each not in _MODIFIERS]:
        hint = nearest(unknown[0], _MODIFIERS) or " The modifiers are alt, ctrl and shift."
        raise ValueError(f"`{name}` is not a key.{hint}")
    if key not in _NAMED and not (len(key) == 1 and key.isprintable()):
        known = ("+".join((*modifiers, each)) for each in _NAMED)
        hint = nearest(name, known) or " Write one as in `x`, `ctrl+x` or `f2`."
        raise ValueError(f"`{name}` is not a key.{hint}")
    if "shift" in modifiers and len(key) == 1:
        raise ValueError(f"Write `{name}` with the character that it types, and without shift.")
    whole = "+".join((*modifiers, key))
    if whole in _SENT_AS:
        raise ValueError(f"A terminal sends `{name}` as `{_SENT_AS[whole]}`. Write that.")
    return whole


def types_text(name: str) -> bool:
    return len(name) == 1 or name == "space"
