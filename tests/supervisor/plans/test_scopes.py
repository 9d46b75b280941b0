"""Two scopes overlap if one file could lie in both."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler.supervisor.plans import scopes
from support.properties import made_of, seeded


@pytest.mark.parametrize(
    ("one", "other", "wanted"),
    [
        ("db/", "web/", False),
        ("db", "db/new/file.sql", True),
        ("src", "src2", False),
        ("./src/", "/src/a.py", True),
        ("*.py", "docs/", True),
        ("*.py", "*.md", False),
        ("*.py", "README.md", False),
        ("src/*.py", "src/api/x.py", False),
        ("src/*.py", "src/api/", False),
        ("src/**/*.py", "src/api/x.py", True),
        ("src/test_*", "src/*_api.py", True),
        ("src/[a-m]*.py", "src/zebra.py", False),
        ("src/?.py", "src/ab.py", False),
        ("conf.d", "conf.d/site", True),
        (".github", "*.yml", True),
        ("a.x !*/", "*", True),
        (".", "anything/at/all", True),
        ("src/ !src/vendor/", "src/vendor/x.c", False),
        ("src/ !src/vendor/", "src/", True),
        ("src/ !src/vendor/ src/vendor/ours", "src/vendor/", True),
    ],
)
def test_overlap(one, other, wanted):
    first, second = tuple(one.split()), tuple(other.split())
    assert bool(scopes.overlap(first, second)) == bool(scopes.overlap(second, first)) == wanted


FOLDERS, NAMES = ["a", "b", "ab"], ["a.x", "b.x", "ab.y", "a"]
FILES = [
    "/".join([*path, name])
    for depth in range(4)
    for path in itertools.product(FOLDERS, repeat=depth)
    for name in NAMES
]
PATTERNS = st.builds(
    lambda negation, path, name: negation + "/".join([*path, name]),
    st.sampled_from(["", "", "!"]),
    st.lists(st.sampled_from([*FOLDERS, "*", "**", "a*", "?", "[!a]"]), max_size=2),
    st.sampled_from([*NAMES, "*.x", "a*", "*", "**", "b/", "*/", "**/", "[ab].x", "[^b]"]),
)


@seeded(60)
@given(st.lists(st.lists(PATTERNS, min_size=1, max_size=2).map(tuple), min_size=4, max_size=6))
def test_scopes_that_share_a_file_overlap(several):
    inside = {each: {*FILES} - {*scopes.outside(each, FILES)} for each in several}
    for one, other in itertools.combinations(inside, 2):
        assert bool(scopes.overlap(one, other)) == bool(scopes.overlap(other, one))
        assert scopes.overlap(one, other) or not inside[one] & inside[other]


@seeded(150)
@given(made_of(*"a*?[]!^-\\/. #\n", "**", "./", least=1, most=6).map(str.strip))
def test_any_pattern_is_refused_or_can_be_used(pattern):
    if not scopes.problem(pattern):
        inside = {*FILES} - {*scopes.outside([pattern], FILES)}
        assert scopes.overlap((pattern,), (".",)) or not inside


def test_a_later_pattern_takes_a_folder_out_of_an_earlier_one():
    assert scopes.outside(["*.py", "!vendor/"], ["a.py", "vendor/b.py"]) == ["vendor/b.py"]


@pytest.mark.parametrize("pattern", ["../other", "/", "!", "src\\api", "[z-a]"])
def test_a_pattern_that_cannot_mean_what_was_meant_is_refused(pattern):
    assert scopes.problem(pattern)
