"""Judges work as a whole: whether the tree that the base will have passes its checks."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import msgspec

from .. import text
from ..model.steps import Evidence
from ..plans import checks
from ..system.git import history
from . import culprits, trial
from .culprits import Culprits
from .merge import Obstacle
from .suites import Suite
from .trial import Bench, Tell

_OUTPUT_SHOWN = 8000
_COMMITS_SHOWN = 10


class Verdict(NamedTuple):
    evidence: tuple[Evidence, ...] = ()
    """Of the checks that count. If one has failed, it is the last."""
    failed: Suite | None = None
    warnings: tuple[str, ...] = ()


_last_search: dict[Hashable, Culprits] = {}
"""It takes many runs of the checks, and `--mend` commonly asks again at once."""


class Failed(Obstacle):
    """The merged tree fails a check."""


async def judge(bench: Bench, commit: str, suites: Sequence[Suite], tell: Tell) -> Verdict:
    evidence: list[Evidence] = []
    warnings = []
    for suite, found in zip(suites, await bench.run(commit, suites, tell), strict=False):
        if not trial.failed(found):
            evidence += [each for each in found if each not in evidence]
            warnings += [checks.changes_left(each) for each in found if each.changed]
        elif (step := suite.lender) and await _fails_anyway(bench, suite, tell):
            warnings.append(
                f"The checks of {step.address} tell nothing about the merged work. They fail on "
                f"its own commit too, in a fresh worktree: {trial.ending(found[-1])} Give the "
                "plan a `verify`, or have `setup` in .heeler.toml make what they need."
            )
        else:
            return Verdict((*evidence, *found), suite, tuple(warnings))
    return Verdict(tuple(evidence), None, tuple(warnings))


async def _fails_anyway(bench: Bench, suite: Suite, tell: Tell) -> bool:
    assert suite.lender
    if not (own := await history.existing(bench.git, [*filter(None, [suite.lender.commit])])):
        return False
    tell(f"Trying that on the commit of {suite.lender.name} alone.")
    # What passed in a step's own worktree may have needed files that only that had.
    fresh = Bench(bench.engine, bench.work._replace(steps=()), bench.environment)
    [evidence] = await fresh.run(own[0], [suite])
    return trial.failed(evidence)


async def failure(bench: Bench, verdict: Verdict, commit: str, tip: str, tell: Tell) -> Failed:
    """The error for a verdict that is a failure, with the steps that are to blame."""
    assert verdict.failed
    work, last = bench.work, verdict.evidence[-1]
    case = (work.title, work.commits, tip, verdict.failed.commands)
    if not (found := _last_search.get(case)):
        tell("Looking for the smallest set of changes that fails.")
        found = await culprits.find(bench, verdict.failed, tip, tell)
        _last_search.clear()
        _last_search[case] = found
    lines = [
        f"{work.title} fails when it is merged with {work.into}: {trial.ending(last)}",
        *await _blame(bench, found),
        *(checks.changes_left(each) for each in verdict.evidence if each.changed),
        *filter(None, [text.tail(last.output, _OUTPUT_SHOWN).rstrip()]),
    ]
    advice = (
        "Give --mend to have an agent mend it. "
        f"The tree that failed is that of the commit {commit[:12]}."
    )
    error = Failed("verify_failed", "\n".join(lines), advice, work, tip)
    error.steps, error.suite = found.steps, verdict.failed
    error.details = {
        "steps": [step.address for step in found.steps],
        "base_commits": list(found.base_commits),
        "commit": commit,
        "evidence": msgspec.to_builtins(verdict.evidence),
    }
    return error


async def _blame(bench: Bench, found: Culprits) -> list[str]:
    work = bench.work
    names = [work.title] if found.lone else [step.address for step in found.steps]
    if not (names or found.base_commits):
        return [f"It fails in {work.into} too, without this work."]
    commits = []
    if found.base_commits:
        count = text.plural(len(found.base_commits), "new commit")
        names.append(f"the base ({count} in {work.into})")
        shape = ("--no-walk=unsorted", "--format=  %h %s", *found.base_commits[-_COMMITS_SHOWN:])
        commits = (await bench.git.text(*history.LOG, *shape, "--")).splitlines()
    if not found.complete:
        return [f"The cause is among: {text.listed(names, 20)} (limits.search_seconds).", *commits]
    how = "These fail together" if len(names) > 1 else "This fails by itself"
    return [f"{how}: {text.listed(names, 20)}.", *commits]
