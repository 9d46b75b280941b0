"""Finds out whether work has arrived in a branch, though a squash may hide that from git."""

import re
from collections.abc import Sequence

from ..system.git import diffs, history, repository, trees
from ..system.git.command import Git
from ..system.git.history import existing, missing

SQUASHED = "Heeler-Squashed"
"""The trailer that names a commit which a squash stands for."""

_FILES_FOLLOWED = 200
_COMMITS_TRIED = 100


async def squashed_into(git: Git, tip: str, candidates: Sequence[str]) -> list[str]:
    """Commits whose work `tip` has, though it does not contain them.

    Heeler's own squashes name theirs. Anybody else's are told by content, among the candidates.
    """
    named = await history.by_trailer(git, SQUASHED, tip)
    found = await existing(git, [name for name in named if re.fullmatch("[0-9a-f]{40,64}", name)])
    for commit in await existing(git, candidates):
        if await missing(git, [commit], [tip, *found]) and await _has_content(git, tip, commit):
            found.append(commit)
    return found


async def _has_content(git: Git, tip: str, commit: str) -> bool:
    """At some point in its history, merging the commit would have changed nothing."""
    if not (fork := await repository.fork_point(git, tip, [commit])):
        return False
    files = await git.entries("diff-tree", *diffs.PLAIN, "-r", "--name-only", "-z", fork, commit)
    # Work that adds up to nothing is in every branch, and its commits are in none.
    if not files:
        return False
    since = ("rev-list", "--reverse", tip, "--not", commit, "--", *files[:_FILES_FOLLOWED])
    if not (touching := await git.words("--literal-pathspecs", *since)):
        return False
    for point in dict.fromkeys([tip, *touching[:_COMMITS_TRIED]]):
        if await trees.merge(git, point, commit) == (await trees.of(git, point), None):
            return True
    return False
