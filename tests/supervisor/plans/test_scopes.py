"""Two scopes overlap if one file could lie in both."""

import itertools
import random

import pytest

from heeler.supervisor.plans import scopes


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
        (".", "anything/at/all", True),
        ("src/ !src/vendor/", "src/vendor/x.c", False),
        ("src/ !src/vendor/", "src/", True),
        ("src/ !src/vendor/ src/vendor/ours", "src/vendor/", True),
    ],
)
def test_overlap(one, other, wanted):
    first, second = tuple(one.split()), tuple(other.split())
    assert bool(scopes.overlap(first, second)) == bool(scopes.overlap(second, first)) == wanted


def test_scopes_that_share_a_file_overlap():
    rng = random.Random(5)
    folders, names = ["a", "b", "ab"], ["a.x", "b.x", "ab.y", "a"]
    files = [
        "/".join([*path, name])
        for depth in range(4)
        for path in itertools.product(folders, repeat=depth)
        for name in names
    ]

    def pattern():
        path = rng.choices([*folders, "*", "**", "a*", "?"], k=rng.randint(0, 2))
        return "/".join([*path, rng.choice([*names, "*.x", "a*", "*", "**", "b/", "[ab].x"])])

    inside = {
        each: set(files) - set(scopes.outside([each], files))
        for each in (pattern() for _ in range(120))
    }
    sharing = [
        pair for pair in itertools.combinations(inside, 2) if inside[pair[0]] & inside[pair[1]]
    ]
    assert len(sharing) > 500
    assert [(one, other) for one, other in sharing if not scopes.overlap((one,), (other,))] == []


@pytest.mark.parametrize("pattern", ["../other", "/", "!", "src\\api", "[z-a]"])
def test_a_pattern_that_cannot_mean_what_was_meant_is_refused(pattern):
    assert scopes.problem(pattern)
