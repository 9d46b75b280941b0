"""Warns of what some work brings to a branch beyond the changes that its diff shows."""

from ..system.git import history
from ..system.git.command import Git
from ..system.git.merging import SUBMODULE
from ..text import file_name, listed, one_line, plural
from .merge import Due
from .work import Work


async def built_on(git: Git, work: Work, owed: Due) -> list[str]:
    """Others' commits among those that are due, as when the user has since rewritten the base."""
    starts = await history.existing(git, work.starts)
    theirs = {c for each in starts for c in await history.made_since(git, [owed.onto], each)}
    theirs -= own_commits(work)
    return [each for each in owed.commits if each in theirs]


async def others_commits(git: Git, work: Work, commits: list[str]) -> str | None:
    if not commits or work.borrowed:
        return None
    newest = await git.text(*history.LOG, "-1", "--format=%h (%s)", commits[-1], "--")
    return (
        f"The work also brings {plural(len(commits), 'commit')} that it was built on and that "
        f"{work.into} lacks, up to {one_line(newest)}."
    )


def own_commits(work: Work) -> set[str]:
    """A base that was taken in after a squash holds the commits of the steps that had landed."""
    return {each for step in work.steps if step.spec.kind != "gate" for each in step.commits}


async def submodules(git: Git, old: str, new: str) -> str | None:
    listing = await git.entries("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new)
    changes = zip(listing[::2], listing[1::2], strict=True)
    if not (moved := [file_name(path) for modes, path in changes if modes.split()[1] == SUBMODULE]):
        return None
    return (
        f"The work points {listed(moved)} at another commit. Landing pushes no submodule, so if "
        "that commit was made in a worktree, push it from there."
    )
