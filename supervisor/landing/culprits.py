"""Finds the smallest set of steps that fails a check together."""

import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from ..model.graph import reach
from ..model.steps import Step
from ..system.git import history, repository, trees
from . import merge
from .suites import Suite
from .trial import Bench, Tell, failed

BASE, LONE = "base", "run"
"""These stand among the addresses of steps: the base's new commits, and a lone worker's work."""

_TRIES_FOR_A_PASS = 6

Passes = Callable[[Sequence[str]], Awaitable[bool | None]]
"""Whether these, with all that they build on, pass together. None if that cannot be found out."""


class Culprits(NamedTuple):
    """With neither steps nor commits, the check fails without any of the work too."""

    steps: tuple[Step, ...] = ()
    lone: bool = False
    """A lone worker's work is among them."""
    base_commits: tuple[str, ...] = ()
    complete: bool = True
    """False if the time ran out, so that fewer of them may be enough."""


async def find(bench: Bench, suite: Suite, tip: str, tell: Tell) -> Culprits:
    """For work that fails this suite when it is merged with the base's `tip`."""
    git, work = bench.git, bench.work
    owed = await merge.due(git, work, tip)
    new_in_base = await history.missing(git, [tip], owed.tips)
    fork = await repository.fork_point(git, tip, owed.tips) or tip
    due, lender = set(owed.commits), suite.lender
    steps = {
        step.address: step
        for step in work.steps
        if step.address in work.builds_on and step.spec.kind != "gate"
        if step is lender or (step.commit in due and step.commits)
    }
    commits = {address: [step.commit or tip] for address, step in steps.items()}
    parents = among(work.builds_on, steps)
    if not work.plan:
        commits[LONE], parents[LONE] = owed.tips, []
    if new_in_base:
        parents[BASE] = []
    deadline = time.monotonic() + bench.engine.settings.limits.search_seconds
    verdicts: dict[str, bool] = {}

    async def passes(names: Sequence[str]) -> bool | None:
        if time.monotonic() > deadline:
            return None
        some = work._replace(commits=tuple(each for n in names for each in commits.get(n, ())))
        try:
            part = await merge.due(git, some, tip if BASE in names else fork)
            commit = await merge.draft(git, some, part)
        except merge.Conflict:
            return None
        if (tree := await trees.of(git, commit)) not in verdicts:
            [evidence] = await bench.run(commit, [suite])
            verdicts[tree] = not failed(evidence)
            outcome = "passes" if verdicts[tree] else "fails"
            tell(f"Try {len(verdicts)}, with {len(names)} of the {len(parents)} parts, {outcome}.")
        return verdicts[tree]

    found = await smallest(parents, [lender.address] if lender else [], passes)
    return Culprits(
        steps=tuple(step for address, step in steps.items() if address in found),
        lone=LONE in found,
        base_commits=tuple(new_in_base) if BASE in found else (),
        complete=time.monotonic() <= deadline,
    )


def among(parents: Mapping[str, Sequence[str]], kept: Iterable[str]) -> dict[str, list[str]]:
    """The same order of only these nodes. Parents come before their children in both."""
    kept, nearest = set(kept), dict[str, list[str]]()
    for name, earlier in parents.items():
        found = (each for one in earlier for each in ([one] if one in kept else nearest[one]))
        nearest[name] = list(dict.fromkeys(found))
    return {name: earlier for name, earlier in nearest.items() if name in kept}


async def smallest(
    parents: Mapping[str, Sequence[str]], given: Sequence[str], passes: Passes
) -> list[str]:
    """Of nodes that fail all together, some that still do, though none could be left out.

    Those that they only build on are not named. `given` are known to pass, and are always named.
    """

    def covered(names: Iterable[str]) -> set[str]:
        return {each for name in names for each in (name, *reach(name, parents.__getitem__))}

    async def fails(*names: str) -> bool:
        return await passes([*given, *names]) is False

    # The check may need a file that a step adds. The search then starts from what passes.
    if not given and await fails() and not (given := await _some_that_pass(parents, passes)):
        return []
    had = covered(given)
    ends = [name for name in _ends(parents, parents) if name not in had]
    # Whole lines of work go first, since a line may rightly fail half way along.
    open_ends, settled = await _fewest(ends, lambda some: fails(*some)), list[str]()
    while open_ends:
        name = open_ends.pop()
        others = [*open_ends, *settled]
        had = covered([*given, *others])
        earlier = [each for each in parents[name] if each not in had]
        if earlier and await fails(*others, *earlier) and not (others and await fails(*earlier)):
            open_ends += await _fewest(earlier, lambda some, others=others: fails(*others, *some))
        else:
            settled.append(name)
    return [*given, *settled]


def _ends(parents: Mapping[str, Sequence[str]], names: Iterable[str]) -> list[str]:
    names = list(names)
    built_on = {each for name in names for each in parents[name]}
    return [name for name in names if name not in built_on]


async def _some_that_pass(parents: Mapping[str, Sequence[str]], passes: Passes) -> list[str]:
    order, ends = list(parents), _ends(parents, parents)
    without_one = ([each for each in ends if each != end] for end in ends if len(ends) > 1)
    earlier = (_ends(parents, order[:count]) for count in range(len(order) - 1, 0, -1))
    for tries in (without_one, earlier):
        for names in islice(tries, _TRIES_FOR_A_PASS):
            if await passes(names):
                return await _fewest(names, passes)
    return []


async def _fewest(names: Sequence[str], holds: Passes) -> list[str]:
    """Leave out halves, then quarters and so on, for as long as it still holds of the rest."""
    kept, size = list(names), len(names)
    while size > 1:
        size = (size + 1) // 2
        for left_out in [kept[at : at + size] for at in range(0, len(kept), size)]:
            if (rest := [each for each in kept if each not in left_out]) and await holds(rest):
                kept = rest
    return kept
