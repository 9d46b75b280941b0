"""Keys as the configuration writes them."""

import pytest
from hypothesis import given

from heeler.tui.all_keys import KEYMAPS
from heeler.tui.terminal import keynames
from heeler.tui.terminal.driver import keystroke
from support.properties import made_of, seeded


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        *((each, each) for each in "x+/]Gé"),
        ("Esc", "\x1b"),
        ("space", " "),
        ("Ctrl+X", "\x18"),
        ("ctrl+]", "\x1d"),
        ("ctrl+\\", "\x1c"),
        ("ctrl+_", "\x1f"),
        ("ctrl+@", "\x00"),
        ("alt+b", "\x1bb"),
        ("alt+X", "\x1bX"),
        ("alt++", "\x1b+"),
        ("alt+enter", "\x1b\r"),
        ("ctrl+alt+x", "\x1b\x18"),
        ("shift+tab", "\x1b[Z"),
        ("shift+ctrl+left", "\x1b[1;6D"),
        ("f2", "\x1bOQ"),
        ("backspace", "\x7f"),
    ],
)
def test_a_key_as_written_is_the_key_as_pressed(written, sent):
    assert keynames.pressed(keystroke(sent), sent) == keynames.written(written)


def test_the_default_keys_could_be_written_in_the_configuration():
    keys = [key for keymap in KEYMAPS.values() for key in keymap.by_key]
    assert list(map(keynames.written, keys)) == keys


@seeded(200)
@given(made_of("ctrl+", "Alt+", "shift+", *"+ xXßİ[/", "esc", "F2", "\t", most=4))
def test_a_name_is_refused_or_comes_to_one_that_stands_for_itself(name):
    try:
        settled = keynames.written(name)
    except ValueError as refusal:
        assert f"`{name}`" in str(refusal)
    else:
        assert keynames.written(settled) == settled
