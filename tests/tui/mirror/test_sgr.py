import random

import pytest
from rich.style import Style

from heeler.tui.mirror.sgr import Pen, parse, refold


def styled(line):
    return [(segment.text, segment.style) for segment in parse(line, Pen())[0]]


@pytest.mark.parametrize(
    ("parameters", "style"),
    [
        ("1;31", "bold color(1)"),
        ("92;104", "color(10) on color(12)"),
        ("38;5;200;3", "italic color(200)"),
        ("48;2;1;2;3;7", "reverse on #010203"),
        ("38:2::1:2:3", "#010203"),
        ("4:3", "underline"),
        ("4;4:0", "none"),
        ("58;2;1;2;3;9", "strike"),
        ("1;2;31;22;39", "none"),
        ("1;31;", "none"),
    ],
)
def test_parameters_become_a_style(parameters, style):
    assert styled(f"\x1b[{parameters}mx") == [("x", Style.parse(style))]


def test_a_style_carries_over_to_the_next_line():
    _, pen = parse("\x1b[32mgreen", Pen())
    assert parse("still", pen)[0][0].style == Style(color="color(2)")


def test_line_drawing_tabs_and_links():
    line = "\x0elqk\x0fq\t注\t\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\"
    assert "".join(text for text, _ in styled(line)) == "┌─┐q    注      link"


def test_no_control_character_gets_through():
    rng = random.Random(1)
    pieces = [*"\x1b\x1b[];:m0123458\x07\x9b\r\x0ex", "\x1b[", "38;", "48:", "9" * 5000]
    for _ in range(3000):
        segments, _ = parse("".join(rng.choices(pieces, k=12)), Pen())
        assert all(segment.text.isprintable() for segment in segments)


def test_a_last_screen_is_broken_to_fit_a_narrower_tile():
    assert refold("ab\x1b[31m注文cd  \n\nx\n\x1b[0m \n", 5) == ("ab\x1b[31m注", "文cd", "", "x")


def test_whatever_rich_writes_is_read_back():
    rng = random.Random(4)
    attributes = ["bold", "dim", "italic", "underline", "blink", "reverse", "strike", "overline"]

    def color():
        return rng.choice([f"color({rng.randrange(256)})", f"#{rng.randrange(2**24):06x}"])

    def piece():
        words = [*rng.sample(attributes, rng.randint(0, 4)), color(), "on", color()]
        return "".join(rng.choices("m[;0注 ", k=3)), Style.parse(" ".join(words))

    for _ in range(500):
        pieces = [piece() for _ in range(4)]
        assert styled("".join(style.render(text) for text, style in pieces)) == pieces
