"""A patch's lines get the numbers that they have in the files."""

import difflib

from hypothesis import given
from hypothesis import strategies as st

from heeler.supervisor.model.review import FileDiff
from heeler.supervisor.review import looks
from heeler.tui.review.patch import changed_part, counterpart, lines_of
from support.properties import made_of, seeded

LOOK_ALIKES = (
    "@@ -1 +1 @@",
    "diff --git a b",
    "-- a",
    "++ b",
    "\\",
    " ",
    "犬",
    "\x0c",
    "\u2028",
    "a",
)
FILES = st.lists(made_of(*LOOK_ALIKES, most=2), max_size=14)


def read(patch):
    return lines_of(FileDiff(path="f", patch=patch, added=0, removed=0))


@seeded(150)
@given(FILES, FILES)
def test_each_line_is_numbered_as_in_its_file(old, new):
    patch = "".join(f"{line}\n" for line in difflib.unified_diff(old, new, n=1, lineterm=""))
    lines = read(patch := f"diff --git a/f b/f\n{patch}")

    for line in (each for each in lines if each.kind not in ("file", "hunk")):
        assert line.text == (old if line.kind == "removed" else new)[line.number - 1]
    added, removed = (
        {each.number for each in lines if each.kind == k} for k in ("added", "removed")
    )
    assert [text for at, text in enumerate(old, 1) if at not in removed] == [
        text for at, text in enumerate(new, 1) if at not in added
    ]
    assert added <= {*looks.changed_lines(patch)}
    for at, line in enumerate(lines):
        if other := counterpart(lines, at):
            assert {line.kind, other.kind} == {"added", "removed"}
            part = changed_part(line.text, other.text) or range(len(line.text))
            assert other.text.startswith(line.text[: part.start])
            assert other.text.endswith(line.text[part.stop :])


@seeded(100)
@given(made_of(*LOOK_ALIKES, "\n", "\n", "\n@@ -0,0 +", "9" * 5000, " @@", "\r", "\n+", "\n-"))
def test_any_text_reads_as_some_patch(patch):
    assert read(patch)[0].kind == "file"
