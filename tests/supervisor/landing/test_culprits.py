"""The search for the smallest set of steps that fails."""

import asyncio

import pytest

from heeler.supervisor.landing import culprits
from heeler.supervisor.model.graph import reach


def search(lines, fails, given=()):
    """`lines` are chains such as "ab ac", in which b and c build on a."""
    parents = {}
    for line in lines.split():
        for at, name in enumerate(line):
            parents[name] = [*parents.get(name, ()), *line[at - 1 : at]]
    tried = []

    async def passes(names):
        tried.append(names)
        return not fails({each for n in names for each in (n, *reach(n, parents.__getitem__))})

    return "".join(sorted(asyncio.run(culprits.smallest(parents, given, passes)))), len(tried)


@pytest.mark.parametrize(
    ("lines", "fails", "given", "found"),
    [
        ("ab ac ad", lambda has: {"b", "d"} <= has, "", "bd"),
        ("abc def g", lambda has: {"b", "d"} <= has, "", "bd"),
        ("abcd e", lambda has: "b" in has, "", "b"),
        ("abd acd", lambda has: {"b", "c"} <= has, "", "bc"),
        ("a b c d", lambda has: {"a", "c", "d"} <= has, "", "acd"),
        # A borrowed check is only run with its own step.
        ("a bc d", lambda has: "a" not in has or "b" in has, "a", "ab"),
        # r adds a test that fails until g makes it pass.
        ("rg x y", lambda has: {"g", "x"} <= has or ("r" in has and "g" not in has), "", "gx"),
        # The check needs a file that b adds.
        ("a b c", lambda has: "b" not in has or "a" in has, "", "ab"),
        ("bcd", lambda has: "b" not in has or "d" in has, "", "cd"),
        ("ab c", lambda has: True, "", ""),
    ],
)
def test_only_the_steps_that_matter_are_named(lines, fails, given, found):
    assert search(lines, fails, given)[0] == found


def test_two_culprits_among_many_take_few_tries():
    names = [chr(0x100 + number) for number in range(64)]
    found, tries = search(" ".join(names), lambda has: {names[5], names[40]} <= has)
    assert found == names[5] + names[40]
    assert tries < 30
