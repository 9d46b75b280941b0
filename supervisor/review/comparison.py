"""Compares a step's candidates: their checks, size, time and cost, and the diff between two."""

from collections.abc import Sequence

from ...recovery.errors import BadInput, HeelerError, Refused
from ...recovery.journal import now
from ..api.views import CandidateView, Comparison
from ..engine.store import Store
from ..model.review import Stretch
from ..model.steps import Step
from ..system.git import diffs, snapshots
from ..system.git.command import Git
from ..text import listed
from . import changes, timeline

_NOT_ITS_TIME = ("queued", "waiting for you")


async def compare(store: Store, git: Git, step: Step, names: Sequence[str]) -> Comparison:
    """`step` is the join, or any of its candidates. `names` are those whose diff is wanted."""
    graph = store.graphs[step.plan]
    join = graph.steps[step.spec.candidate_of or step.name]
    if not join.spec.candidates:
        raise Refused("no_candidates", f"`{step.address}` has no candidates to compare.")
    between = [_named(join, name) for name in names]
    times = timeline.since_created(store, store.plans[join.plan])
    steps = [graph.steps[name] for name in join.spec.candidates]
    work: dict[str, list[changes.Range]] = {}
    candidates, warnings = [], []
    for each in steps:
        try:
            work[each.name] = await changes.of_step(store, git, each)
            size = await _size(work[each.name])
        except HeelerError as error:
            if each.name in between:
                raise
            size = (None, None, None)
            warnings.append(error.message)
        candidates.append(_candidate(store, each, size, times.get(each.name, ())))
    return Comparison(
        step=join.address,
        picked=join.picked,
        candidates=candidates,
        between=tuple(between),
        changes=await changes.read_patches(await _diff([(n, work[n]) for n in between])),
        live=any(each.end is None for ranges in work.values() for each in ranges),
        warnings=tuple(warnings),
    )


def _named(join: Step, given: str) -> str:
    for name in join.spec.candidates:
        if name in (given.removeprefix(f"{join.plan}/"), f"{join.name}-{given}"):
            return name
    known = f"Its candidates are {listed([*join.spec.candidates], 8)}."
    raise BadInput("not_a_candidate", f"`{given}` is no candidate of `{join.address}`.", known)


async def _diff(sides: list[tuple[str, list[changes.Range]]]) -> list[changes.Range]:
    if len(sides) < 2:
        return [each for _, ranges in sides for each in ranges]
    if empty := [name for name, ranges in sides if not ranges]:
        raise Refused("no_work", f"`{empty[0]}` has no work in a repository to compare.")
    (_, [first]), (_, [second]) = sides
    return [changes.Range(second.git, await _end(first), await _end(second))]


async def _end(work: changes.Range) -> str:
    return work.end or await snapshots.tree_of_files(work.git, [])


async def _size(ranges: Sequence[changes.Range]) -> tuple[int, int, int]:
    found: list[diffs.Change] = []
    for each in ranges:
        async with diffs.changes(each.git, each.start, each.end, renames=True) as changed:
            found += changed
    return len(found), sum(c.added or 0 for c in found), sum(c.removed or 0 for c in found)


def _candidate(
    store: Store, step: Step, size: Sequence[int | None], time: Sequence[Stretch]
) -> CandidateView:
    run = store.runs.get(step.run or "")
    usage = store.ledger.of_step(step)
    spent = ((s.end or now()) - s.start for s in time if s.activity not in _NOT_ITS_TIME)
    files, added, removed = size
    return CandidateView(
        name=step.name,
        status=step.status,
        profile=run.profile if run else step.spec.profile,
        agent=run.agent if run else step.spec.agent,
        model=run.model if run else step.spec.model,
        branch=step.workspace and step.workspace.branch,
        commit=step.commit,
        checks=max(len(step.evidence), len(step.spec.verify) + bool(step.spec.review)),
        passed=sum(each.exit_code == 0 for each in step.evidence),
        evidence=step.evidence,
        files=files,
        added=added,
        removed=removed,
        seconds=round(sum(each.total_seconds() for each in spent), 3),
        tokens=usage.tokens,
        cost=usage.usd or None,
        summary=step.handoff.summary if step.handoff else "",
    )
