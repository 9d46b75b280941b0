"""Searching a run's history."""

from heeler.tui.cockpit.scrollback import Scrollback


def test_a_search_finds_whole_lines_however_they_wrap_and_goes_round():
    text = Scrollback("Error one\nfine\n" + "word " * 50_000 + "last error\nend")
    text.fit(20)
    text.look_for("error", text.line)
    assert "last error" in text.rows[text.cursor].text
    visited = []
    for direction in (-1, -1, 1, 1):
        text.next_match(direction)
        visited.append(text.line)
    assert visited == [0, 2, 0, 2]
    text.fit(70)
    assert text.line == 2
    text.look_for("Error", 3)
    assert text.matches == [0]
    text.look_for("(", 3)
    assert (text.matches, text.line) == ([], 3)
