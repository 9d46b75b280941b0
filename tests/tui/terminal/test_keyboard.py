import pytest

from heeler.tui.terminal.driver import keystroke
from heeler.tui.terminal.keyboard import PASTE_END, PASTE_START, Pasted, Splitter, normalise


def split(*reads):
    splitter = Splitter()
    return [item for read in reads for item in splitter.feed(read)] + splitter.pause()


@pytest.mark.parametrize(
    "keys",
    [
        ["a", "注", "\x03", "\x1b"],
        ["\x1b[A", "\x1bOP", "\x1b[13;2u", "\x1b[<0;-3;4M"],
        ["\x1bb", "\x1b\r", "\x1b\x1b[D", "\x1b["],
        ["\x1b", "\x1b"],
        ["\x1b", "\x1b[I"],
    ],
)
def test_keys_are_told_apart_however_they_are_read(keys):
    assert split("".join(keys)) == keys
    assert split(*"".join(keys)) == keys


def test_a_paste_ends_at_its_last_terminator():
    text = f"one{PASTE_END}q\rtwo"
    typed = f"a{PASTE_START}{text}{PASTE_END}\r"
    assert split(typed) == split(*typed) == ["a", Pasted(text), "\r"]


def test_a_slow_paste_is_waited_for():
    splitter = Splitter()
    assert splitter.feed(f"{PASTE_START}slow") + splitter.pause() == []
    assert splitter.feed(f"ly{PASTE_END}") + splitter.pause() == [Pasted("slowly")]


@pytest.mark.parametrize(
    ("sent", "passed_on", "name"),
    [
        ("\x1b[27u", "\x1b", "escape"),
        ("\x1b[99;5u", "\x03", "ctrl+c"),
        ("\x1b[99;133u", "\x03", "ctrl+c"),
        ("\x1b[93;5u", "\x1d", "ctrl+right_square_bracket"),
        ("\x1b[27;5;93~", "\x1d", "ctrl+right_square_bracket"),
        ("\x1b[13;2u", "\x1b[13;2u", "shift+enter"),
        ("\x1b[27;2;13~", "\x1b[13;2u", "shift+enter"),
        ("\x1b[13;3u", "\x1b\r", "alt+enter"),
        ("\x1b[120;4u", "\x1bX", "alt+X"),
        ("\x1b[9;2u", "\x1b[Z", "shift+tab"),
        ("\x1b[32;2u", " ", "space"),
        ("\x1b[57414u", "\r", "enter"),
        ("\x1b[1;129A", "\x1b[A", "up"),
        ("\x1b[5;129~", "\x1b[5~", "pageup"),
        ("\x1b[1;5D", "\x1b[1;5D", "ctrl+left"),
    ],
)
def test_every_terminals_way_of_sending_a_key_comes_to_the_same(sent, passed_on, name):
    assert normalise(sent) == passed_on
    assert keystroke(passed_on).key == name


def test_a_modifier_alone_is_no_key():
    assert normalise("\x1b[57441;2u") == ""
