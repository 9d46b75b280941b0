"""Merges commits into a worktree, leaving a conflict there to be settled."""

from collections.abc import Sequence

from . import repository
from .command import Git, GitError

# These merges are Heeler's bookkeeping, so the user's hooks, signing, merge options and recorded
# resolutions stay out of them: none may prompt, refuse, or hide a conflict.
_PLAIN = [
    word
    for setting in (
        "core.hooksPath=/dev/null",
        "commit.gpgSign=false",
        "merge.verifySignatures=false",
        "merge.autoStash=false",
        "pull.twohead=ort",
        "rerere.enabled=false",
        "gc.auto=0",
        "maintenance.auto=false",
    )
    for word in ("-c", setting)
]


async def independent(git: Git, commits: Sequence[str]) -> list[str]:
    """The commits that no other of them contains, in their order."""
    unique = list(dict.fromkeys(commits))
    if len(unique) < 2:
        return unique
    tips = set(await git.words("merge-base", "--independent", *unique))
    return [commit for commit in unique if commit in tips]


async def merge_all(git: Git, commits: Sequence[str], message: str) -> list[str]:
    """Make HEAD contain every commit, or return the files that conflict. Safe to repeat."""
    for commit in commits:
        if await repository.contains(git, "HEAD", commit):
            continue
        git = await with_identity(git)
        if await repository.unfinished_operation(git) == "merge":
            if files := await _conflicted(git):
                return files
            await git.raw(*_PLAIN, "commit", "--no-edit", "--cleanup=strip")
        try:
            await git.raw(*_PLAIN, "merge", "--ff", "--no-edit", "--no-log", "-m", message, commit)
        except GitError:
            if files := await _conflicted(git):
                return files
            raise
    return []


async def _conflicted(git: Git) -> list[str]:
    return await git.entries("diff", "--name-only", "--diff-filter=U", "-z")


async def with_identity(git: Git) -> Git:
    if await git.succeeds("var", "GIT_COMMITTER_IDENT"):
        return git
    return git.with_variables(
        GIT_AUTHOR_NAME="Heeler",
        GIT_AUTHOR_EMAIL="heeler@localhost",
        GIT_COMMITTER_NAME="Heeler",
        GIT_COMMITTER_EMAIL="heeler@localhost",
    )
