"""Copies a working tree into a fork's worktree, and changes nothing in the original."""

from ...recovery.errors import HeelerError
from ..engine import Engine
from ..model.workspaces import Copy, Workspace
from ..system.git import repository, snapshots, status, trees
from ..system.git.command import Git, GitError
from . import remote

_TRIES = 5


async def of_commit(git: Git, commit: str) -> Copy:
    tree = await trees.of(git, commit)
    return Copy(head=commit, staged=tree, files=tree)


async def take(git: Git) -> Copy:
    """`git` is at the root of a working tree, in which an agent may be committing just now."""
    for _ in range(_TRIES):
        head = await git.text("rev-parse", "--verify", "HEAD")
        # Among these are the placeholders that an agent's sandbox puts there for a moment.
        hidden = [entry[3:] for entry in await status.everything(git) if entry.startswith("!! .")]
        files = await snapshots.tree_of_files(git, hidden[:100])
        async with status.spare_index(git) as spare:
            try:
                staged = await spare.text("write-tree")
            except GitError:  # An index with conflicts in it makes no tree.
                staged = await trees.of(git, head)
        if await repository.resolve(git) == head:
            return Copy(head=head, staged=staged, files=files)
    raise HeelerError("busy", f"{git.folder} keeps getting new commits.", "Fork it again.")


async def from_host(engine: Engine, git: Git, workspace: Workspace) -> Copy | None:
    """None if the host has no such worktree. Nothing in the copy is staged."""
    found = await remote.draft(engine, git, workspace)
    if not (found.commit and found.head):
        return None
    staged, files = await trees.of(git, found.head), await trees.of(git, found.commit)
    return Copy(head=found.head, staged=staged, files=files)


async def fill(git: Git, copy: Copy) -> None:
    """`git` is in the new worktree, which is at the copy's commit. Safe to repeat."""
    await git.raw("read-tree", "--reset", "-u", "--no-recurse-submodules", copy.files)
    await git.raw("read-tree", "--reset", "--no-recurse-submodules", copy.staged)
