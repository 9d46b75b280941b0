"""Works merges out among git's objects, touching no branch, index or working tree."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ....recovery import space
from .command import Git
from .merging import SIGNING_SECONDS, independent, signs, with_identity


class Merged(NamedTuple):
    tree: str
    conflicts: list[str] | None
    """None if it is clean. Not every conflict has a file to its name."""


async def of(git: Git, commit: str) -> str:
    return await git.text("rev-parse", f"{commit}^{{tree}}")


async def merge(git: Git, ours: str, theirs: str) -> Merged:
    arguments = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    done = await git.attempt(*arguments)
    # A bad commit exits 1 as a conflict does, but prints no tree.
    if done.code > 1 or not done.out:
        raise git.failure(arguments, done)
    tree, *files = (os.fsdecode(entry) for entry in done.out.split(b"\0") if entry)
    return Merged(tree, files if done.code else None)


async def draft(git: Git, tree: str, parents: Sequence[str]) -> str:
    """A commit to go on working from, which no branch will hold."""
    return await _commit(await with_identity(git), tree, parents, "Draft", "--no-gpg-sign")


async def combined(git: Git, commits: Sequence[str]) -> tuple[str, list[str]]:
    """One commit that holds them all, and the files in which it has conflict markers."""
    ours, *others = await independent(git, commits)
    conflicts: list[str] = []
    for theirs in others:
        merged = await merge(git, ours, theirs)
        ours = await draft(git, merged.tree, [ours, theirs])
        conflicts += merged.conflicts or ()
    return ours, list(dict.fromkeys(conflicts))


async def commit(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    """A commit of the user's own, signed if theirs are."""
    how = "--gpg-sign" if await signs(git) else "--no-gpg-sign"
    return await _commit(replace(git, timeout=SIGNING_SECONDS), tree, parents, message, how)


async def _commit(git: Git, tree: str, parents: Sequence[str], message: str, signing: str) -> str:
    lineage = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    with tempfile.NamedTemporaryFile(dir=space.for_scratch()) as file:
        file.write(message.replace("\0", "").encode(errors="replace") + b"\n")
        file.flush()
        git = git.with_settings("i18n.commitEncoding=UTF-8")
        return await git.text("commit-tree", signing, *lineage, "-F", file.name, tree)
