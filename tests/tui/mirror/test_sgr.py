import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.style import Style

from heeler.tui.mirror.sgr import Pen, parse, refold
from support.properties import made_of, seeded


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


def test_a_number_may_be_any_length():
    assert styled(f"\x1b[{'9' * 5000}mx") == [("x", Style())]


def test_a_style_carries_over_to_the_next_line():
    _, pen = parse("\x1b[32mgreen", Pen())
    assert parse("still", pen)[0][0].style == Style(color="color(2)")


def test_line_drawing_tabs_and_links():
    line = "\x0elqk\x0fq\t注\t\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\"
    assert "".join(text for text, _ in styled(line)) == "┌─┐q    注      link"


@seeded(150)
@given(
    made_of(*"\x1b\x1b[];:m0123458\x07\x9b\r\t\x0ex注", "\x1b[", "38;", "48:", "99999"),
    st.integers(2, 9),
)
def test_no_control_character_gets_through_and_folding_keeps_the_width(line, width):
    assert all(segment.text.isprintable() for segment in parse(line, Pen())[0])
    for folded in refold(line, width):
        assert sum(segment.cell_length for segment in parse(folded, Pen())[0]) <= width


def test_a_last_screen_is_broken_to_fit_a_narrower_tile():
    assert refold("ab\x1b[31m注文cd  \n\nx\n\x1b[0m \n", 5) == ("ab\x1b[31m注", "文cd", "", "x")


ATTRIBUTES = ["bold", "dim", "italic", "underline", "blink", "reverse", "strike", "overline"]
COLORS = st.integers(0, 255).map("color({})".format) | st.integers(0, 2**24 - 1).map(
    "#{:06x}".format
)
STYLES = st.builds(
    lambda words, color, back: Style.parse(" ".join([*sorted(words), color, "on", back])),
    st.sets(st.sampled_from(ATTRIBUTES)),
    COLORS,
    COLORS,
)


@seeded(100)
@given(st.lists(st.tuples(made_of(*"m[;0注 ", least=1, most=3), STYLES), max_size=4))
def test_whatever_rich_writes_is_read_back(pieces):
    assert styled("".join(style.render(text) for text, style in pieces)) == pieces
