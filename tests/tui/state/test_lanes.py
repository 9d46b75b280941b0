import random

import pytest

from heeler.tui.state.graph import Graph
from heeler.tui.state.lanes import draw

UP, DOWN = "│┤├┼╯╰┴", "│┤├┼╮╭┬"
LEFT, RIGHT = "┤┼╯┴╮┬", "├┼╰┴╭┬"


def picture(steps):
    return [f"{row.text} {row.step or ''}".rstrip() for row in draw(steps)]


def read(rows):
    """Each step's ancestors, as a person would trace them from the characters alone."""
    ancestors = {}
    above = {}
    glyph_above = None
    for row in rows:
        text = row.text
        joints = [at for at, char in enumerate(text) if char not in " ─│"]
        for at in range(len(text)):
            if text[at] in UP:
                assert at in above, "a lane comes from nowhere"
        for at in above.keys() - {glyph_above}:
            assert text[at] in UP + "●", "a lane ends in the air"
        assert " " not in text[joints[0] : joints[-1]]
        assert all(text[at] in LEFT + "●" for at in joints[1:])
        assert all(text[at] in RIGHT + "●" for at in joints[:-1])
        below = {at: above[at] for at, char in enumerate(text) if char == "│"}
        glyph_above = None
        if row.step is None:
            joined = set().union(*(above[at] for at in joints if text[at] in UP))
            below |= {at: joined for at in joints if text[at] in DOWN}
        else:
            assert text[row.column] == "●"
            feed, fed = joints[0], joints[-1]
            ancestors[row.step] = above.get(feed, set()) if text[feed] != "╭" else set()
            if feed != row.column and text[feed] in DOWN:
                below[feed] = ancestors[row.step]
            carried = above[fed] if text[fed] in UP else set()
            below[fed] = carried | ancestors[row.step] | {row.step}
            glyph_above = fed if fed == row.column else None
        above = below
    assert above.keys() <= {glyph_above}
    return ancestors


def true_ancestors(steps):
    found = {}
    for name, needs in steps:
        found[name] = set(needs).union(*(found[need] for need in needs))
    return found


def random_plan(rng):
    steps = []
    for _ in range(rng.randint(1, 12)):
        names = [name for name, _ in steps][-rng.choice([3, 8, 40]) :]
        needs = rng.sample(names, min(len(names), rng.choice([0, 1, 1, 2, 3, 8])))
        steps += [(f"s{len(steps) + n}", needs) for n in range(rng.choice([1, 1, 1, 2, 3, 7]))]
    return steps


def test_a_small_fan_gives_each_step_its_lane():
    steps = [("a", []), ("b", ["a"]), ("c", ["a"]), ("d", ["a"]), ("e", "bcd"), ("f", "ea")]
    assert picture(steps) == [
        "● a",
        "├─┬─╮",
        "● │ │ b",
        "│ ● │ c",
        "│ │ ● d",
        "├─┴─╯",
        "● e",
        "● f",
    ]


def test_a_wide_fan_hangs_off_one_trunk():
    steps = [("a", []), *((name, "a") for name in "bcdefg"), ("z", "bcdefg")]
    assert picture(steps) == [
        "● a",
        "├─●─╮ b",
        *(f"├─●─┤ {name}" for name in "cdef"),
        "╰─●─┤ g",
        "╭───╯",
        "● z",
    ]


def test_independent_steps_do_not_read_as_a_chain():
    assert picture([("a", []), ("b", []), ("c", [])]) == ["╭─● a", "├─● b", "╰─● c"]


@pytest.mark.parametrize("seed", range(10))
def test_the_drawing_shows_exactly_what_waits_for_what(seed):
    rng = random.Random(seed)
    for _ in range(200):
        steps = random_plan(rng)
        rows = draw(steps)
        assert [row.step for row in rows if row.step] == [name for name, _ in steps]
        assert read(rows) == true_ancestors(steps), "\n".join(picture(steps))


def test_thousands_of_steps_stay_narrow():
    steps = [("join0", [])]
    for stage in range(100):
        fan = [f"{stage}-{n}" for n in range(49)]
        steps += [*((name, [f"join{stage}"]) for name in fan), (f"join{stage + 1}", fan)]
    rows = draw(steps)
    assert max(len(row.text) for row in rows) == 5
    assert len(rows) == len(steps) + 100


def test_wires_tell_which_lanes_lead_to_a_step():
    steps = [("a", []), ("b", "a"), ("c", "a"), ("d", "a")]
    to_c = Graph(steps).upstream[2]
    fork = draw(steps)[1]
    assert [bool(wire.targets & to_c) for wire in fork.wires] == [True, True, True, False, False]
