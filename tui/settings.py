"""Reads the configuration for the cockpit, which alone knows the actions that `[keys]` may name."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ..supervisor import config
from ..supervisor.formats import toml
from ..supervisor.text import nearest
from .keymap import Rebound
from .terminal import keynames


def load(file: Path) -> config.Config:
    settings = config.load(file)
    if not settings.keys:
        return settings
    reader = toml.Reader(file, file.read_bytes())
    keys: dict[str, tuple[str, ...]] = {}
    for action, names in settings.keys.items():
        try:
            keys[action] = tuple(map(keynames.written, names))
        except ValueError as error:
            raise reader.error(("keys", action), str(error)) from None
    if fault := next(_faults(keys), None):
        raise reader.error(("keys", fault[0]), fault[1])
    return replace(settings, keys=keys)


def _faults(keys: Rebound) -> Iterator[tuple[str, str]]:
    """Each with the action whose line is to blame."""
    from .all_keys import ACTIONS, KEYMAPS

    for action in (each for each in keys if each not in ACTIONS):
        hint = nearest(action, ACTIONS) or " The reference lists their ids."
        yield action, f"There is no action `{action}`.{hint}"
    if "come_back" in keys and not any(keys["come_back"]):
        yield "come_back", "`come_back` needs a key, or nothing could end the typing."
    for key in filter(keynames.types_text, keys.get("come_back", ())):
        yield "come_back", f"`{key}` could then never be typed into a pane. Use ctrl or alt."
    for screen, usual in KEYMAPS.items():
        owners: dict[str, str] = {}
        for action in (each for each in keys if each in usual.actions):
            for key in (key for key in keys[action] if owners.setdefault(key, action) != action):
                yield action, f"`{key}` is already given to `{owners[key]}`."
        for action in (each for each in usual.actions.values() if not each.yields):
            if action.id not in keys and action.keys and owners.keys() >= set(action.keys):
                key = action.keys[0]
                loss = f"`{key}` is the key of `{action.id}` on the {screen} screen."
                yield owners[key], f"{loss} Give that another, or none with `{action.id} = []`."
