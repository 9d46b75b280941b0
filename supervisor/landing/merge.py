"""Works out the commit that landing makes, before anything is moved."""

import shlex
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ...recovery.errors import HeelerError
from ..system.git import history, merging, repository, trees
from ..system.git.command import Git, GitError
from ..text import listed
from . import squashes
from .work import Work

_COMMITS_LISTED = 100


class Due(NamedTuple):
    """What of some work a branch still lacks."""

    onto: str
    squashed: list[str]
    """Commits whose work `onto` has already, through a squash."""
    tips: list[str]
    commits: list[str]
    """The tips and all that comes with them, oldest first."""


Wording = Callable[[str, str], Awaitable[str]]
"""Given the message that Heeler would write and the trailers, it returns the whole to use."""


async def due(git: Git, work: Work, onto: str) -> Due:
    before = [commit for landing in work.earlier for commit in landing.work]
    pruned = {*work.commits} - {*await history.existing(git, work.commits)}
    for commit in pruned:
        await _check_landed_before_pruning(git, work, commit, onto)
    squashed = await squashes.squashed_into(git, onto, [*work.commits, *before])
    tips = await merging.independent(git, [each for each in work.commits if each not in pruned])
    commits = await history.missing(git, tips, [onto, *squashed])
    return Due(onto, squashed, [tip for tip in tips if tip in commits], commits)


async def _check_landed_before_pruning(git: Git, work: Work, commit: str, onto: str) -> None:
    """Once git has pruned a commit, only the squash that stood for it can show where it is."""
    if commit in await history.by_trailer(git, squashes.SQUASHED, onto):
        return
    squashes_of_it = [each.commit for each in work.earlier if commit in each.work]
    kept = await history.existing(git, squashes_of_it)
    had = [onto, *await squashes.squashed_into(git, onto, kept)]
    for each in kept:
        if not await history.missing(git, [each], had):
            return
    raise HeelerError(
        "work_gone",
        f"Nothing has landed: git has pruned {commit[:10]} of {work.title}, "
        f"and Heeler cannot find that work in {work.into}.",
        f"It was squashed into {kept[0][:12]}, which you can cherry-pick." if kept else None,
    )


async def combine(git: Git, work: Work, owed: Due, wording: Wording, *, squash: bool) -> str:
    """The branch's next tip, which is `owed.onto` if there is nothing to add."""
    onto, tips = owed.onto, owed.tips
    if not tips:
        return onto
    if not squash and len(tips) == 1 and await repository.contains(git, tips[0], onto):
        return tips[0]
    tree = before = await trees.of(git, onto)
    # With what was squashed for parents, later work merges from where that ended.
    parents = [onto, *owed.squashed]
    for tip in tips:
        ours = await trees.draft(git, tree, parents) if len(parents) > 1 else onto
        tree, conflicts = await trees.merge(git, ours, tip)
        if conflicts is not None:
            raise _conflict(work, tips, tip, conflicts)
        parents = [ours, tip]
    if squash and tree == before:
        return onto
    own = [f"Land {work.title}", await description(git, work, owed)]
    message = await wording(
        "\n\n".join(filter(None, own)), await _trailers(git, work, owed) if squash else ""
    )
    try:
        return await trees.commit(git, tree, [onto] if squash else [onto, *tips], message)
    except GitError as error:
        raise GitError(
            "commit_failed",
            f"Nothing has landed: {error.message}",
            "Mend git's signing or identity, and land again.",
        ) from None


async def description(git: Git, work: Work, owed: Due) -> str:
    """A line for each step, or for a lone worker each commit."""
    new = set(owed.commits)
    lines = [
        ": ".join([step.name, *(said or "").strip().splitlines()[:1]])[:200]
        for step in work.steps
        if step.spec.kind != "gate" and not new.isdisjoint(step.commits)
        for said in [step.spec.title or (step.handoff and step.handoff.summary)]
    ]
    if not lines:
        shape = ("--no-walk=unsorted", "--no-merges", "--format=%s")
        subjects = await git.text(*history.LOG, *shape, *owed.commits[:_COMMITS_LISTED], "--")
        lines = subjects.splitlines()
    return "\n".join(f"- {line}" for line in lines)


async def _trailers(git: Git, work: Work, owed: Due) -> str:
    new = set(owed.commits)
    made = [(step.address, step.commits) for step in work.steps if step.spec.kind != "gate"]
    named = await history.by_trailer(git, history.TRAILER, *owed.tips, "--not", owed.onto)
    steps = (address for address, commits in [*made, *named.items()] if not new.isdisjoint(commits))
    lines = [f"{history.TRAILER}: {address}" for address in dict.fromkeys(steps)]
    return "\n".join([*lines, *(f"{squashes.SQUASHED}: {tip}" for tip in owed.tips)])


def _conflict(work: Work, tips: list[str], tip: str, files: list[str]) -> HeelerError:
    ends = (step.address for step in work.steps if step.commit == tip and step.commits)
    earlier = tips[: tips.index(tip)]
    other = f"{work.into} or the other steps" if earlier else work.into
    merges = " && ".join(f"git merge {commit[:12]}" for commit in [*earlier, tip])
    return HeelerError(
        "conflict",
        f"Nothing has landed: {next(ends, work.title)} conflicts with {other} "
        f"in {listed(files, 50) or 'a renamed folder'}.",
        f"With {work.into} checked out in {shlex.quote(work.repo)}, run `{merges}`, "
        "settle that and commit. Then land again.",
    )


async def unsigned_merges(git: Git, owed: Due) -> list[str]:
    """Heeler's own, where the user signs commits and the key could not be used at the time."""
    if not await trees.signs(git):
        return []
    ours = ("--merges", "--basic-regexp", f"--grep=^{history.OWN_MERGE} heeler/")
    merges = await git.words("rev-list", *ours, *owed.tips, "--not", owed.onto, *owed.squashed)
    headers = [(await git.text("cat-file", "commit", each)).partition("\n\n")[0] for each in merges]
    return [each for each, its in zip(merges, headers, strict=True) if "\ngpgsig" not in its]
