"""Works out the commit that landing makes, before anything is moved."""

import shlex
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ...recovery.errors import HeelerError
from ..model.steps import Step
from ..system.git import history, merging, repository, trees
from ..system.git.command import Git, GitError
from ..text import file_name, listed, one_line, plain
from . import squashes
from .suites import Suite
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
    base: str | None = None
    """A commit of another branch that the tips have merged, and that a squash must not hide."""


class Obstacle(HeelerError):
    """Why finished work cannot land as it is. A mend can answer it."""

    def __init__(self, code: str, cause: str, advice: str, work: Work, tip: str) -> None:
        super().__init__(code, f"Nothing has landed: {cause}", advice)
        self.cause, self.work = cause, work
        self.tip = tip
        """Of the base that the work was merged with."""
        self.steps: tuple[Step, ...] = ()
        """Those that are known to be involved."""
        self.suite: Suite | None = None
        """The checks that failed."""


class Conflict(Obstacle):
    files: tuple[str, ...] = ()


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


async def keeping_base(git: Git, owed: Due, tip: str) -> Due:
    """For a squash onto a pull request's branch, of work that may have merged the base's `tip`.

    Without that for a parent, the base's changes would count as the branch's own, and a conflict
    that was settled would still be there.
    """
    fork = await repository.fork_point(git, tip, owed.tips) if owed.tips else None
    if not fork or await repository.contains(git, owed.onto, fork):
        return owed
    own = await history.missing(git, owed.tips, [owed.onto, *owed.squashed, fork])
    return owed._replace(commits=own, base=fork) if own else owed


async def _check_landed_before_pruning(git: Git, work: Work, commit: str, onto: str) -> None:
    """Once git has pruned a commit, only the squash that stood for it can show where it is."""
    squashes_of_it = [each.commit for each in work.earlier if commit in each.work]
    if await squashes.contained(git, [onto], {commit, *squashes_of_it}):
        return
    kept = await history.existing(git, squashes_of_it)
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
    if not squash and await _fast_forwards(git, owed):
        return tips[0]
    tree = await _merged_tree(git, work, owed)
    if squash and not owed.base and tree == await trees.of(git, onto):
        return onto
    parents = [onto, *(filter(None, [owed.base]) if squash else tips)]
    own = [f"Land {work.title}", await description(git, work, owed)]
    message = await wording(
        plain("\n\n".join(filter(None, own))), await _trailers(git, work, owed) if squash else ""
    )
    try:
        return await trees.commit(git, tree, parents, message)
    except GitError as error:
        raise GitError(
            "commit_failed",
            f"Nothing has landed: {error.message}",
            "Mend git's signing or identity, and land again.",
        ) from None


async def draft(git: Git, work: Work, owed: Due) -> str:
    """A commit with the tree that landing would make, for trying it out."""
    if not owed.tips:
        return owed.onto
    if await _fast_forwards(git, owed):
        return owed.tips[0]
    return await trees.draft(git, await _merged_tree(git, work, owed), [owed.onto, *owed.tips])


async def with_squashed(git: Git, slug: str, tip: str, squashed: list[str]) -> str:
    """The base's files, in a commit that tells git which of the plan's commits are in them.

    Or a step that has changed a line of a blocker's would conflict with that blocker's squash.
    """
    parents = await merging.independent(git, [tip, *squashed])
    if parents == [tip]:
        return tip
    git, tree = await merging.with_identity(git), await trees.of(git, tip)
    message = f"{history.OWN_MERGE} heeler/{slug}\n\nThe base has these commits as a squash."
    try:
        return await trees.commit(git, tree, [tip, *parents], message)
    except GitError:
        # As with Heeler's other merges, a locked key must not hold a plan up.
        unsigned = git.with_settings("commit.gpgSign=false")
        return await trees.commit(unsigned, tree, [tip, *parents], message)


async def _fast_forwards(git: Git, owed: Due) -> bool:
    return len(owed.tips) == 1 and await repository.contains(git, owed.tips[0], owed.onto)


async def _merged_tree(git: Git, work: Work, owed: Due) -> str:
    tree = await trees.of(git, owed.onto)
    # With what was squashed for parents, later work merges from where that ended.
    parents = [owed.onto, *owed.squashed]
    for tip in owed.tips:
        ours = await trees.draft(git, tree, parents) if len(parents) > 1 else owed.onto
        tree, conflicts = await trees.merge(git, ours, tip)
        if conflicts is not None:
            raise _conflict(work, owed, tip, conflicts)
        parents = [ours, tip]
    return tree


async def description(git: Git, work: Work, owed: Due) -> str:
    """A line for each step, or for a lone worker each commit."""
    new = set(owed.commits)
    lines = [
        one_line(": ".join([step.name, *plain(said or "").strip().splitlines()[:1]]))[:200]
        for step in work.steps
        if work.plan and step.spec.kind != "gate" and not new.isdisjoint(step.commits)
        for said in [step.spec.title or (step.handoff and step.handoff.summary)]
    ]
    if not lines:
        shape = ("--no-walk=unsorted", "--no-merges", "--format=%s")
        subjects = await git.text(*history.LOG, *shape, *owed.commits[:_COMMITS_LISTED], "--")
        lines = plain(subjects).splitlines()
    return "\n".join(f"- {line}" for line in lines)


async def _trailers(git: Git, work: Work, owed: Due) -> str:
    new = set(owed.commits)
    made = [(step.address, step.commits) for step in work.steps if step.spec.kind != "gate"]
    named = await history.by_trailer(git, history.TRAILER, *owed.tips, "--not", owed.onto)
    steps = (address for address, commits in [*made, *named.items()] if not new.isdisjoint(commits))
    lines = [f"{history.TRAILER}: {address}" for address in dict.fromkeys(steps)]
    return "\n".join([*lines, *(f"{squashes.SQUASHED}: {tip}" for tip in owed.tips)])


def _conflict(work: Work, owed: Due, tip: str, files: list[str]) -> Conflict:
    ends = (step.address for step in work.steps if step.commit == tip and step.commits)
    earlier = owed.tips[: owed.tips.index(tip)]
    other = f"{work.into} or the other steps" if earlier else work.into
    merges = " && ".join(f"git merge {commit[:12]}" for commit in [*earlier, tip])
    conflict = Conflict(
        "conflict",
        f"{next(ends, work.title)} conflicts with {other} "
        f"in {listed(files, 50) or 'a renamed folder'}.",
        f"Give --mend to have an agent settle it. Or, with {work.into} checked out in "
        f"{shlex.quote(work.repo)}, run `{merges}`, settle that and commit. Then land again.",
        work,
        owed.onto,
    )
    conflict.files = tuple(map(file_name, files))
    conflict.details = {"files": conflict.files}
    return conflict


async def unsigned_merges(git: Git, owed: Due) -> list[str]:
    """Heeler's own, where the user signs commits and the key could not be used at the time."""
    if not await merging.signs(git):
        return []
    ours = ("--merges", "--basic-regexp", f"--grep=^{history.OWN_MERGE} heeler/")
    merges = await git.words("rev-list", *ours, *owed.tips, "--not", owed.onto, *owed.squashed)
    headers = [(await git.text("cat-file", "commit", each)).partition("\n\n")[0] for each in merges]
    return [each for each, its in zip(merges, headers, strict=True) if "\ngpgsig" not in its]
