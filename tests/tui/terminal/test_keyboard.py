import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from heeler.tui.terminal.driver import keystroke
from heeler.tui.terminal.keyboard import PASTE_END, PASTE_START, Pasted, Splitter, normalise
from support.properties import CUTS, cut, made_of, seeded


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


NOISE = made_of(
    *"\x1b\x1b[O;:u~A0123a注\r", "\x1b[", "27;", "55296", "9" * 9, PASTE_START, PASTE_END
)


@seeded(300)
@given(NOISE, CUTS)
def test_nothing_typed_is_lost_and_reads_make_no_difference(typed, cuts):
    def ended(*reads):
        splitter = Splitter()
        items = [item for read in reads for item in splitter.feed(read)]
        while splitter.undecided:
            items += splitter.pause()
        return items

    items = ended(typed)
    again = "".join(
        f"{PASTE_START}{i.text}{PASTE_END}" if isinstance(i, Pasted) else i for i in items
    )
    # Only a paste that has yet to end is held back.
    assert typed == again or typed.removeprefix(again).startswith(PASTE_START)
    assert ended(*cut(typed, cuts)) == items


CODES = st.sampled_from([0, 9, 13, 27, 97, 127, 223, 0xD800, 57399, 0x110000]) | st.integers(
    0, 10**8
)
FORMS = [
    "\x1b[{0};{1}u",
    "\x1b[27;{1};{0}~",
    "\x1b[{0};{1}~",
    "\x1b[{0};{1}A",
    "\x1b[<{1};{0};{0}M",
]


@seeded(300)
@given(
    st.builds(str.format, st.sampled_from(FORMS), CODES, st.integers(0, 17) | st.integers(0, 9999))
    | NOISE
)
@example("\x1b[::;A")
def test_any_sequence_is_a_key_that_can_be_passed_on_or_is_ignored(typed):
    for sequence in (each for each in split(typed) if not isinstance(each, Pasted)):
        if key := normalise(sequence):
            assert keystroke(key).key and key.encode() and normalise(key) == key
